/* repair.h - what the files of a repair share. */
#ifndef QD_STORE_REPAIR_H
#define QD_STORE_REPAIR_H

#include "store/files.h"

struct qd_repair {
	struct qd_store *store;
	int directory;         /* QD_REPAIR_DIRECTORY; -1 until damage has been found */
	struct qd_buffer note; /* the lines about the file that is being repaired */

	/* While the journal is being replaced, each log's own tail stands in for it. */
	bool reads_tails;
	uint32_t epoch; /* the journal's last; 0: unknown */
};

/* ---- repair_notes.c: the damaged files, and what is said about each ---- */

/* Takes up a repair that was cut short, if there is one. */
int qd_repair_resume(struct qd_repair *repair, struct qd_error *error);

/* Keeps a file aside, if it exists: under a second name, or as these bytes. */
int qd_repair_keep(struct qd_repair *repair, int directory, const char *name,
                   struct qd_error *error);
int qd_repair_keep_bytes(struct qd_repair *repair, const char *name, struct qd_bytes bytes,
                         struct qd_error *error);

void qd_repair_say(struct qd_repair *repair, enum qd_repair_kind kind, const char *format, ...)
	QD_PRINTF(3, 4);

/* Files, durably, all that has been said as the note on a file.  It closes the store to others. */
int qd_repair_file_note(struct qd_repair *repair, const char *name, struct qd_error *error);
int qd_repair_has_note(struct qd_repair *repair, const char *name, bool *has_note,
                       struct qd_error *error);

/* Hands every line of every note to the caller, and opens the store again. */
int qd_repair_end(struct qd_repair *repair, const struct qd_repair_request *request,
                  struct qd_error *error);

int qd_repair_sync_names(int directory, struct qd_error *error);

/* ---- repair_journal.c ---- */

/* Moves what is left of the journal into the logs.  Call qd_journal_renew even after a failure. */
int qd_journal_salvage(struct qd_repair *repair, const char *damage, struct qd_error *error);

/* Starts an empty journal, unless reason says that something has failed. */
int qd_journal_renew(struct qd_repair *repair, int reason, struct qd_error *error);

/* ---- repair_log.c ---- */

/*
 * Replaces a queue's log with one that holds what is sure.  damage says what is wrong with it; if
 * that is NULL, the log is replaced only if the journal was needed to make sense of it.
 */
int qd_log_salvage(struct qd_repair *repair, const char *queue, const char *damage,
                   struct qd_error *error);

/* Finishes that, if it was cut short after its note; *is_done says whether there is such a note. */
int qd_log_finish_salvage(struct qd_repair *repair, const char *queue, bool *is_done,
                          struct qd_error *error);

#endif
