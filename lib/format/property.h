/* property.h - the names of a property's types, and its value from text. */
#ifndef QD_FORMAT_PROPERTY_H
#define QD_FORMAT_PROPERTY_H

#include "base/error.h"

/* "int32" for QD_TYPE_INT32. */
const char *qd_property_type_name(enum qd_property_type type);

/* The reverse, in any case. */
int qd_property_type_parse(const char *name, enum qd_property_type *type, struct qd_error *error);

/* Sets the value, as property->type says.  A string is the text; bytes are decoded over it. */
int qd_property_value_parse(char *text, struct qd_property *property, struct qd_error *error);

#endif
