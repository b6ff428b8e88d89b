/*
 * qdeck-mqi.h - what qdeck adds to the MQI: an SQLite database in the unit of work, and the
 * sentence behind a reason code.  See qdeck-mqi(3).
 */
#ifndef QDECK_MQI_H
#define QDECK_MQI_H

#include <cmqc.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct sqlite3;

/*
 * From now on MQCMIT commits the database's changes with the messages, both or neither, and MQBACK
 * undoes both.  A database of NULL withdraws it.  The macro needs <sqlite3.h>, and shows libmqm
 * which copy of SQLite the handle belongs to.
 */
#define qd_mqi_enlist(hconn, database, comp_code, reason)                                          \
	qd_mqi_enlist_from(hconn, database, sqlite3_libversion(), comp_code, reason)

void qd_mqi_enlist_from(MQHCONN hconn, struct sqlite3 *database, const char *sqlite_version,
                        PMQLONG comp_code, PMQLONG reason);

/* Why this thread's last call failed or warned, for people; empty if it did neither. */
const char *qd_mqi_explanation(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
