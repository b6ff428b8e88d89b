/*
 * wire.c - what the ends of a channel say to each other, to bytes and back.
 *
 * W1  The bytes come from another machine, so a decoder trusts no length or count in them.
 * W2  Once a batch has been started, reading it cannot fail: no half of a bad one is delivered.
 */
#include "net/wire.h"

#include "base/zlib.h"
#include "format/descriptor.h"

/* The last byte of each is the version. */
#define PART_MAGIC "QDP\1"
#define RECEIPT_MAGIC "QDR\1"
#define CLAIM_MAGIC "QDC\1"
#define MAGIC_BYTES 4
#define CHECKED_FROM (MAGIC_BYTES + sizeof(uint32_t))

/* What a message has besides its id and its body. */
enum {
	HAS_CORREL_ID = 1 << 0,
	HAS_GROUP_ID = 1 << 1,
	HAS_EXPIRY = 1 << 2,
	HAS_ANY = HAS_CORREL_ID | HAS_GROUP_ID | HAS_EXPIRY,
};

int qd_wire_load(struct qd_error *error)
{
	return qd_zlib_load("a channel", error);
}

static bool scan_magic(struct qd_scanner *scanner, const char *magic)
{
	return qd_bytes_equal(qd_scan_bytes(scanner, MAGIC_BYTES), qd_bytes_of(magic));
}

static void scan_name(struct qd_scanner *scanner, char name[QD_NAME_MAX + 1])
{
	struct qd_bytes bytes = qd_scan_sized(scanner);

	memset(name, 0, QD_NAME_MAX + 1);
	if (bytes.length > QD_NAME_MAX)
		scanner->failed = true;
	else if (bytes.length > 0)
		memcpy(name, bytes.data, bytes.length);
}

/* ---- Parts ---- */

static uint32_t checksum_of(const uint8_t *part, size_t length)
{
	return (uint32_t)qd_zlib.crc32(0, part + CHECKED_FROM, (uInt)(length - CHECKED_FROM));
}

void qd_part_encode(const struct qd_part *part, struct qd_buffer *out)
{
	size_t start = out->length;

	qd_buffer_add_text(out, PART_MAGIC);
	qd_buffer_add_le32(out, 0);
	qd_buffer_add_le64(out, part->source);
	qd_buffer_add_le64(out, part->round);
	qd_buffer_add_le64(out, part->number);
	qd_buffer_add_le64(out, part->id);
	qd_buffer_add_le64(out, part->previous_id);
	qd_buffer_add_le32(out, part->batch_bytes);
	qd_buffer_add_le32(out, part->offset);
	qd_buffer_add(out, part->bytes.data, part->bytes.length);
	if (!out->failed)
		qd_put_le32(out->data + start + MAGIC_BYTES,
		            checksum_of(out->data + start, out->length - start));
}

bool qd_part_decode(struct qd_bytes bytes, struct qd_part *part)
{
	struct qd_scanner scanner = qd_scanner_of(bytes.data, bytes.length);

	if (bytes.length <= QD_PART_HEADER_BYTES || !scan_magic(&scanner, PART_MAGIC) ||
	    qd_scan_le32(&scanner) != checksum_of(bytes.data, bytes.length))
		return false;
	part->source = qd_scan_le64(&scanner);
	part->round = qd_scan_le64(&scanner);
	part->number = qd_scan_le64(&scanner);
	part->id = qd_scan_le64(&scanner);
	part->previous_id = qd_scan_le64(&scanner);
	part->batch_bytes = qd_scan_le32(&scanner);
	part->offset = qd_scan_le32(&scanner);
	part->bytes = qd_scan_bytes(&scanner, scanner.left);
	return part->source != 0 && part->round != 0 && part->number != 0 && part->id != 0 &&
	       part->batch_bytes <= QD_WIRE_BATCH_MAX && part->offset < part->batch_bytes &&
	       part->bytes.length <= part->batch_bytes - part->offset;
}

/* ---- Writing a batch ---- */

