/* loader.h - a whole message from a record, in the formats that carry descriptors. */
#ifndef QD_FORMAT_LOADER_H
#define QD_FORMAT_LOADER_H

#include "format/framing.h"
#include "format/jsonl_reader.h"
#include "format/unload.h"

/* All zeros is ready for use. */
struct qd_loader {
	struct qd_jsonl_reader jsonl;
	struct qd_unload_reader unload;
};

/* Whether the record stands for no message. */
static inline bool qd_loader_skips(enum qd_framing_kind kind, struct qd_bytes record)
{
	return kind == QD_FRAMING_UNLOAD ? qd_unload_is_blank(record)
	                                 : kind == QD_FRAMING_JSONL && qd_jsonl_is_blank(record);
}

/* As qd_jsonl_read or qd_unload_read. */
static inline int qd_loader_read(struct qd_loader *loader, enum qd_framing_kind kind,
                                 struct qd_bytes record, struct qd_message *message,
                                 struct qd_error *error)
{
	return kind == QD_FRAMING_UNLOAD ? qd_unload_read(&loader->unload, record, message, error)
	                                 : qd_jsonl_read(&loader->jsonl, record, message, error);
}

static inline bool qd_loader_has_context(const struct qd_loader *loader)
{
	return loader->jsonl.has_context || loader->unload.has_context;
}

static inline void qd_loader_free(struct qd_loader *loader)
{
	qd_jsonl_reader_free(&loader->jsonl);
	qd_unload_reader_free(&loader->unload);
}

#endif
