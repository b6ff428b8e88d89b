/*
 * runs.c - what an index holds: the runs, and the entries that find them.
 *
 * R1  Every message on the queue is in exactly one run.
 * R2  A run's entries and its share of the totals follow from the run alone.
 * R3  A run is keyed by its last message, so taking from its front leaves its entries in place.
 */
#include "store/runs.h"

#include "store/checksum.h"

/* How far the clock must go back, or on, before that is noted. */
#define CLOCK_SLACK_MS 100

_Static_assert(sizeof(struct qd_run) == offsetof(struct qd_run, checksum) + sizeof(uint32_t),
               "a run ends with its checksum");

static uint32_t checksum_of(const struct qd_run *run)
{
	return qd_checksum(0, run, offsetof(struct qd_run, checksum));
}

static uint64_t major_of_time(enum qd_table table, int64_t time_ms)
{
	return qd_major(table, QD_MIN((uint64_t)QD_MAX(time_ms, 0), QD_VALUE_MASK));
}

static bool can_expire(const struct qd_run *run)
{
	return run->expires_ms != 0 && (run->state == QD_RUN_READY || run->state == QD_RUN_DELAYED);
}

size_t qd_run_entries(const struct qd_run *run, struct qd_key entries[QD_RUN_ENTRIES_MAX])
{
	uint64_t majors[QD_RUN_ENTRIES_MAX];
	size_t count = 0;

	if (run->state == QD_RUN_READY)
		majors[count++] = qd_major(QD_TABLE_READY, run->priority);
	else if (run->state == QD_RUN_DELAYED)
		majors[count++] = major_of_time(QD_TABLE_DUE, run->wake_ms);
	else if (run->state == QD_RUN_CLAIMED)
		majors[count++] = qd_major_of_owner(run->owner, QD_HOLDING_CLAIM);
	else
		majors[count++] = qd_major(QD_TABLE_EXPIRED, 0);
	if (can_expire(run))
		majors[count++] = major_of_time(QD_TABLE_EXPIRY, run->expires_ms);
	for (unsigned i = 0; i < QD_HASH_COUNT; i++) {
		bool is_name = i == QD_FIELD_NAME;

		if (run->hashes[i] != 0 &&
		    (is_name ? !(run->flags & QD_RUN_HAS_EXPIRED) : run->state == QD_RUN_READY))
			majors[count++] = qd_major_of_hash(QD_TABLE_KEYS + i, run->hashes[i],
			                                   is_name ? 0 : run->priority);
	}
	for (size_t i = 0; i < count; i++)
		entries[i] = (struct qd_key){ majors[i], run->last };
	return count;
}

void qd_run_account(struct qd_totals *totals, const struct qd_run *run, int sign)
{
	uint64_t one = (uint64_t)(int64_t)sign;

	totals->messages[run->state] += one * qd_run_count(run);
	if (run->state == QD_RUN_READY)
		totals->ready[run->priority] += one * qd_run_count(run);
	if (can_expire(run))
		totals->expiring_runs += one;
	totals->runs += one;
	totals->live_bytes += one * run->bytes;
}

bool qd_entry_seek(struct qd_index *index, struct qd_key key, struct qd_key *entry)
{
	return qd_tree_seek(index, QD_TREE_ENTRIES, key, entry) &&
	       entry->major >> QD_TABLE_SHIFT == key.major >> QD_TABLE_SHIFT;
}

bool qd_runs_next(struct qd_index *index, uint64_t seq, struct qd_run *run)
{
	if (!qd_tree_seek(index, QD_TREE_RUNS, (struct qd_key){ seq, 0 }, run))
		return false;
	if (run->checksum != checksum_of(run))
		index->fault = QD_FAULT_CORRUPT;
	return index->fault == 0;
}

bool qd_runs_find(struct qd_index *index, uint64_t seq, struct qd_run *run)
{
	return qd_runs_next(index, seq, run) && run->first <= seq;
}

static bool run_of_entry(struct qd_index *index, struct qd_key entry, struct qd_run *run)
{
	struct qd_key entries[QD_RUN_ENTRIES_MAX];
	size_t count = qd_runs_next(index, entry.minor, run) ? qd_run_entries(run, entries) : 0;

	for (size_t i = 0; i < count; i++)
		if (entries[i].major == entry.major && entries[i].minor == entry.minor)
			return true;
	if (index->fault == 0)
		index->fault = QD_FAULT_CORRUPT;
	return false;
}

bool qd_runs_next_under(struct qd_index *index, uint64_t major, uint64_t seq, struct qd_run *run)
{
	struct qd_key entry;

	return qd_entry_seek(index, (struct qd_key){ major, seq }, &entry) &&
	       entry.major == major && run_of_entry(index, entry, run);
}