/* Fills in the four bytes before start with the length of all that has been added since. */
static void close_field(struct qd_buffer *out, size_t start)
{
	if (!out->failed)
		qd_put_le32(out->data + start - sizeof(uint32_t), (uint32_t)(out->length - start));
}

static size_t open_field(struct qd_buffer *out)
{
	qd_buffer_add_le32(out, 0);
	return out->length;
}

static int encode_descriptor(const struct qd_descriptor *descriptor, struct qd_buffer *out,
                             struct qd_error *error)
{
	size_t start = open_field(out);
	int rc;

	qd_descriptor_encode(descriptor, out);
	close_field(out, start);
	start = open_field(out);
	rc = qd_properties_encode(descriptor, out, error);
	close_field(out, start);
	return rc;
}

static void encode_message(const struct qd_message *message, struct qd_buffer *out)
{
	unsigned has = (qd_id_is_set(&message->correl_id) ? HAS_CORREL_ID : 0U) |
	               (qd_id_is_set(&message->group_id) ? HAS_GROUP_ID : 0U) |
	               (message->expires_ms != 0 ? HAS_EXPIRY : 0U);

	qd_buffer_add_byte(out, (uint8_t)has);
	qd_buffer_add(out, message->msg_id.bytes, QD_ID_BYTES);
	if (has & HAS_CORREL_ID)
		qd_buffer_add(out, message->correl_id.bytes, QD_ID_BYTES);
	if (has & HAS_GROUP_ID)
		qd_buffer_add(out, message->group_id.bytes, QD_ID_BYTES);
	if (has & HAS_EXPIRY)
		qd_buffer_add_le64(out, (uint64_t)message->expires_ms);
	qd_buffer_add_sized(out, message->body);
}

int qd_batch_encode(const struct qd_batch_label *label, const struct qd_message *messages,
                    struct qd_buffer *out, struct qd_error *error)
{
	int rc = 0;

	qd_buffer_add_sized(out, qd_bytes_of(label->qmgr));
	qd_buffer_add_varint(out, label->sequence);
	qd_buffer_add_varint(out, label->count);
	for (size_t at = 0; rc == 0 && at < label->count;) {
		const struct qd_descriptor *descriptor = messages[at].descriptor;
		size_t end = at + 1;

		while (end < label->count && messages[end].descriptor == descriptor)
			end++;
		rc = encode_descriptor(descriptor, out, error);
		qd_buffer_add_varint(out, end - at);
		while (at < end)
			encode_message(&messages[at++], out);
	}
	return rc == 0 && out->failed ? qd_fail_memory(error) : rc;
}

/* ---- Reading a batch ---- */

static struct qd_bytes scan_field(struct qd_scanner *scanner)
{
	return qd_scan_bytes(scanner, qd_scan_le32(scanner));
}

static bool scan_descriptor(struct qd_batch_reader *reader)
{
	struct qd_descriptor *descriptor = &reader->descriptor;
	struct qd_bytes fields = scan_field(&reader->rest);
	struct qd_bytes encoded = scan_field(&reader->rest);
	struct qd_property *properties;

	if (encoded.length > QD_PROPERTIES_MAX || !qd_descriptor_decode(fields, descriptor))
		return false;
	if (encoded.length == 0)
		return true;
	properties = (void *)qd_buffer_reserve(
		&reader->properties, QD_MAX(qd_properties_room(encoded), 1) * sizeof(*properties));
	descriptor->properties = properties;
	return properties && qd_properties_decode(encoded, properties, &descriptor->property_count);
}

static void scan_id(struct qd_scanner *scanner, struct qd_id *id)
{
	struct qd_bytes bytes = qd_scan_bytes(scanner, QD_ID_BYTES);

	if (bytes.length > 0)
		memcpy(id->bytes, bytes.data, QD_ID_BYTES);
}

