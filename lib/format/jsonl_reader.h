/* jsonl_reader.h - a whole message from the JSON object that qdeck-formats(5) describes. */
#ifndef QD_FORMAT_JSONL_READER_H
#define QD_FORMAT_JSONL_READER_H

#include "base/buffer.h"
#include "format/json.h"

/* All zeros is ready for use. */
struct qd_jsonl_reader {
	bool reads_all;   /* also the fields that a put ignores, such as seq */
	bool has_context; /* the last line gave a field of the context, which a put should keep */

	struct qd_json_parser parser;
	struct qd_bytes line;
	struct qd_message *message;
	struct qd_descriptor descriptor;
	struct qd_buffer properties;
	struct qd_buffer decoded;
	size_t next_field; /* lines tend to follow the table, so a search starts here */
};

/* As qd_json_parse, for one line of a file. */
int qd_jsonl_parse(struct qd_json_parser *parser, struct qd_bytes line, struct qd_error *error);

/* Whether the line has only blanks, and so stands for no message. */
bool qd_jsonl_is_blank(struct qd_bytes line);

/*
 * Changes *message, which has a descriptor, in all that the line gives.  The result is valid until
 * the reader's next call.
 */
int qd_jsonl_read(struct qd_jsonl_reader *reader, struct qd_bytes line, struct qd_message *message,
                  struct qd_error *error);

void qd_jsonl_reader_free(struct qd_jsonl_reader *reader);

#endif
