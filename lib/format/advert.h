/*
 * advert.h - what a member tells its cluster: a list of notices, each a type, a name and
 * attributes.
 *
 * qdeck-channel(5) has the bytes.  The first notice is the member's own.  Adverts come from other
 * machines, so one is checked whole before it is read, and a number is held to its range.
 */
#ifndef QD_FORMAT_ADVERT_H
#define QD_FORMAT_ADVERT_H

#include "base/buffer.h"

#define QD_NOTICE_MEMBER "CLUSQMGR"
#define QD_NOTICE_QMGR_ALIAS "QMGR"
#define QD_NOTICE_TOPIC "TOPIC"
#define QD_NOTICE_PATTERN "SUB" /* its name is a pattern that somebody subscribes to */

/* It points into its advert. */
struct qd_notice {
	const char *type;
	const char *name;
	const char *attributes;
};

/* ---- Writing ---- */

void qd_notice_begin(struct qd_buffer *advert, const char *type, const char *name);

/* An empty value is left out. */
void qd_notice_add(struct qd_buffer *advert, const char *keyword, const char *value);
void qd_notice_end(struct qd_buffer *advert);

/* ---- Reading.  The rest need an advert that has passed the first. ---- */

bool qd_advert_is_valid(struct qd_bytes advert);

/* Takes the next notice off the front; false at the end. */
bool qd_advert_next(struct qd_bytes *rest, struct qd_notice *notice);

struct qd_notice qd_advert_member(struct qd_bytes advert);

/* Whether it is that of a QLOCAL, a QALIAS or a QREMOTE. */
bool qd_notice_is_queue(const struct qd_notice *notice);

/* "" if it has none. */
const char *qd_notice_text(const struct qd_notice *notice, const char *keyword);
bool qd_notice_says(const struct qd_notice *notice, const char *keyword, const char *word);
int64_t qd_notice_number(const struct qd_notice *notice, const char *keyword, int64_t min,
                         int64_t max);

/* A cluster's or a channel's name is an object's, but that it may hold a +, as in +AUTOCL+. */
bool qd_cluster_name_is_valid(const char *name);

#endif