static void write_run(struct qd_index *index, struct qd_run run)
{
	run.checksum = checksum_of(&run);
	qd_tree_put(index, QD_TREE_RUNS, &run);
	qd_run_account(qd_totals_of(index), &run, 1);
}

static void insert(struct qd_index *index, struct qd_run run)
{
	struct qd_key entries[QD_RUN_ENTRIES_MAX];
	size_t count = qd_run_entries(&run, entries);

	write_run(index, run);
	for (size_t i = 0; i < count; i++)
		qd_tree_put(index, QD_TREE_ENTRIES, &entries[i]);
}

static void erase(struct qd_index *index, const struct qd_run *run)
{
	struct qd_key entries[QD_RUN_ENTRIES_MAX];
	size_t count = qd_run_entries(run, entries);

	qd_tree_remove(index, QD_TREE_RUNS, (struct qd_key){ run->last, run->frame });
	qd_run_account(qd_totals_of(index), run, -1);
	for (size_t i = 0; i < count; i++)
		qd_tree_remove(index, QD_TREE_ENTRIES, entries[i]);
}

static void cut_out(struct qd_index *index, const struct qd_run *run, const struct qd_run *part)
{
	if (part->last < run->last) {
		qd_run_account(qd_totals_of(index), run, -1);
		write_run(index, qd_run_slice(run, part->last + 1, run->last));
	} else {
		erase(index, run);
	}
	if (part->first > run->first)
		insert(index, qd_run_slice(run, run->first, part->first - 1));
}

/* The longer run is alike, so it has as many entries. */
static void lengthen(struct qd_index *index, const struct qd_run *run, struct qd_run longer)
{
	struct qd_key entries[QD_RUN_ENTRIES_MAX];
	size_t count = qd_run_entries(run, entries);

	longer.checksum = checksum_of(&longer);
	qd_tree_replace(index, QD_TREE_RUNS, (struct qd_key){ run->last, run->frame }, &longer);
	qd_run_account(qd_totals_of(index), run, -1);
	qd_run_account(qd_totals_of(index), &longer, 1);
	for (size_t i = 0; i < count; i++)
		qd_tree_replace(index, QD_TREE_ENTRIES, entries[i],
		                &(struct qd_key){ entries[i].major, longer.last });
}

/* Joins it to the run before it if they are alike, so that single gets do not shred a run. */
static void insert_joined(struct qd_index *index, struct qd_run run)
{
	struct qd_run before;
	struct qd_run joined;
	struct qd_run tail;

	if (run.place > 0 && run.hashes[QD_FIELD_NAME] == 0 &&
	    qd_runs_find(index, run.first - 1, &before)) {
		joined = before;
		joined.last = run.last;
		joined.bytes += run.bytes;
		tail = qd_run_slice(&joined, run.first, run.last);
		tail.bytes = run.bytes;
		/* Ids that count up may not wrap within a run. */
		if (memcmp(&tail, &run, offsetof(struct qd_run, checksum)) == 0 &&
		    (!(run.flags & QD_RUN_IDS_COUNT_UP) ||
		     before.id_low + qd_run_count(&joined) <= UINT8_MAX + 1)) {
			lengthen(index, &before, joined);
			return;
		}
	}
	insert(index, run);
}

/* A cursor that the ring laps starts again from the top, so a flood only widens the last range. */
static void note_return(struct qd_index *index, struct qd_range range)
{
	struct qd_index_header *header = index->header;
	uint64_t *count = &qd_totals_of(index)->returns;
	struct qd_range *last = &header->returns[(*count - 1) % QD_RETURN_COUNT];

	if (header->unseen_returns >= QD_RETURN_COUNT / 2) {
		last->first = QD_MIN(last->first, range.first);
		last->last = QD_MAX(last->last, range.last);
	} else {
		header->returns[(*count)++ % QD_RETURN_COUNT] = range;
		header->unseen_returns++;
	}
}

static void change(struct qd_index *index, const struct qd_run *run, const struct qd_run *part)
{
	qd_index_begin(index);
	cut_out(index, run, part);
	insert_joined(index, *part);
	if (part->state == QD_RUN_READY && index->fault == 0)
		note_return(index, (struct qd_range){ part->first, part->last });
	qd_index_end(index);
}

/* If the clock has gone back since a wait began, it lasts no longer than was asked from now. */
static int64_t wake_time(const struct qd_schedule *schedule, int64_t now_ms)
{
	if (schedule->due_ms == 0 || now_ms >= schedule->since_ms)
		return schedule->due_ms;
	if (schedule->due_ms <= schedule->since_ms)
		return now_ms;
	return schedule->due_ms - (schedule->since_ms - now_ms);
}

