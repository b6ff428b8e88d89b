/*
 * departures.c - gather the ranges that commits have consumed.
 *
 * Ranges are merged as they pile up, so memory follows how ragged they are and not how many.
 */
#include "store/departures.h"

#include <stdlib.h>

#define FIRST_MERGE_BYTES (64 * QD_KIB)

struct gathering {
	const struct qd_bounds *bounds;
	struct qd_buffer *ranges;
	size_t merge_bytes;
};

static int compare_ranges(const void *first, const void *second)
{
	const struct qd_range *a = first;
	const struct qd_range *b = second;

	return (a->first > b->first) - (a->first < b->first);
}

static void merge(struct qd_buffer *buffer)
{
	struct qd_range *ranges = QD_ITEMS(buffer, struct qd_range);
	size_t count = QD_ITEM_COUNT(buffer, struct qd_range);
	size_t last = 0;

	if (count == 0)
		return;
	qsort(ranges, count, sizeof(*ranges), compare_ranges);
	for (size_t i = 1; i < count; i++) {
		if (ranges[i].first <= ranges[last].last + 1)
			ranges[last].last = QD_MAX(ranges[last].last, ranges[i].last);
		else
			ranges[++last] = ranges[i];
	}
	buffer->length = (last + 1) * sizeof(*ranges);
}

static int note_departure(void *context, const struct qd_operation *operation,
                          struct qd_error *error)
{
	struct gathering *gathering = context;
	const struct qd_range range = { operation->first, operation->last };

	if (operation->kind != QD_OPERATION_CONSUME || operation->cause > QD_CAUSE_REPLACED ||
	    !(gathering->bounds->causes & 1U << operation->cause))
		return 0;
	qd_buffer_add(gathering->ranges, &range, sizeof(range));
	if (gathering->ranges->length >= gathering->merge_bytes) {
		merge(gathering->ranges);
		gathering->merge_bytes =
			QD_MAX(gathering->merge_bytes, 2 * gathering->ranges->length);
	}
	return gathering->ranges->failed ? qd_fail_memory(error) : 0;
}

static int gather_from(struct qd_generation *generation, struct gathering *gathering,
                       struct qd_error *error)
{
	int64_t since_ns = gathering->bounds->consumed_since_ns;
	struct qd_commit_frame commit = { .offset = 1 };
	int reason = qd_generation_seek(generation, 0, since_ns, error);

	while (reason == 0 && commit.offset != 0) {
		reason = qd_generation_next(generation, &commit, error);
		if (reason == 0 && commit.offset != 0 && !(commit.flags & QD_COMMIT_COPY) &&
		    commit.time_ns >= since_ns)
			reason = qd_commit_frame_walk(&generation->log, &commit, note_departure,
			                              gathering, error);
	}
	return reason;
}

int qd_departures_gather(struct qd_route *route, const struct qd_bounds *bounds,
                         struct qd_buffer *ranges, struct qd_error *error)
{
	struct gathering gathering = { bounds, ranges, FIRST_MERGE_BYTES };
	int reason = 0;

	for (size_t i = 0; reason == 0 && i < qd_route_length(route); i++) {
		struct qd_generation *generation;

		if (qd_route_is_before(route, i, bounds->consumed_since_ns))
			continue;
		reason = qd_route_open(route, i, &generation, error);
		if (reason == 0)
			reason = gather_from(generation, &gathering, error);
	}
	merge(ranges);
	return reason;
}
