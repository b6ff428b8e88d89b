/* pcf.h - MQ's programmable command format: a header, and then numbered parameters. */
#ifndef QD_FORMAT_PCF_H
#define QD_FORMAT_PCF_H

#include "base/buffer.h"
#include "format/constants.h"

#define QD_PCF_HEADER_BYTES MQCFH_STRUC_LENGTH

enum qd_pcf_type {
	QD_PCF_INTEGER = MQCFT_INTEGER,
	QD_PCF_STRING = MQCFT_STRING,
	QD_PCF_INTEGER_LIST = MQCFT_INTEGER_LIST,
	QD_PCF_STRING_LIST = MQCFT_STRING_LIST,
	QD_PCF_EVENT = MQCFT_EVENT, /* of a header */
	QD_PCF_BYTES = MQCFT_BYTE_STRING,
	QD_PCF_GROUP = MQCFT_GROUP,
	QD_PCF_INTEGER64 = MQCFT_INTEGER64,
	QD_PCF_INTEGER64_LIST = MQCFT_INTEGER64_LIST,
};

enum qd_pcf_command {
	QD_PCF_CONFIG_EVENT = MQCMD_CONFIG_EVENT,
	QD_PCF_QMGR_EVENT = MQCMD_Q_MGR_EVENT,
	QD_PCF_PERFORMANCE_EVENT = MQCMD_PERFM_EVENT,
};

/* MQCFH */
struct qd_pcf_header {
	int32_t type;
	int32_t version;
	int32_t command;
	int32_t sequence;
	bool is_last;
	int32_t completion;
	int32_t reason;
	uint32_t parameter_count;
};

/* ---- Writing, with the lowest byte first ---- */

/* Starts an empty buffer.  Each parameter that is added then raises the header's count. */
void qd_pcf_start(struct qd_buffer *out, const struct qd_pcf_header *header);

void qd_pcf_add_integer(struct qd_buffer *out, int32_t id, int32_t value);
void qd_pcf_add_integers(struct qd_buffer *out, int32_t id, const int32_t *values, size_t count);

/* Strings are in the message's code page, and padded with blanks to at least width bytes. */
void qd_pcf_add_string(struct qd_buffer *out, int32_t id, const char *text, size_t width);
void qd_pcf_add_strings(struct qd_buffer *out, int32_t id, const struct qd_bytes *texts,
                        size_t count, size_t width);

/* ---- Reading, in either byte order ---- */

struct qd_pcf_reader {
	struct qd_scanner input; /* what follows the last parameter that was read */
	bool is_big_endian;
};

/* A single value is a list of one.  Of a type that is not listed above, the value is its bytes. */
struct qd_pcf_parameter {
	int32_t type;
	int32_t id;
	int32_t ccsid;  /* of strings; 0: the message's */
	uint32_t count; /* of values, or of the parameters that follow and are a group's */
	size_t width;   /* of each value, in bytes */
	const uint8_t *values;
	bool is_big_endian;
};

/* Both fail with QD_RC_BAD_DATA, and say what is wrong. */
int qd_pcf_read_header(struct qd_pcf_reader *reader, struct qd_bytes message,
                       struct qd_pcf_header *header, struct qd_error *error);
int qd_pcf_read(struct qd_pcf_reader *reader, struct qd_pcf_parameter *parameter,
                struct qd_error *error);

/* index is below the parameter's count. */
int64_t qd_pcf_integer_at(const struct qd_pcf_parameter *parameter, size_t index);
struct qd_bytes qd_pcf_bytes_at(const struct qd_pcf_parameter *parameter, size_t index);

#endif
