/*
 * replay.c - select and pace the messages of a source, and keep the place in it.
 *
 * P1  The place passes a message once that has been yielded or refused, and never before.
 */
#include "replay/replay.h"

#include "base/os.h"
#include "format/timestamp.h"

#include <inttypes.h>

#define SLICE_NS (100 * QD_NS_PER_MS) /* the longest that a call works or pauses for nothing */

/* ---- Starting ---- */

static int check_cursor(const struct qd_replay *replay, uint64_t identity, const char *name,
                        struct qd_error *error)
{
	const struct qd_replay_place *place = &replay->cursor.place;

	if (place->passed == 0 || place->source == identity)
		return 0;
	return qd_fail(error, QD_RC_BAD_DATA,
	               "%.200s is not the one that the cursor was made for; use a new cursor",
	               name);
}

static int fail_gone(const struct qd_history_extent *extent, const char *queue,
                     struct qd_error *error)
{
	char time[QD_TIMESTAMP_TEXT_BYTES];

	return qd_fail(error, QD_RC_HISTORY_GONE,
	               "HISTORY has dropped part of the window: %s is whole only from seq %" PRIu64
	               " and from %s",
	               queue, extent->whole_from_seq,
	               qd_timestamp_format(extent->whole_from_ms, time));
}

int qd_replay_start(struct qd_replay *replay, struct qd_queue *queue, bool follows,
                    struct qd_error *error)
{
	struct qd_history_window window = replay->window;
	int rc;

	replay->place = replay->cursor.place;
	if (replay->place.passed > 0)
		window.from_seq = QD_MAX(window.from_seq, replay->place.passed + 1);
	window.follows = follows;
	rc = qd_history_start(queue, &window, &replay->history, &replay->extent, error);
	if (rc == 0)
		rc = check_cursor(replay, replay->extent.queue_id, qd_queue_name(queue), error);
	replay->place.source = replay->extent.queue_id;
	if (rc == 0 && replay->extent.is_partial && !replay->allows_partial)
		rc = fail_gone(&replay->extent, qd_queue_name(queue), error);
	return rc;
}

static void pass(struct qd_replay *replay, size_t count)
{
	if (count == 0)
		return;
	replay->place.passed = replay->history ? replay->unread.messages[count - 1].seq
	                                       : replay->place.passed + count;
	replay->unread.messages += count;
	replay->unread.count -= count;
}

int qd_replay_start_export(struct qd_replay *replay, const struct qd_export_source *export,
                           struct qd_error *error)
{
	uint64_t passed = replay->cursor.place.passed;
	int rc = check_cursor(replay, export->identity, export->name, error);

	replay->export = *export;
	replay->place.source = export->identity;
	while (rc == 0 && replay->place.passed < passed) {
		rc = export->read(export->context, &replay->unread, error);
		if (rc == 0)
			pass(replay,
			     (size_t)QD_MIN(replay->unread.count, passed - replay->place.passed));
	}
	if (rc == QD_RC_NO_MSG_AVAILABLE)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%.200s ends before the cursor, which has passed %" PRIu64
		               " messages",
		               export->name, passed);
	return rc;
}

/* ---- Selecting ---- */

static bool is_within(int64_t value, int64_t from, int64_t until)
{
	return value >= from && (until == 0 || value < until);
}

/* The history applies the window itself. */
static bool is_in_window(const struct qd_history_window *window, const struct qd_message *message)
{
	return is_within((int64_t)message->seq, (int64_t)window->from_seq,
	                 (int64_t)window->until_seq) &&
	       is_within(message->commit_time_ns / QD_NS_PER_MS, window->from_ms, window->until_ms);
}

static bool id_matches(const struct qd_id *wanted, const struct qd_id *id)
{
	return !qd_id_is_set(wanted) || qd_id_equal(wanted, id);
}

static bool selects_all(const struct qd_get_options *options)
{
	return !options->filter && !qd_id_is_set(&options->msg_id) &&
	       !qd_id_is_set(&options->correl_id) && !qd_id_is_set(&options->group_id);
}

static int select_one(const struct qd_replay *replay, const struct qd_get_options *options,
                      const struct qd_message *message, bool *accept, struct qd_error *error)
{
	*accept = (replay->history || is_in_window(&replay->window, message)) &&
	          id_matches(&options->msg_id, &message->msg_id) &&
	          id_matches(&options->correl_id, &message->correl_id) &&
	          id_matches(&options->group_id, &message->group_id);
	if (!*accept || !options->filter)
		return 0;
	return options->filter(options->filter_context, message, accept, error);
}

/* ---- Pacing ---- */

/* How long until the message is due; 0 or less if it is. */
static int64_t early_by_ns(struct qd_replay *replay, const struct qd_message *message,
                           int64_t now_ns)
{
	if (replay->schedule.speed == 0)
		return 0;
	if (replay->start_ns == 0)
		replay->start_ns = now_ns;
	return replay->start_ns + qd_schedule_advance(&replay->schedule, message->commit_time_ns) -
	       now_ns;
}

/* Gathers at the front of what is unread the messages that are selected and due.  P1 */
static int gather(struct qd_replay *replay, const struct qd_get_options *options,
                  struct qd_batch *batch, int64_t *pause_ns, struct qd_error *error)
{
	struct qd_message *messages = replay->unread.messages;
	size_t wanted = options->max_count > 0 ? options->max_count : SIZE_MAX;
	int64_t now_ns = qd_os_monotonic_ns();
	size_t seen = 0;

	*batch = (struct qd_batch){ messages, 0 };
	if (replay->history && replay->schedule.speed == 0 && selects_all(options))
		batch->count = seen = QD_MIN(wanted, replay->unread.count);
	for (; seen < replay->unread.count && batch->count < wanted; seen++) {
		bool accept;
		int rc = select_one(replay, options, &messages[seen], &accept, error);

		if (rc != 0)
			return rc;
		if (!accept)
			continue;
		*pause_ns = early_by_ns(replay, &messages[seen], now_ns);
		if (*pause_ns > 0)
			break;
		messages[batch->count++] = messages[seen];
	}
	pass(replay, seen);
	return 0;
}

static int read_more(struct qd_replay *replay, int64_t wait_ms, struct qd_error *error)
{
	if (replay->history)
		return qd_history_read(replay->history, wait_ms, &replay->unread, error);
	return replay->export.read(replay->export.context, &replay->unread, error);
}

int qd_replay_next(struct qd_replay *replay, const struct qd_get_options *options,
                   struct qd_batch *batch, struct qd_error *error)
{
	int64_t slice_end_ns = qd_os_monotonic_ns() + SLICE_NS;
	int64_t pause_ns = 0;
	int rc = 0;

	*batch = (struct qd_batch){ 0 };
	do {
		if (replay->unread.count == 0)
			rc = read_more(replay, options->wait_ms, error);
		if (rc == 0)
			rc = gather(replay, options, batch, &pause_ns, error);
	} while (rc == 0 && batch->count == 0 && pause_ns <= 0 &&
	         qd_os_monotonic_ns() < slice_end_ns);

	if (rc == 0 && batch->count == 0 && pause_ns > 0 && !replay->has_just_gone)
		qd_os_sleep(QD_MIN(pause_ns, SLICE_NS));
	replay->has_just_gone = batch->count > 0;
	return rc;
}

int qd_replay_commit(struct qd_replay *replay, struct qd_error *error)
{
	return qd_replay_cursor_commit(&replay->cursor, replay->place, error);
}

void qd_replay_close(struct qd_replay *replay)
{
	qd_history_close(replay->history);
	qd_replay_cursor_close(&replay->cursor);
}
