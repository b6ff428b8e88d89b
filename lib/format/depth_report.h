/* depth_report.h - the figures of some queues as a table, JSON lines or Prometheus metrics. */
#ifndef QD_FORMAT_DEPTH_REPORT_H
#define QD_FORMAT_DEPTH_REPORT_H

#include "base/buffer.h"

struct qd_depth_sample {
	char queue[QD_NAME_MAX + 1];
	bool is_up; /* it could be read; if not, the rest means nothing */
	struct qd_queue_status status;
	bool has_rates;
	double put_rate;
	double get_rate;
};

struct qd_depth_report {
	const char *qmgr;
	int64_t time_ms;
	bool shows_rates;
	const struct qd_depth_sample *samples;
	size_t count;
};

typedef void qd_depth_writer(const struct qd_depth_report *report, struct qd_buffer *out);

qd_depth_writer qd_depth_write_table;
qd_depth_writer qd_depth_write_counts;
qd_depth_writer qd_depth_write_json;
qd_depth_writer qd_depth_write_prometheus;

#endif
