/* fetch.h - what finding messages (gather.c) hands to reading them (fetch.c). */
#ifndef QD_STORE_FETCH_H
#define QD_STORE_FETCH_H

#include "store/messages.h"
#include "store/queue.h"

/* A slice of a run that is to be read. */
struct qd_piece {
	struct qd_run run;
	size_t window;
	uint64_t returns_seen; /* where passing it leaves the cursor */
	bool is_revisit;
};

/* Bytes of the log that one read fetches. */
struct qd_window {
	uint64_t offset;
	size_t length;
	size_t start; /* in the batch's bytes */
	bool is_read;
};

struct qd_store_batch {
	struct qd_buffer messages;
	struct qd_buffer pieces;
	struct qd_buffer windows;
	struct qd_buffer bytes;

	/* The frame that was decoded last.  It is kept, so that single gets read it only once. */
	struct qd_decoder decoder;
	uint64_t log_id;
	uint64_t generation;
	uint64_t frame; /* 0: none */

	/* The queue when the last fetch began. */
	struct {
		uint64_t next_seq;
		uint64_t position;
	} first_sight;
};

struct qd_search {
	struct qd_store_queue *queue;
	struct qd_unit *unit;
	const struct qd_selection *selection;
	struct qd_store_batch *batch;

	uint32_t hashes[QD_HASH_COUNT];
	struct qd_cursor cursor;
	bool revisits;
	bool claims_first; /* all that is gathered will do, so it is claimed there and then */
	size_t budget;     /* of messages, for one gathering */

	/* Set by gathering. */
	size_t window_bytes;
	uint64_t position; /* to await before reading */
	bool saw_claims;
	uint64_t resume_seq; /* nothing before it matches, but the turn was over; else 0 */
};

/* Which of the cursor's places a run counts for. */
static inline size_t qd_search_lane(const struct qd_search *search, const struct qd_run *run)
{
	bool is_by_priority =
		search->selection->scope == QD_FETCH_READY && search->hashes[QD_FIELD_NAME] == 0;

	return is_by_priority ? run->priority : 0;
}

bool qd_search_admits(const struct qd_search *search, const struct qd_run *run);

/* Fills the batch's pieces and windows from the index, starting at the cursor. */
int qd_gather(struct qd_search *search, struct qd_error *error);

#endif
