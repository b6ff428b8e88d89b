/* once.h - the memory of a named load: how far it has come, and with what content. */
#ifndef QD_CLI_ONCE_H
#define QD_CLI_ONCE_H

#include "base/buffer.h"
#include "cli/producer.h"

/* Of the records from the first to some point. */
struct qd_load_summary {
	uint64_t count;
	uint64_t bytes;
	uint32_t checksum;
};

struct qd_once {
	const struct qd_destination *destination;
	const char *name;
	struct qd_buffer key; /* of its record, and the name of its lock */

	struct qd_load_summary earlier; /* what earlier runs committed */
	bool was_finished;
	struct qd_load_summary seen; /* what this run has read */
};

/* Waits while another run of the load is alive.  Close it even after a failure. */
int qd_once_open(struct qd_once *once, const struct qd_destination *destination, const char *name,
                 struct qd_error *error);
void qd_once_close(struct qd_once *once);

/*
 * Says how many of the next records were committed by earlier runs, and sees those.  Fails with
 * QD_RC_BAD_DATA once it is clear that the content is not what they had.
 */
int qd_once_skip(struct qd_once *once, const struct qd_bytes *records, size_t count,
                 size_t *skipped, struct qd_error *error);

/* Notes records that have been put. */
void qd_once_see(struct qd_once *once, const struct qd_bytes *records, size_t count);

/* Refuses an input that has ended before the point that earlier runs reached. */
int qd_once_check_end(const struct qd_once *once, struct qd_error *error);

/* Adds what has been seen to the unit of work. */
int qd_once_save(struct qd_once *once, bool is_finished, struct qd_error *error);

#endif
