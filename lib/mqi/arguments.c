/*
 * arguments.c - read a verb's structures, strings and options, and write its results.
 *
 * A verb works on a copy of each structure.  An older caller's storage ends with its version, so
 * this file alone touches the original.
 */
#include "mqi/arguments.h"

#include "format/ccsid.h"

#define ID_BYTES 4
#define VERSIONS_MAX 8

/* How every structure starts. */
struct opening {
	MQCHAR4 id;
	MQLONG version;
};

static const struct shape {
	char name[8];
	char id[ID_BYTES + 1];
	int reason;
	uint16_t bytes[VERSIONS_MAX]; /* from version 1 */
} shapes[] = {
#define SHAPE(name, ...)                                                                           \
	[MQI_##name] = { "MQ" #name, MQ##name##_STRUC_ID, MQRC_##name##_ERROR, { __VA_ARGS__ } }
	SHAPE(BMHO, MQBMHO_LENGTH_1),
	SHAPE(BO, MQBO_LENGTH_1),
	SHAPE(CMHO, MQCMHO_LENGTH_1),
	SHAPE(CNO, MQCNO_LENGTH_1, MQCNO_LENGTH_2, MQCNO_LENGTH_3, MQCNO_LENGTH_4, MQCNO_LENGTH_5,
	      MQCNO_LENGTH_6, MQCNO_LENGTH_7, MQCNO_LENGTH_8),
	SHAPE(CSP, MQCSP_LENGTH_1, MQCSP_LENGTH_2, MQCSP_LENGTH_3),
	SHAPE(DMHO, MQDMHO_LENGTH_1),
	SHAPE(DMPO, MQDMPO_LENGTH_1),
	SHAPE(GMO, MQGMO_LENGTH_1, MQGMO_LENGTH_2, MQGMO_LENGTH_3, MQGMO_LENGTH_4),
	SHAPE(IMPO, MQIMPO_LENGTH_1),
	SHAPE(MD, MQMD_LENGTH_1, MQMD_LENGTH_2),
	SHAPE(MHBO, MQMHBO_LENGTH_1),
	SHAPE(OD, MQOD_LENGTH_1, MQOD_LENGTH_2, MQOD_LENGTH_3, MQOD_LENGTH_4),
	SHAPE(PD, MQPD_LENGTH_1),
	SHAPE(PMO, MQPMO_LENGTH_1, MQPMO_LENGTH_2, MQPMO_LENGTH_3),
	SHAPE(SD, MQSD_LENGTH_1),
	SHAPE(SMPO, MQSMPO_LENGTH_1),
	SHAPE(SRO, MQSRO_LENGTH_1),
	SHAPE(STS, MQSTS_LENGTH_1, MQSTS_LENGTH_2),
#undef SHAPE
};

/* ---- Structures ---- */

int mqi_read(enum mqi_structure structure, const void *given, void *copy, struct qd_error *error)
{
	const struct shape *shape = &shapes[structure];
	struct opening opening;

	if (!given)
		return qd_fail(error, shape->reason, "the %s is a null pointer", shape->name);
	memcpy(&opening, given, sizeof(opening));
	if (memcmp(opening.id, shape->id, ID_BYTES) != 0)
		return qd_fail(error, shape->reason, "the StrucId of the %s is not '%s'",
		               shape->name, shape->id);
	if (opening.version < 1 || opening.version > VERSIONS_MAX ||
	    shape->bytes[opening.version - 1] == 0)
		return qd_fail(error, shape->reason, "there is no version %d of the %s",
		               opening.version, shape->name);
	memcpy(copy, given, shape->bytes[opening.version - 1]);
	return 0;
}

void mqi_write(enum mqi_structure structure, const void *copy, void *given)
{
	struct opening opening;

	memcpy(&opening, copy, sizeof(opening));
	memcpy(given, copy, shapes[structure].bytes[opening.version - 1]);
}

int mqi_read_options(enum mqi_structure structure, const void *given, MQLONG known, MQLONG *options,
                     struct qd_error *error)
{
	MQBO copy = { MQBO_DEFAULT };
	int rc = mqi_read(structure, given, &copy, error);

	*options = copy.Options;
	return rc != 0 ? rc : mqi_check_options(*options, known, NULL, error);
}

/* ---- Options ---- */

int mqi_check_options(MQLONG options, MQLONG known, const MQLONG *choices, struct qd_error *error)
{
	if (options & ~known)
		return qd_fail(error, MQRC_OPTIONS_ERROR,
		               "the options %#x are unknown, not supported, or not for this call",
		               (unsigned)(options & ~known));
	for (; choices && *choices != 0; choices++) {
		MQLONG chosen = options & *choices;

		if (chosen & (chosen - 1))
			return qd_fail(error, MQRC_OPTIONS_ERROR,
			               "the options %#x contradict each other", (unsigned)chosen);
	}
	return 0;
}

int mqi_check_buffer(MQLONG length, const void *buffer, struct qd_error *error)
{
	if (length < 0)
		return qd_fail(error, MQRC_BUFFER_LENGTH_ERROR, "the length %d is negative",
		               length);
	if (length > 0 && !buffer)
		return qd_fail(error, MQRC_BUFFER_ERROR, "the buffer is a null pointer");
	return 0;
}

/* ---- Strings ---- */

void mqi_unpad(char *text, const MQCHAR *field, size_t width)
{
	size_t length = strnlen(field, width);

	while (length > 0 && field[length - 1] == ' ')
		length--;
	memcpy(text, field, length);
	text[length] = '\0';
}

void mqi_pad(MQCHAR *field, const char *text, size_t width)
{
	memset(field, ' ', width);
	for (size_t i = 0; i < width && text[i] != '\0'; i++)
		field[i] = text[i];
}

bool mqi_is_own_ccsid(MQLONG ccsid)
{
	return ccsid == MQCCSI_APPL || ccsid == MQCCSI_Q_MGR || ccsid == QD_CCSID_UTF8;
}

static char *address_of(struct mqi_string string)
{
	if (string.field->VSPtr || string.field->VSOffset == 0)
		return string.field->VSPtr;
	return (char *)string.base + string.field->VSOffset;
}

static int add_as_utf8(struct mqi_string string, struct qd_bytes bytes, struct qd_buffer *text,
                       struct qd_error *error)
{
	struct qd_converter converter = { 0 };
	int rc = 0;

	if (mqi_is_own_ccsid(string.field->VSCCSID))
		qd_buffer_add(text, bytes.data, bytes.length);
	else
		rc = qd_convert(&converter, string.field->VSCCSID, QD_CCSID_UTF8, bytes, text,
		                error);
	qd_converter_close(&converter);
	(void)qd_buffer_text(text);
	if (text->failed)
		return qd_fail_memory(error);
	if (rc != 0)
		error->reason = string.reason;
	return rc != 0 ? string.reason : 0;
}

int mqi_string_read(struct mqi_string string, size_t most, struct qd_buffer *text,
                    struct qd_error *error)
{
	const MQCHARV *field = string.field;
	struct qd_bytes bytes = { address_of(string), (size_t)field->VSLength };

	if (field->VSPtr && field->VSOffset != 0)
		return qd_fail(error, string.reason, "an MQCHARV has both a VSPtr and a VSOffset");
	if (field->VSLength < MQVS_NULL_TERMINATED || (field->VSLength > 0 && !bytes.data))
		return qd_fail(error, string.reason, "an MQCHARV has no string of its VSLength, %d",
		               field->VSLength);
	if (field->VSLength == MQVS_NULL_TERMINATED)
		bytes.length = bytes.data ? strnlen(bytes.data, most + 1) : 0;
	if (bytes.length > most)
		return qd_fail(error, string.reason, "an MQCHARV is longer than %zu bytes", most);
	return add_as_utf8(string, bytes, text, error);
}

bool mqi_string_write(struct mqi_string string, const char *text)
{
	MQCHARV *field = string.field;
	struct qd_bytes bytes = qd_bytes_of(text);
	MQLONG room = field->VSBufSize != 0 ? field->VSBufSize : field->VSLength;
	char *buffer = address_of(string);

	if (buffer && room > 0)
		memcpy(buffer, bytes.data, QD_MIN(bytes.length, (size_t)room));
	/* With no VSBufSize, a VSLength beyond the buffer would be believed by the next call. */
	if (buffer && field->VSBufSize == 0)
		field->VSBufSize = room > 0 ? room : -1;
	field->VSLength = (MQLONG)bytes.length;
	return !buffer || field->VSLength <= room;
}
