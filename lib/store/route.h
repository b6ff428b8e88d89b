/* route.h - the logs that a replay goes through, and what is missing between them. */
#ifndef QD_STORE_ROUTE_H
#define QD_STORE_ROUTE_H

#include "store/generation.h"

/* The same as the public window, with no bound left as 0, and times in nanoseconds. */
struct qd_bounds {
	uint64_t from_seq;
	uint64_t until_seq;
	int64_t from_ns;
	int64_t until_ns;
	int64_t consumed_since_ns;
	unsigned causes; /* a bit for each enum qd_cause; 0: it need not have been consumed */
};

struct qd_leg {
	struct qd_history_file file;

	/* If the log before is missing, its copies from this seq on stand in for it; else 0. */
	uint64_t copies_from;
};

/* All zeros is closed.  It must stay where it was planned. */
struct qd_route {
	struct qd_generation live;
	struct qd_generation kept;
	int directory;
	struct qd_buffer legs; /* oldest first; the last is the live log */
};

/* Close it even after a failure. */
int qd_route_plan(struct qd_store_queue *queue, const struct qd_bounds *bounds,
                  struct qd_route *route, struct qd_history_extent *extent, struct qd_error *error);

static inline size_t qd_route_length(const struct qd_route *route)
{
	return QD_ITEM_COUNT(&route->legs, struct qd_leg);
}

static inline struct qd_leg *qd_route_leg(const struct qd_route *route, size_t index)
{
	return QD_ITEMS(&route->legs, struct qd_leg) + index;
}

/* Whether a leg's own commits all lie before a time, which its file's name tells. */
bool qd_route_is_before(const struct qd_route *route, size_t index, int64_t time_ns);

/* Opens a leg at its start.  It stays open until another is. */
int qd_route_open(struct qd_route *route, size_t index, struct qd_generation **generation,
                  struct qd_error *error);

void qd_route_close(struct qd_route *route);

#endif
