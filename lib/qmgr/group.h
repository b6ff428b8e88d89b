/* group.h - get and browse in logical order, and keep groups whole. */
#ifndef QD_QMGR_GROUP_H
#define QD_QMGR_GROUP_H

#include "store/store.h"

#define QD_GROUP_FLAGS ((unsigned)(QD_GET_LOGICAL_ORDER | QD_GET_WHOLE_GROUPS))

/* The member of a group that comes next. */
struct qd_group_place {
	bool is_under_way;
	struct qd_id id;
	int64_t number;
	int64_t offset;
	uint64_t from_seq; /* where it is looked for first */
};

/* What a handle keeps for this.  All zeros is ready for use. */
struct qd_groups {
	struct qd_group_place got;
	struct qd_group_place committed; /* where a back-out takes got */
	struct qd_group_place browsed;

	bool has_met_group; /* so it looks before it claims */
	struct qd_cursor looked;
	size_t look_count;
	int64_t look_back_deadline; /* 0: no incomplete group has been passed */

	/* The members that a look at the whole queue met. */
	uint64_t member_count;
	uint64_t member_seq_sum;
	bool is_changing; /* they were not those of the look before */

	struct qd_store_batch *scratch;
};

/* As qd_store_fetch into the handle's batch, of which only the first *count are the caller's. */
int qd_group_fetch(struct qd_queue *queue, struct qd_unit *unit, unsigned flags,
                   const struct qd_selection *selection, size_t *count, struct qd_error *error);

/* Moves a place past the member that is at it. */
void qd_group_advance(struct qd_group_place *place, int32_t msg_flags, size_t length);

/* For QD_GET_FOLLOW_GROUP. */
void qd_group_follow(struct qd_group_place *place, const struct qd_message *message);

/* For QD_GET_FROM_START. */
void qd_groups_start_afresh(struct qd_groups *groups, bool browses);

/* When the unit that holds the handle's gets has ended. */
void qd_groups_end_work(struct qd_groups *groups, bool committed);

/* The longest that a get may sleep after it has found nothing. */
int64_t qd_groups_sleep_ms(const struct qd_groups *groups, int64_t wait_ms);

/* The wait of a get: one inside a whole group outlasts another consumer's passing claim. */
int64_t qd_groups_wait_ms(const struct qd_groups *groups, const struct qd_get_options *options);

#endif
