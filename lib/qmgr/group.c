/*
 * group.c - get and browse in logical order, and keep groups whole.
 *
 * L1  Only a group's first message starts it, so whoever has claimed that one has the group.
 * L2  Until a handle meets a group, its gets cost what plain ones do.  It then gives that batch
 *     back, and looks before it claims until the queue has no member left.
 * L3  A get says that there is nothing only after a look at the whole queue, since any arrival may
 *     complete a group that the handle has passed.
 * L4  The next member is sought first behind the one before, which keeps apart groups that were
 *     put one after the other under the same id.
 */
#include "qmgr/group.h"

#include "base/clock.h"
#include "format/group.h"
#include "qmgr/queue.h"

#define FIRST_CHECK_COUNT 8
#define CHECK_COUNT_MAX 4096
#define LOOK_BACK_MS 1000
#define CHANGING_SLEEP_MS 10
#define MEMBER_PATIENCE_MS 5000

/* One call. */
struct search {
	struct qd_queue *queue;
	struct qd_groups *groups;
	struct qd_unit *unit; /* NULL for a browse */
	unsigned flags;
	const struct qd_selection *selection;
	struct qd_group_place *place;
	uint64_t member_count;
	uint64_t member_seq_sum;
	size_t count; /* of the messages found */
};

/* A malformed descriptor is no member, and is reported when it is unpacked. */
static bool is_member(const struct qd_stored *message, struct qd_descriptor *descriptor)
{
	return message->fields[QD_FIELD_GROUP_ID].length > 0 &&
	       qd_descriptor_decode(message->fields[QD_FIELD_DESCRIPTOR], descriptor) &&
	       qd_descriptor_is_grouped(descriptor);
}

static bool has_member(const struct qd_stored *messages, size_t count)
{
	struct qd_descriptor descriptor;

	for (size_t i = 0; i < count; i++)
		if (is_member(&messages[i], &descriptor))
			return true;
	return false;
}

static void release(const struct search *search, const struct qd_stored *messages, size_t first,
                    size_t end)
{
	struct qd_error ignored;

	for (size_t i = first; search->unit && i < end; i++)
		(void)qd_unit_release(search->unit, search->queue->log, messages[i].seq, &ignored);
}

/* ---- Walking through a group ---- */

static bool has_more_segments(int32_t msg_flags)
{
	return (msg_flags & QD_MSG_SEGMENT) && !(msg_flags & QD_MSG_LAST_SEGMENT);
}

void qd_group_advance(struct qd_group_place *place, int32_t msg_flags, size_t length)
{
	if (has_more_segments(msg_flags)) {
		place->offset += (int64_t)length;
		place->is_under_way = true;
		return;
	}
	place->number++;
	place->offset = 0;
	place->is_under_way = (msg_flags & QD_MSG_IN_GROUP) && !(msg_flags & QD_MSG_LAST_IN_GROUP);
}

void qd_group_follow(struct qd_group_place *place, const struct qd_message *message)
{
	const struct qd_descriptor *descriptor = message->descriptor;

	place->is_under_way = false;
	if (!qd_message_is_grouped(message))
		return;
	place->id = message->group_id;
	place->number = descriptor->msg_seq_number;
	place->offset = descriptor->offset;
	place->from_seq = message->seq + 1;
	qd_group_advance(place, descriptor->msg_flags, message->body.length);
}

/* Moves the place past the message, if that is the member which comes next. */
static bool step(struct qd_group_place *place, const struct qd_stored *message)
{
	struct qd_descriptor descriptor;

	if (!place->is_under_way || !is_member(message, &descriptor) ||
	    descriptor.msg_seq_number != place->number || descriptor.offset != place->offset)
		return false;
	place->from_seq = message->seq + 1;
	qd_group_advance(place, descriptor.msg_flags, message->body.length);
	/* An empty segment would be its own successor. */
	return message->body.length > 0 || !has_more_segments(descriptor.msg_flags);
}

struct walk {
	struct qd_group_place place;
	size_t left;
	uint64_t first_seq; /* 0: any */
};

static int accept_next(void *context, const struct qd_stored *message, bool *accept,
                       struct qd_error *error)
{
	struct walk *walk = context;

	(void)error;
	*accept = walk->left > 0 && (walk->first_seq == 0 || walk->first_seq == message->seq) &&
	          step(&walk->place, message);
	if (*accept) {
		walk->left--;
		walk->first_seq = 0;
	}
	return 0;
}

/* L4.  Fetches the members that the walk comes to next. */
static int fetch_members(const struct search *search, struct qd_unit *unit, struct walk *walk,
                         struct qd_store_batch *batch, size_t *count, struct qd_error *error)
{
	const struct walk start = *walk;
	struct qd_cursor cursor = { 0 };
	struct qd_selection selection = {
		.max_count = walk->left,
		.keys[QD_FIELD_GROUP_ID] = qd_id_key(&start.place.id),
		.filter = accept_next,
		.filter_context = walk,
		.cursor = &cursor,
		/* A death would count against only some members, and so part the group. */
		.count_death =
			search->selection->count_death && !(search->flags & QD_GET_WHOLE_GROUPS),
	};
	int rc;

