/* reader.h - what the files that read a binding's XML share. */
#ifndef QD_CAPTURE_READER_H
#define QD_CAPTURE_READER_H

#include "capture/binding.h"
#include "format/xml.h"

#ifdef QD_HAVE_LIBXML2

/* Only the first failure is kept, so its users read on and check once. */
struct qd_binding_reader {
	struct qd_binding_source *source;
	struct qd_binding *binding;
	size_t item_count;
	int rc;
	struct qd_error *error;
};

/* ---- Elements (element.c) ---- */

void qd_element_refuse(struct qd_binding_reader *reader, const xmlNode *element, const char *format,
                       ...) QD_PRINTF(3, 4);

/* Takes the failure of a call that was given another error, if rc is one. */
void qd_element_blame(struct qd_binding_reader *reader, const xmlNode *element, int rc,
                      const struct qd_error *cause);

/* Refuses any attribute, element or text that it should not have.  Blanks part the names. */
void qd_element_check(struct qd_binding_reader *reader, const xmlNode *element,
                      const char *attributes, const char *children);

/* The child of that name that follows after, or the first if that is NULL; or NULL. */
const xmlNode *qd_element_next(const xmlNode *parent, const char *name, const xmlNode *after);

/* The same, refusing a second. */
const xmlNode *qd_element_only(struct qd_binding_reader *reader, const xmlNode *parent,
                               const char *name, bool is_needed);

/* NULL if there is none, or no element. */
const char *qd_element_attribute(const xmlNode *element, const char *name);

/* These refuse one that is missing, and then give "". */
const char *qd_element_needed(struct qd_binding_reader *reader, const xmlNode *element,
                              const char *name);
const char *qd_element_name(struct qd_binding_reader *reader, const xmlNode *element);

/* 0 if there is none. */
size_t qd_element_number(struct qd_binding_reader *reader, const xmlNode *element, const char *name,
                         size_t highest);

/* The place of a word, in any case, in a list that ends with NULL.  what is its name in an error.
 */
unsigned qd_element_choose(struct qd_binding_reader *reader, const xmlNode *element,
                           const char *what, struct qd_bytes word, const char *const choices[]);

/* Adds zeroed room for a capture, an item or a filter; NULL after a failure. */
void *qd_element_add(struct qd_binding_reader *reader, const xmlNode *element,
                     struct qd_buffer *list, size_t bytes);

/* ---- Data items and filters (items.c) ---- */

void qd_capture_read_items(struct qd_binding_reader *reader, const xmlNode *element,
                           struct qd_capture *capture);

#endif

#endif
