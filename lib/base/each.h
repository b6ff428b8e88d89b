/* each.h - a loop over a buffer of whole items. */
#ifndef QD_BASE_EACH_H
#define QD_BASE_EACH_H

#include "base/buffer.h"

/* Over the items of a struct qd_buffer, which must not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define QD_EACH(type, item, array)                                                                 \
	for (type *item = QD_ITEMS(array, type);                                                   \
	     item && (uint8_t *)item < (array)->data + (array)->length; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