	for (size_t i = 0; i < QD_PRIORITY_COUNT; i++)
		cursor.next_seq[i] = start.place.from_seq;
	rc = qd_store_fetch(search->queue->log, unit, &selection, batch, error);
	(void)qd_store_batch_messages(batch, count);
	if (rc != 0 || *count > 0 || start.first_seq != 0 || walk->left != start.left)
		return rc;
	cursor = (struct qd_cursor){ 0 };
	rc = qd_store_fetch(search->queue->log, unit, &selection, batch, error);
	(void)qd_store_batch_messages(batch, count);
	return rc;
}

static int check_whole(const struct search *search, struct walk walk, bool *is_whole,
                       struct qd_error *error)
{
	size_t wanted = FIRST_CHECK_COUNT;
	size_t count = 1;
	int rc = 0;

	while (rc == 0 && count > 0 && walk.place.is_under_way) {
		walk.left = wanted;
		rc = fetch_members(search, NULL, &walk, search->groups->scratch, &count, error);
		wanted = QD_MIN(2 * wanted, CHECK_COUNT_MAX);
	}
	*is_whole = !walk.place.is_under_way;
	return rc;
}

/* What follows a member that another consumer was quicker to claim goes back. */
static int take_members(struct search *search, struct walk walk, struct qd_error *error)
{
	struct qd_store_batch *batch = search->queue->reader.fetched;
	bool goes_on = search->flags & QD_GET_LOGICAL_ORDER;
	struct qd_group_place place = walk.place;
	const struct qd_stored *messages;
	size_t count;
	int rc;

	walk.left = goes_on ? search->selection->max_count : 1;
	rc = fetch_members(search, search->unit, &walk, batch, &count, error);
	if (rc != 0)
		return rc;
	messages = qd_store_batch_messages(batch, &count);
	while (search->count < count && step(&place, &messages[search->count]))
		search->count++;
	release(search, messages, search->count, count);
	if (goes_on && search->count > 0)
		*search->place = place;
	return 0;
}

/* L1 */
static int start_group(struct search *search, const struct qd_stored *first, struct qd_error *error)
{
	struct qd_bytes key = first->fields[QD_FIELD_GROUP_ID];
	struct walk walk = {
		.place = { .is_under_way = true, .number = 1, .from_seq = first->seq },
		.first_seq = first->seq,
	};
	bool is_whole = true;
	int rc = 0;

	memcpy(walk.place.id.bytes, key.data, QD_MIN(key.length, QD_ID_BYTES));
	if (search->flags & QD_GET_WHOLE_GROUPS)
		rc = check_whole(search, walk, &is_whole, error);
	if (!is_whole && search->groups->look_back_deadline == 0)
		search->groups->look_back_deadline = qd_deadline_after(LOOK_BACK_MS);
	return rc == 0 && is_whole ? take_members(search, walk, error) : rc;
}

/* ---- Between groups ---- */

static int ask_callers_filter(const struct search *search, const struct qd_stored *message,
                              bool *accept, struct qd_error *error)
{
	const struct qd_selection *selection = search->selection;

	if (!*accept || !selection->filter)
		return 0;
	return selection->filter(selection->filter_context, message, accept, error);
}

static int accept_start(void *context, const struct qd_stored *message, bool *accept,
                        struct qd_error *error)
{
	struct search *search = context;
	struct qd_descriptor descriptor;

	*accept = true;
	if (is_member(message, &descriptor)) {
		*accept = descriptor.msg_seq_number == 1 && descriptor.offset == 0;
		search->member_count++;
		search->member_seq_sum += message->seq;
	}
	return ask_callers_filter(search, message, accept, error);
}

static int accept_loner(void *context, const struct qd_stored *message, bool *accept,
                        struct qd_error *error)
{
	*accept = !has_member(message, 1);
	return ask_callers_filter(context, message, accept, error);
}

/* Takes the messages, none of them in a group, that a look from the cursor has just found. */
static int take_loners(struct search *search, struct qd_selection look, struct qd_cursor cursor,
                       struct qd_error *error)
{
	struct qd_store_batch *batch = search->queue->reader.fetched;
	const struct qd_stored *found =
		qd_store_batch_messages(search->groups->scratch, &look.max_count);
	int rc;

	look.filter = accept_loner;
	look.cursor = &cursor;
	look.before_seq = 0;
	for (size_t i = 0; i < look.max_count; i++)
		look.before_seq = QD_MAX(look.before_seq, found[i].seq + 1);
	rc = qd_store_fetch(search->queue->log, search->unit, &look, batch, error);
	(void)qd_store_batch_messages(batch, &search->count);
	return rc;
}

