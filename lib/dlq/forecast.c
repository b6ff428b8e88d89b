/* forecast.c - count what a rules table would do, without doing it. */
#include "dlq/dlq.h"

#include "format/escape.h"
#include "format/table.h"

#include <inttypes.h>

int qd_dlq_forecast_add(struct qd_dlq_forecast *forecast, const struct qd_batch *batch,
                        struct qd_error *error)
{
	int64_t now_ms = qd_now_ms();
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < batch->count; i++) {
		const struct qd_message *message = &batch->messages[i];
		struct qd_standing standing;

		if (message->not_before_ms > now_ms) {
			forecast->not_due++;
		} else if (message->descriptor->dead_letter.reason == 0) {
			forecast->no_header++;
		} else {
			rc = qd_rules_resume(forecast->rules, message, now_ms, &standing, error);
			if (standing.rule)
				forecast->by_rule[standing.rule - forecast->rules->rules]++;
			else
				forecast->unmatched++;
		}
	}
	return rc;
}

static uint64_t add_remainder(struct qd_buffer *cells, uint64_t count, const char *why)
{
	if (count > 0)
		qd_buffer_printf(cells, "%" PRIu64 "\t-\t%s\t\n", count, why);
	return count;
}

void qd_dlq_forecast_format(const struct qd_dlq_forecast *forecast, struct qd_buffer *out)
{
	struct qd_buffer cells = { 0 };
	uint64_t total = 0;

	qd_buffer_add_text(&cells, "COUNT\tLINE\tRULE\t\n");
	for (size_t i = 0; i < forecast->rules->count; i++) {
		const struct qd_rule *rule = &forecast->rules->rules[i];

		qd_buffer_printf(&cells, "%" PRIu64 "\t%zu\t", forecast->by_rule[i], rule->line);
		qd_escape(&cells, qd_buffer_bytes(&rule->text));
		qd_buffer_add_text(&cells, "\t\n");
		total += forecast->by_rule[i];
	}
	total += add_remainder(&cells, forecast->not_due, "not yet due");
	total += add_remainder(&cells, forecast->unmatched, "no rule matches");
	total += add_remainder(&cells, forecast->no_header, "not a dead letter");
	qd_buffer_printf(&cells, "%" PRIu64 "\t-\ttotal\t\n", total);
	if (cells.failed)
		out->failed = true;
	else
		qd_table_align(qd_buffer_bytes(&cells), QD_TABLE_RIGHT(0) | QD_TABLE_RIGHT(1), out);
	qd_buffer_free(&cells);
}
