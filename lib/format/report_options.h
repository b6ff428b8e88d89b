/* report_options.h - MQ's report options, from a list such as "coa,expiry:data,discard". */
#ifndef QD_FORMAT_REPORT_OPTIONS_H
#define QD_FORMAT_REPORT_OPTIONS_H

#include "base/error.h"

/* Adds to *options.  Case is ignored. */
int qd_report_options_parse(const char *text, int32_t *options, struct qd_error *error);

/* Whether they ask for any report. */
bool qd_report_options_need_reply_to(int32_t options);

#endif