/* Looks at twice as many each time, so that messages between groups still go by the batch. */
static int look_on(struct search *search, struct qd_cursor *cursor, struct qd_error *error)
{
	struct qd_groups *groups = search->groups;
	struct qd_selection look = *search->selection;
	int rc = groups->scratch ? 0 : qd_store_batch_new(&groups->scratch, error);

	look.filter = accept_start;
	look.filter_context = search;
	look.cursor = cursor;
	look.revisit = search->unit != NULL;
	while (rc == 0 && search->count == 0) {
		const struct qd_cursor before = *cursor;
		const struct qd_stored *found;
		size_t count;

		look.max_count = QD_MIN(groups->look_count + 1, search->selection->max_count);
		groups->look_count = 0;
		rc = qd_store_fetch(search->queue->log, NULL, &look, groups->scratch, error);
		found = qd_store_batch_messages(groups->scratch, &count);
		if (rc != 0 || count == 0)
			break;
		if (!has_member(found, count)) {
			groups->look_count = 2 * count;
			rc = take_loners(search, look, before, error);
		} else if (count == 1) {
			rc = start_group(search, found, error);
		} else {
			*cursor = before;
		}
	}
	return rc;
}

/* L3 */
static int look_from_start(struct search *search, struct qd_error *error)
{
	struct qd_groups *groups = search->groups;
	int rc;

	qd_groups_start_afresh(groups, false);
	search->member_count = 0;
	search->member_seq_sum = 0;
	rc = look_on(search, &groups->looked, error);
	if (rc != 0 || search->count > 0)
		return rc;
	groups->is_changing = groups->member_seq_sum != search->member_seq_sum;
	groups->member_count = search->member_count;
	groups->member_seq_sum = search->member_seq_sum;
	groups->has_met_group = search->member_count > 0;
	return 0;
}

/* L2 */
static int take_plainly(struct search *search, struct qd_error *error)
{
	struct qd_store_batch *batch = search->queue->reader.fetched;
	int rc = qd_store_fetch(search->queue->log, search->unit, search->selection, batch, error);
	const struct qd_stored *messages = qd_store_batch_messages(batch, &search->count);

	search->groups->is_changing = false;
	if (rc != 0 || !has_member(messages, search->count))
		return rc;
	release(search, messages, 0, search->count);
	search->count = 0;
	search->groups->has_met_group = true;
	return look_from_start(search, error);
}

static int take_next(struct search *search, struct qd_error *error)
{
	struct qd_groups *groups = search->groups;
	int64_t deadline = groups->look_back_deadline;
	int rc = 0;

	if (search->place->is_under_way && (search->flags & QD_GET_LOGICAL_ORDER))
		return take_members(search, (struct walk){ .place = *search->place }, error);
	if (!search->unit)
		return look_on(search, search->selection->cursor, error);
	if (!groups->has_met_group)
		return take_plainly(search, error);
	if (deadline == 0 || qd_deadline_left_ms(deadline) > 0)
		rc = look_on(search, &groups->looked, error);
	return rc != 0 || search->count > 0 ? rc : look_from_start(search, error);
}

int qd_group_fetch(struct qd_queue *queue, struct qd_unit *unit, unsigned flags,
                   const struct qd_selection *selection, size_t *count, struct qd_error *error)
{
	struct qd_groups *groups = &queue->reader.groups;
	struct search search = {
		.queue = queue,
		.groups = groups,
		.unit = unit,
		.flags = flags,
		.selection = selection,
		.place = unit ? &groups->got : &groups->browsed,
	};
	int rc;

	if (selection->scope != QD_FETCH_READY)
		return qd_fail(error, QD_RC_OPTIONS_ERROR,
		               "QD_GET_HELD_TOO goes in commit order, and not by groups");
	rc = take_next(&search, error);
	*count = search.count;
	return rc;
}

/* ---- The handle ---- */

void qd_groups_start_afresh(struct qd_groups *groups, bool browses)
{
	if (browses) {
		groups->browsed.is_under_way = false;
		return;
	}
	groups->looked = (struct qd_cursor){ 0 };
	groups->look_back_deadline = 0;
}

void qd_groups_end_work(struct qd_groups *groups, bool committed)
{
	if (committed) {
		groups->committed = groups->got;
		return;
	}
	groups->got = groups->committed;
	qd_groups_start_afresh(groups, false);
}

/* A member that arrives between the check of its group and the end of the look wakes nobody. */
int64_t qd_groups_sleep_ms(const struct qd_groups *groups, int64_t wait_ms)
{
	bool is_long = wait_ms == QD_WAIT_FOREVER || wait_ms > CHANGING_SLEEP_MS;

	return groups->is_changing && !groups->got.is_under_way && is_long ? CHANGING_SLEEP_MS
	                                                                   : wait_ms;
}

int64_t qd_groups_wait_ms(const struct qd_groups *groups, const struct qd_get_options *options)
{
	if (!groups->got.is_under_way || (options->flags & QD_GROUP_FLAGS) != QD_GROUP_FLAGS ||
	    options->wait_ms == QD_WAIT_FOREVER)
		return options->wait_ms;
	return QD_MAX(options->wait_ms, MEMBER_PATIENCE_MS);
}

bool qd_group_is_under_way(const struct qd_queue *queue)
{
	return queue->reader.groups.got.is_under_way;
}

uint64_t qd_group_passed_over(const struct qd_queue *queue)
{
	return queue->reader.groups.member_count;
}