static void scan_message(struct qd_scanner *scanner, struct qd_message *message)
{
	uint8_t has = qd_scan_byte(scanner);

	scan_id(scanner, &message->msg_id);
	if (has & HAS_CORREL_ID)
		scan_id(scanner, &message->correl_id);
	if (has & HAS_GROUP_ID)
		scan_id(scanner, &message->group_id);
	if (has & HAS_EXPIRY)
		message->expires_ms = (int64_t)qd_scan_le64(scanner);
	message->body = qd_scan_sized(scanner);
	if ((has & ~HAS_ANY) || message->expires_ms < 0)
		scanner->failed = true;
}

bool qd_batch_next(struct qd_batch_reader *reader, struct qd_batch *run)
{
	uint64_t count;

	if (reader->rest.left == 0 || !scan_descriptor(reader))
		return false;
	count = qd_scan_varint(&reader->rest);
	if (count == 0 || count > reader->label.count)
		return false;
	run->count = (size_t)count;
	run->messages =
		(void *)qd_buffer_reserve(&reader->messages, run->count * sizeof(*run->messages));
	for (size_t i = 0; run->messages && i < run->count; i++) {
		run->messages[i] = (struct qd_message){ .descriptor = &reader->descriptor };
		scan_message(&reader->rest, &run->messages[i]);
	}
	return run->messages && !reader->rest.failed;
}

/* W2: the trial also takes all the memory that the reading will need. */
int qd_batch_start(struct qd_batch_reader *reader, struct qd_bytes bytes, struct qd_error *error)
{
	struct qd_batch_label *label = &reader->label;
	struct qd_scanner start = qd_scanner_of(bytes.data, bytes.length);
	struct qd_batch run;
	uint64_t count = 0;
	bool is_sound;

	qd_buffer_clear(&reader->properties);
	qd_buffer_clear(&reader->messages);
	scan_name(&start, label->qmgr);
	label->sequence = qd_scan_varint(&start);
	label->count = qd_scan_varint(&start);
	is_sound = !start.failed && label->count > 0 && label->count <= QD_WIRE_MESSAGES_MAX;
	reader->rest = start;
	while (is_sound && count < label->count && qd_batch_next(reader, &run))
		count += run.count;
	if (reader->properties.failed || reader->messages.failed)
		return qd_fail_memory(error);
	if (!is_sound || count != label->count || reader->rest.left > 0)
		return qd_fail(error, QD_RC_BAD_DATA, "a batch of messages is malformed");
	reader->rest = start;
	return 0;
}

void qd_batch_reader_free(struct qd_batch_reader *reader)
{
	qd_buffer_free(&reader->properties);
	qd_buffer_free(&reader->messages);
}

/* ---- What a receiver says.  A later version may add to the end of either. ---- */

void qd_receipt_encode(const struct qd_receipt *receipt, struct qd_buffer *out)
{
	qd_buffer_add_text(out, RECEIPT_MAGIC);
	qd_buffer_add_le64(out, receipt->number);
	qd_buffer_add_le64(out, receipt->id);
	qd_buffer_add_le64(out, receipt->gap_round);
}

bool qd_receipt_decode(struct qd_bytes bytes, struct qd_receipt *receipt)
{
	struct qd_scanner scanner = qd_scanner_of(bytes.data, bytes.length);
	bool is_one = scan_magic(&scanner, RECEIPT_MAGIC);

	receipt->number = qd_scan_le64(&scanner);
	receipt->id = qd_scan_le64(&scanner);
	receipt->gap_round = qd_scan_le64(&scanner);
	return is_one && !scanner.failed;
}

void qd_claim_encode(const struct qd_claim *claim, struct qd_buffer *out)
{
	qd_buffer_add_text(out, CLAIM_MAGIC);
	qd_buffer_add_le64(out, claim->id);
	qd_buffer_add_sized(out, qd_bytes_of(claim->qmgr));
}

bool qd_claim_decode(struct qd_bytes bytes, struct qd_claim *claim)
{
	struct qd_scanner scanner = qd_scanner_of(bytes.data, bytes.length);
	bool is_one = scan_magic(&scanner, CLAIM_MAGIC);

	claim->id = qd_scan_le64(&scanner);
	scan_name(&scanner, claim->qmgr);
	return is_one && !scanner.failed;
}
