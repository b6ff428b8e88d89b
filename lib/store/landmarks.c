/*
 * landmarks.c - make and use the notes of a gzipped log.
 *
 * The notes are the log's header, the length in bytes of the first table, and two tables of rows
 * of 64-bit numbers.  Each table is in the order of its first column.
 */
#include "store/landmarks.h"

#include "store/archive.h"

#include <stdlib.h>

enum commit_column {
	COMMIT_GAP, /* where the commit before it ends */
	COMMIT_OFFSET,
	COMMIT_SEQ_BEFORE,  /* all messages of the commits before it lie before this seq */
	COMMIT_TIME_BEFORE, /* and at or before this time */
	COMMIT_COLUMNS,
};

enum include_column {
	INCLUDE_OFFSET,
	INCLUDE_COUNT,
	INCLUDE_COLUMNS,
};

#define ROW_BYTES(columns) ((columns) * sizeof(uint64_t))

static uint64_t cell(const void *row, unsigned column)
{
	return qd_get_le64((const uint8_t *)row + column * sizeof(uint64_t));
}

static int compare_rows(const void *a, const void *b)
{
	return (cell(a, 0) > cell(b, 0)) - (cell(a, 0) < cell(b, 0));
}

static const void *find_row(struct qd_bytes table, unsigned columns, uint64_t key)
{
	uint8_t wanted[sizeof(key)];

	qd_put_le64(wanted, key);
	if (table.length == 0)
		return NULL;
	return bsearch(wanted, table.data, table.length / ROW_BYTES(columns), ROW_BYTES(columns),
	               compare_rows);
}

/* ---- Making them ---- */

static int count_run(void *context, const struct qd_operation *operation, struct qd_error *error)
{
	(void)error;
	if (operation->kind == QD_OPERATION_RUN)
		*(uint64_t *)context += qd_run_count(operation->run);
	return 0;
}

static int survey_includes(const struct qd_log *log, const struct qd_commit_frame *commit,
                           struct qd_buffer *includes, struct qd_error *error)
{
	struct qd_operation operation;
	struct qd_walk walk;
	int reason;

	qd_walk_start(&walk, log, commit);
	while ((reason = qd_walk_next(&walk, &operation, error)) == 0 && operation.kind != 0) {
		uint64_t count = 0;

		if (operation.kind != QD_OPERATION_INCLUDE)
			continue;
		reason = qd_held_operations_walk(log, commit, operation.offset, count_run, &count,
		                                 error);
		if (reason != 0)
			break;
		qd_buffer_add_le64(includes, operation.offset);
		qd_buffer_add_le64(includes, count);
	}
	qd_walk_end(&walk);
	return reason;
}

static int survey_commits(struct qd_log_reader *reader, struct qd_buffer *commits,
                          struct qd_buffer *includes, struct qd_error *error)
{
	uint64_t row[COMMIT_COLUMNS] = { [COMMIT_GAP] = QD_LOG_HEADER_BYTES };
	uint64_t offset = QD_LOG_HEADER_BYTES;
	uint64_t next_member = 0;
	struct qd_commit_frame commit;
	int reason;

	while ((reason = qd_commit_frame_next(reader, &offset, &commit, error)) == 0 &&
	       commit.offset != 0) {
		row[COMMIT_OFFSET] = commit.offset;
		if (commit.offset / QD_ARCHIVE_MEMBER_BYTES >= next_member)
			for (unsigned column = 0; column < COMMIT_COLUMNS; column++)
				qd_buffer_add_le64(commits, row[column]);
		next_member = commit.offset / QD_ARCHIVE_MEMBER_BYTES + 1;
		row[COMMIT_GAP] = offset;
		if (commit.flags & QD_COMMIT_COPY)
			continue;
		row[COMMIT_SEQ_BEFORE] = commit.first_seq + commit.count;
		row[COMMIT_TIME_BEFORE] = (uint64_t)commit.high_time_ns;
		reason = survey_includes(reader->log, &commit, includes, error);
		if (reason != 0)
			break;
	}
	return reason;
}

int qd_landmarks_survey(const struct qd_log *log, uint64_t length, struct qd_buffer *notes,
                        struct qd_error *error)
{
	uint8_t *header = qd_buffer_extend(notes, QD_LOG_HEADER_BYTES);
	struct qd_log_reader reader = { .log = log, .end = length };
	struct qd_buffer commits = { 0 };
	struct qd_buffer includes = { 0 };
	int reason = header ? qd_log_read(log, header, QD_LOG_HEADER_BYTES, 0, error) : 0;

	if (reason == 0)
		reason = survey_commits(&reader, &commits, &includes, error);
	if (includes.length > 0)
		qsort(includes.data, includes.length / ROW_BYTES(INCLUDE_COLUMNS),
		      ROW_BYTES(INCLUDE_COLUMNS), compare_rows);
	qd_buffer_add_le64(notes, commits.length);
	qd_buffer_add(notes, commits.data, commits.length);
	qd_buffer_add(notes, includes.data, includes.length);
	if (reason == 0 && (notes->failed || commits.failed || includes.failed))
		reason = qd_fail_memory(error);
	qd_log_reader_free(&reader);
	qd_buffer_free(&commits);
	qd_buffer_free(&includes);
	return reason;
}

/* ---- Using them ---- */

bool qd_landmarks_parse(struct qd_bytes notes, struct qd_landmarks *landmarks)
{
	struct qd_scanner in = qd_scanner_of(notes.data, notes.length);

	landmarks->header = qd_scan_bytes(&in, QD_LOG_HEADER_BYTES).data;
	landmarks->commits = qd_scan_bytes(&in, qd_scan_le64(&in));
	landmarks->includes = (struct qd_bytes){ in.at, in.left };
	return !in.failed && landmarks->commits.length % ROW_BYTES(COMMIT_COLUMNS) == 0;
}

uint64_t qd_landmarks_leap(const struct qd_landmarks *landmarks, uint64_t end)
{
	const void *row = find_row(landmarks->commits, COMMIT_COLUMNS, end);

	return row ? QD_MAX(cell(row, COMMIT_OFFSET), end) : end;
}

uint64_t qd_landmarks_seek(const struct qd_landmarks *landmarks, uint64_t seq, int64_t time_ns)
{
	uint64_t offset = 0;

	for (size_t at = 0; at < landmarks->commits.length; at += ROW_BYTES(COMMIT_COLUMNS)) {
		const uint8_t *row = (const uint8_t *)landmarks->commits.data + at;

		if (cell(row, COMMIT_SEQ_BEFORE) > seq &&
		    (int64_t)cell(row, COMMIT_TIME_BEFORE) >= time_ns)
			break;
		offset = cell(row, COMMIT_OFFSET);
	}
	return offset;
}

bool qd_landmarks_count(const struct qd_landmarks *landmarks, uint64_t offset, uint64_t *count)
{
	const void *row = find_row(landmarks->includes, INCLUDE_COLUMNS, offset);

	if (row)
		*count = cell(row, INCLUDE_COUNT);
	return row != NULL;
}
