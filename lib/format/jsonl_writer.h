/* jsonl_writer.h - a whole message as the JSON object that qdeck-formats(5) describes. */
#ifndef QD_FORMAT_JSONL_WRITER_H
#define QD_FORMAT_JSONL_WRITER_H

#include "format/column.h"
#include "format/json_writer.h"

/* Adds the message's members to an object that the caller has begun.  It has a descriptor. */
void qd_json_add_message(struct qd_json_writer *json, const struct qd_message *message);

/* Adds one value under the column's name, as it is in the whole object; null if there is none. */
void qd_json_add_column(struct qd_json_writer *json, const struct qd_column *column,
                        const struct qd_message *message);

#endif