static void set_state(struct qd_run *run, int64_t now_ms)
{
	run->owner = 0;
	run->flags &= (uint8_t) ~(QD_RUN_COUNT_DEATH | QD_RUN_WAS_DELAYED);
	if (run->expires_ms != 0 && run->expires_ms <= now_ms)
		run->flags |= QD_RUN_HAS_EXPIRED;
	if (run->flags & QD_RUN_HAS_EXPIRED)
		run->state = QD_RUN_EXPIRED;
	else
		run->state = run->wake_ms > now_ms ? QD_RUN_DELAYED : QD_RUN_READY;
}

static void note_clock(struct qd_index *index, int64_t now_ms)
{
	qd_index_begin(index);
	qd_totals_of(index)->clock_ms = now_ms;
	qd_index_end(index);
}

static void note_delay(struct qd_index *index, const struct qd_run *run, int64_t now_ms)
{
	if (run->state == QD_RUN_DELAYED && now_ms > qd_totals_of(index)->clock_ms)
		note_clock(index, now_ms);
}

void qd_runs_add(struct qd_index *index, const struct qd_run *run, int64_t now_ms)
{
	struct qd_run filed = *run;

	filed.wake_ms = wake_time(&run->schedule, now_ms);
	set_state(&filed, now_ms);
	note_delay(index, &filed, now_ms);
	qd_index_begin(index);
	insert(index, filed);
	qd_totals_of(index)->next_seq = run->last + 1;
	qd_index_end(index);
}

void qd_runs_remove(struct qd_index *index, const struct qd_run *run, const struct qd_run *part)
{
	qd_index_begin(index);
	cut_out(index, run, part);
	qd_index_end(index);
}

void qd_runs_claim(struct qd_index *index, const struct qd_run *run, const struct qd_run *part,
                   uint64_t owner, bool count_death)
{
	struct qd_run claimed = *part;

	claimed.state = QD_RUN_CLAIMED;
	claimed.owner = owner;
	claimed.flags &= (uint8_t)~QD_RUN_COUNT_DEATH;
	if (count_death)
		claimed.flags |= QD_RUN_COUNT_DEATH;
	if (run->state == QD_RUN_DELAYED)
		claimed.flags |= QD_RUN_WAS_DELAYED;
	change(index, run, &claimed);
}

void qd_runs_return(struct qd_index *index, const struct qd_run *run, const struct qd_run *part,
                    int64_t now_ms)
{
	struct qd_run returned = *part;

	if (part->schedule.due_ms != run->schedule.due_ms ||
	    part->schedule.since_ms != run->schedule.since_ms)
		returned.wake_ms = wake_time(&part->schedule, now_ms);
	else if (run->state == QD_RUN_CLAIMED &&
	         !(run->flags & (QD_RUN_HAS_EXPIRED | QD_RUN_WAS_DELAYED)))
		returned.wake_ms = QD_MIN(part->wake_ms, now_ms);
	set_state(&returned, now_ms);
	note_delay(index, &returned, now_ms);
	change(index, run, &returned);
}

int64_t qd_runs_next_time(struct qd_index *index, enum qd_table table)
{
	const struct qd_totals *totals = qd_totals_of(index);
	struct qd_key entry;

	if ((table == QD_TABLE_DUE ? totals->messages[QD_RUN_DELAYED] : totals->expiring_runs) ==
	            0 ||
	    !qd_entry_seek(index, (struct qd_key){ qd_major(table, 0), 0 }, &entry))
		return INT64_MAX;
	return (int64_t)(entry.major & QD_VALUE_MASK);
}

static void refile_until(struct qd_index *index, enum qd_table table, int64_t now_ms)
{
	int64_t time_ms;
	struct qd_run run;

	while ((time_ms = qd_runs_next_time(index, table)) <= now_ms &&
	       qd_runs_next_under(index, major_of_time(table, time_ms), 0, &run))
		qd_runs_return(index, &run, &run, now_ms);
}

static void shorten_delays(struct qd_index *index, int64_t now_ms)
{
	struct qd_key entry = { qd_major(QD_TABLE_DUE, 0), 0 };
	struct qd_run run;

	for (; qd_entry_seek(index, entry, &entry) && run_of_entry(index, entry, &run);
	     entry.minor++) {
		struct qd_run sooner = run;

		sooner.wake_ms = wake_time(&run.schedule, now_ms);
		if (sooner.wake_ms < run.wake_ms)
			change(index, &run, &sooner);
	}
}

void qd_runs_pass_time(struct qd_index *index, int64_t now_ms)
{
	const struct qd_totals *totals = qd_totals_of(index);
	int64_t moved_ms = now_ms - totals->clock_ms;

	if (totals->messages[QD_RUN_DELAYED] > 0 &&
	    (moved_ms < -CLOCK_SLACK_MS || moved_ms > CLOCK_SLACK_MS)) {
		if (moved_ms < 0)
			shorten_delays(index, now_ms);
		note_clock(index, now_ms);
	}
	refile_until(index, QD_TABLE_EXPIRY, now_ms);
	refile_until(index, QD_TABLE_DUE, now_ms);
}
