/*
 * archive.c - write and read gzip files in members that stand alone.
 *
 * The index is the plain length, the offset at which each member ends, and the notes.  It is cut
 * into parcels: empty members that carry bytes in the extra field of their header.  The last parcel
 * has a fixed size, and carries the index's place, length and checksum.
 *
 * Z1  No byte of a member is handed on before the member's own checksum has been checked.
 */
#include "store/archive.h"

#include "base/zlib.h"
#include "store/checksum.h"

#include <stdio.h>

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define MEMORY_LEVEL 8
#define PACKED_BYTES_MAX (QD_ARCHIVE_MEMBER_BYTES + QD_ARCHIVE_MEMBER_BYTES / 8)
#define NAME_BYTES 256

/* A commit, the operations that it includes and their messages are read side by side. */
#define CACHED_MEMBERS 6

/* A parcel: its start, the lengths of the extra field and of its one part, the load, its end. */
static const uint8_t parcel_start[] = { 0x1f, 0x8b, Z_DEFLATED, 0x04, 0, 0, 0, 0, 0, 0xff };
static const uint8_t parcel_tag[] = { 'Q', 'D' };
static const uint8_t parcel_end[] = { 0x03, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
#define PARCEL_HEAD_BYTES (sizeof(parcel_start) + sizeof(parcel_tag) + 2 * sizeof(uint16_t))
#define PARCEL_EXTRA_BYTES (PARCEL_HEAD_BYTES + sizeof(parcel_end))
#define PARCEL_LOAD_MAX (32 * QD_KIB)
#define FOOTER_LOAD_BYTES (2 * sizeof(uint64_t) + sizeof(uint32_t))
#define FOOTER_BYTES (FOOTER_LOAD_BYTES + PARCEL_EXTRA_BYTES)

/* zlib's memory comes through the seam, like all the rest of the store's. */
static void *allocate(void *unused, uInt count, uInt size)
{
	(void)unused;
	return qd_os_resize(NULL, (size_t)count * size);
}

static void release(void *unused, void *memory)
{
	(void)unused;
	qd_os_free(memory);
}

struct member {
	uint64_t number;
	uint64_t last_use; /* 0: it holds nothing */
	struct qd_buffer plain;
};

struct qd_archive {
	int file;
	char name[NAME_BYTES];
	struct qd_buffer index;
	uint64_t length;
	const uint8_t *ends;
	struct qd_bytes notes;

	struct qd_buffer packed;
	struct member members[CACHED_MEMBERS];
	uint64_t uses;
};

static size_t member_bytes(uint64_t length, uint64_t number)
{
	return (size_t)QD_MIN(QD_ARCHIVE_MEMBER_BYTES, length - number * QD_ARCHIVE_MEMBER_BYTES);
}

static uint64_t member_count(uint64_t length)
{
	return length / QD_ARCHIVE_MEMBER_BYTES + (length % QD_ARCHIVE_MEMBER_BYTES != 0);
}

static int damaged(const char *name, struct qd_error *error)
{
	return qd_fail(error, QD_RC_OBJECT_DAMAGED, "%s is damaged", name);
}

/* Replaces what the buffer holds. */
static int read_exactly(int file, const char *name, uint64_t offset, size_t length,
                        struct qd_buffer *into, struct qd_error *error)
{
	ssize_t count;

	qd_buffer_clear(into);
	if (!qd_buffer_extend(into, length))
		return qd_fail_memory(error);
	count = qd_os_read(file, into->data, length, offset);
	if (count < 0)
		return qd_fail_system(error, "cannot read %s", name);
	return (size_t)count == length ? 0 : damaged(name, error);
}

/* ---- Writing ---- */

struct writing {
	const char *name;
	int to;
	uint64_t written;
	z_stream stream;
	struct qd_buffer plain;
	struct qd_buffer packed;
	struct qd_buffer index;
};

static int append_packed(struct writing *writing, struct qd_error *error)
{
	struct qd_buffer *packed = &writing->packed;

	if (packed->failed)
		return qd_fail_memory(error);
	if (qd_os_write(writing->to, packed->data, packed->length, writing->written) < 0)
		return qd_fail_system(error, "cannot compress %s", writing->name);
	writing->written += packed->length;
	qd_buffer_clear(packed);
	return 0;
}

static int write_member(struct writing *writing, struct qd_error *error)
{
	z_stream *stream = &writing->stream;

	stream->next_in = writing->plain.data;
	stream->avail_in = (uInt)writing->plain.length;
	stream->next_out = qd_buffer_reserve(&writing->packed, PACKED_BYTES_MAX);
	stream->avail_out = PACKED_BYTES_MAX;
	if (!stream->next_out || qd_zlib.deflate(stream, Z_FINISH) != Z_STREAM_END)
		return qd_fail_memory(error);
	writing->packed.length = PACKED_BYTES_MAX - stream->avail_out;
	qd_zlib.deflateReset(stream);
	qd_buffer_add_le64(&writing->index, writing->written + writing->packed.length);
	return append_packed(writing, error);
}

static void add_le16(struct qd_buffer *out, size_t value)
{
	qd_buffer_add_byte(out, (uint8_t)value);
	qd_buffer_add_byte(out, (uint8_t)(value >> 8));
}

static void add_parcel(struct qd_buffer *out, const uint8_t *load, size_t length)
{
	qd_buffer_add(out, parcel_start, sizeof(parcel_start));
	add_le16(out, sizeof(parcel_tag) + sizeof(uint16_t) + length);
	qd_buffer_add(out, parcel_tag, sizeof(parcel_tag));
	add_le16(out, length);
	qd_buffer_add(out, load, length);
	qd_buffer_add(out, parcel_end, sizeof(parcel_end));
}

static int write_index(struct writing *writing, struct qd_error *error)
{
	const struct qd_buffer *index = &writing->index;
	uint8_t footer[FOOTER_LOAD_BYTES];

	if (index->failed)
		return qd_fail_memory(error);
	for (size_t at = 0; at < index->length; at += PARCEL_LOAD_MAX)
		add_parcel(&writing->packed, index->data + at,
		           QD_MIN(PARCEL_LOAD_MAX, index->length - at));
	qd_put_le64(footer, writing->written);
	qd_put_le64(footer + sizeof(uint64_t), index->length);
	qd_put_le32(footer + 2 * sizeof(uint64_t), qd_checksum(0, index->data, index->length));
	add_parcel(&writing->packed, footer, sizeof(footer));
	return append_packed(writing, error);
}

int qd_archive_write(int from, uint64_t length, struct qd_bytes notes, int to, const char *name,
                     struct qd_error *error)
{
	struct writing writing = { .name = name,
		                   .to = to,
		                   .stream = { .zalloc = allocate, .zfree = release } };
	int reason = qd_zlib_load("compressing history", error);

	if (reason != 0)
		return reason;
	/* Somebody is waiting for this, and higher levels gain little for several times the work.
	 */
	if (qd_zlib.deflateInit2_(&writing.stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
	                          MEMORY_LEVEL, Z_DEFAULT_STRATEGY, ZLIB_VERSION,
	                          (int)sizeof(z_stream)) != Z_OK)
		return qd_fail_memory(error);
	qd_buffer_add_le64(&writing.index, length);
	for (uint64_t number = 0; reason == 0 && number < member_count(length); number++) {
		reason = read_exactly(from, name, number * QD_ARCHIVE_MEMBER_BYTES,
		                      member_bytes(length, number), &writing.plain, error);
		if (reason == 0)
			reason = write_member(&writing, error);
	}
	qd_buffer_add(&writing.index, notes.data, notes.length);
	if (reason == 0)
		reason = write_index(&writing, error);
	qd_zlib.deflateEnd(&writing.stream);
	qd_buffer_free(&writing.plain);
	qd_buffer_free(&writing.packed);
	qd_buffer_free(&writing.index);
	return reason;
}

/* ---- Reading ---- */

static struct qd_bytes scan_parcel(struct qd_scanner *in, size_t length)
{
	struct qd_bytes load;

	(void)qd_scan_bytes(in, PARCEL_HEAD_BYTES);
	load = qd_scan_bytes(in, length);
	(void)qd_scan_bytes(in, sizeof(parcel_end));
	return load;
}

static int load_index(struct qd_archive *archive, uint64_t footer_offset, struct qd_error *error)
{
	struct qd_buffer *packed = &archive->packed;
	struct qd_scanner in = qd_scanner_of(packed->data + PARCEL_HEAD_BYTES, FOOTER_LOAD_BYTES);
	uint64_t start = qd_scan_le64(&in);
	uint64_t length = qd_scan_le64(&in);
	uint32_t checksum = qd_scan_le32(&in);
	uint64_t parcels = length / PARCEL_LOAD_MAX + (length % PARCEL_LOAD_MAX != 0);
	int reason;

	if (length == 0 || start > footer_offset || length > footer_offset ||
	    footer_offset - start != length + parcels * PARCEL_EXTRA_BYTES)
		return damaged(archive->name, error);
	reason = read_exactly(archive->file, archive->name, start, (size_t)(footer_offset - start),
	                      packed, error);
	if (reason != 0)
		return reason;
	in = qd_scanner_of(packed->data, packed->length);
	for (uint64_t at = 0; at < length; at += PARCEL_LOAD_MAX) {
		struct qd_bytes load =
			scan_parcel(&in, (size_t)QD_MIN(PARCEL_LOAD_MAX, length - at));

		qd_buffer_add(&archive->index, load.data, load.length);
	}
	if (!qd_buffer_reserve(&archive->index, 0))
		return qd_fail_memory(error);

	in = qd_scanner_of(archive->index.data, archive->index.length);
	archive->length = qd_scan_le64(&in);
	archive->ends = qd_scan_bytes(&in, member_count(archive->length) * sizeof(uint64_t)).data;
	archive->notes = (struct qd_bytes){ in.at, in.left };
	if (in.failed || checksum != qd_checksum(0, archive->index.data, archive->index.length))
		return damaged(archive->name, error);
	return 0;
}

int qd_archive_open(int file, const char *name, struct qd_archive **archive, struct qd_error *error)
{
	struct qd_os_file_status status;
	int reason;

	if (qd_os_status(file, &status) < 0)
		return qd_fail_system(error, "cannot read %s", name);
	if (status.bytes < FOOTER_BYTES)
		return damaged(name, error);
	*archive = qd_os_allocate(sizeof(**archive));
	if (!*archive)
		return qd_fail_memory(error);
	(*archive)->file = file;
	snprintf((*archive)->name, NAME_BYTES, "%s", name);
	reason = read_exactly(file, name, status.bytes - FOOTER_BYTES, FOOTER_BYTES,
	                      &(*archive)->packed, error);
	if (reason == 0)
		reason = load_index(*archive, status.bytes - FOOTER_BYTES, error);
	if (reason != 0) {
		qd_archive_close(*archive);
		*archive = NULL;
	}
	return reason;
}

void qd_archive_close(struct qd_archive *archive)
{
	if (!archive)
		return;
	for (size_t i = 0; i < CACHED_MEMBERS; i++)
		qd_buffer_free(&archive->members[i].plain);
	qd_buffer_free(&archive->index);
	qd_buffer_free(&archive->packed);
	qd_os_free(archive);
}

struct qd_bytes qd_archive_notes(const struct qd_archive *archive)
{
	return archive->notes;
}

/* Z1 */
static int inflate_packed(struct qd_archive *archive, size_t length, struct qd_buffer *plain,
                          struct qd_error *error)
{
	z_stream stream = { .next_in = archive->packed.data,
		            .avail_in = (uInt)archive->packed.length,
		            .avail_out = (uInt)length,
		            .zalloc = allocate,
		            .zfree = release };
	int result;

	qd_buffer_clear(plain);
	stream.next_out = qd_buffer_extend(plain, length);
	if (!stream.next_out || qd_zlib.inflateInit2_(&stream, GZIP_WINDOW_BITS, ZLIB_VERSION,
	                                              (int)sizeof(stream)) != Z_OK)
		return qd_fail_memory(error);
	result = qd_zlib.inflate(&stream, Z_FINISH);
	qd_zlib.inflateEnd(&stream);
	if (result == Z_MEM_ERROR)
		return qd_fail_memory(error);
	return result == Z_STREAM_END && stream.avail_out == 0 ? 0 : damaged(archive->name, error);
}

static int load_member(struct qd_archive *archive, uint64_t number, struct qd_buffer *plain,
                       struct qd_error *error)
{
	uint64_t start = number > 0 ? qd_get_le64(archive->ends + (number - 1) * sizeof(start)) : 0;
	uint64_t length = qd_get_le64(archive->ends + number * sizeof(start)) - start;
	int reason = qd_zlib_load("gzipped history", error);

	if (reason == 0 && length > PACKED_BYTES_MAX)
		reason = damaged(archive->name, error);
	if (reason == 0)
		reason = read_exactly(archive->file, archive->name, start, (size_t)length,
		                      &archive->packed, error);
	if (reason == 0)
		reason = inflate_packed(archive, member_bytes(archive->length, number), plain,
		                        error);
	if (reason == QD_RC_OBJECT_DAMAGED)
		qd_error_append(error, " in the member at offset %" PRIu64, start);
	return reason;
}

static int find_member(struct qd_archive *archive, uint64_t number, const struct qd_buffer **plain,
                       struct qd_error *error)
{
	struct member *chosen = archive->members;
	bool is_held = false;
	int reason = 0;

	for (size_t i = 0; i < CACHED_MEMBERS && !is_held; i++) {
		struct member *member = &archive->members[i];

		is_held = member->last_use != 0 && member->number == number;
		if (is_held || member->last_use < chosen->last_use)
			chosen = member;
	}
	if (!is_held)
		reason = load_member(archive, number, &chosen->plain, error);
	chosen->number = number;
	chosen->last_use = reason == 0 ? ++archive->uses : 0;
	*plain = &chosen->plain;
	return reason;
}

int qd_archive_read(struct qd_archive *archive, void *data, size_t length, uint64_t offset,
                    struct qd_error *error)
{
	uint8_t *to = data;

	while (length > 0 && offset < archive->length) {
		size_t start = (size_t)(offset % QD_ARCHIVE_MEMBER_BYTES);
		const struct qd_buffer *plain;
		int reason = find_member(archive, offset / QD_ARCHIVE_MEMBER_BYTES, &plain, error);
		size_t count;

		if (reason != 0)
			return reason;
		count = QD_MIN(length, plain->length - start);
		memcpy(to, plain->data + start, count);
		to += count;
		offset += count;
		length -= count;
	}
	memset(to, 0, length);
	return 0;
}
