/* listing.h - what the catalog has, as tables and as lines of JSON. */
#ifndef QD_SCHEMA_LISTING_H
#define QD_SCHEMA_LISTING_H

#include "format/json_writer.h"
#include "schema/registry.h"

/* Adds a row for each version of the types that match a pattern with * and ?, and counts them. */
int qd_registry_list(struct qd_registry *registry, const char *pattern, bool as_json,
                     struct qd_buffer *out, size_t *count, struct qd_error *error);

int qd_registry_list_consumers(struct qd_registry *registry, const struct qd_schema_name *name,
                               bool as_json, struct qd_buffer *out, struct qd_error *error);

/* Adds to an open object the members that the list has for one whole version. */
int qd_registry_describe(struct qd_registry *registry, const struct qd_schema_name *name,
                         struct qd_json_writer *json, struct qd_error *error);

/* Adds an array of the texts; see texts.h. */
void qd_json_add_list(struct qd_json_writer *json, const char *key, const struct qd_buffer *texts);

#endif
