/* poison.h - set messages aside as dead letters, and enforce BOTHRESH. */
#ifndef QD_QMGR_POISON_H
#define QD_QMGR_POISON_H

#include "qmgr/connection.h"
#include "qmgr/message.h"

enum qd_refuge {
	QD_REFUGE_BACKOUT_QUEUE,
	QD_REFUGE_DEAD_LETTER_QUEUE,
	QD_REFUGE_COUNT,
};

/* What a handle keeps for this.  All zeros is ready for use. */
struct qd_poison {
	struct qd_queue *refuges[QD_REFUGE_COUNT]; /* opened on first use */

	/* Where the latest dead letter went; empty if it was discarded. */
	char destination[QD_NAME_MAX + 1];

	struct qd_unpacker unpacker;

	/* Seqs in the user's unit: those that one more backout takes to BOTHRESH. */
	struct qd_buffer last_chances;

	/* A stuck message is one past BOTHRESH that no refuge took. */
	bool stuck;
	uint64_t newest_stuck[QD_PRIORITY_COUNT];
	int64_t retry_deadline;
	struct qd_error obstacle;
};

void qd_poison_free(struct qd_poison *poison);

/* Forgets the refuges and what was stuck. */
void qd_poison_start_afresh(struct qd_poison *poison);

/* How long until what is stuck is worth another try. */
int64_t qd_poison_retry_in_ms(const struct qd_poison *poison);

bool qd_poison_is_stuck(const struct qd_queue *queue, const struct qd_stored *message);

/*
 * Takes the messages that have reached BOTHRESH out of a batch just claimed, and moves them in a
 * commit of their own.  One that cannot be moved is released, or with keep_stuck left in the batch.
 */
int qd_poison_screen(struct qd_queue *queue, struct qd_unit *unit, const struct qd_stored *stored,
                     struct qd_batch *batch, bool keep_stuck, struct qd_error *error);

/* Fills in all of a dead letter but where the message was going. */
void qd_dead_letter_stamp(const struct qd_connection *connection, int reason,
                          struct qd_dead_letter *letter);

/* Whether one more backout would take the message to BOTHRESH. */
bool qd_poison_is_last_chance(const struct qd_queue *queue, uint32_t backout_count);

/*
 * Puts a dead letter into the unit that has claimed the message, and lets the commit remove the
 * original.  After a failure the commit returns the original instead.
 */
int qd_poison_set_aside(struct qd_queue *queue, enum qd_work work, const struct qd_message *message,
                        int reason, struct qd_error *error);

/*
 * Settles a claimed message whose backout count is about to reach BOTHRESH: it is set aside, or
 * if that cannot be done, given the fate.  *moved says which.
 */
int qd_poison_settle(struct qd_queue *queue, enum qd_work work, uint64_t seq,
                     const struct qd_fate *otherwise, bool *moved, struct qd_error *error);

#endif
