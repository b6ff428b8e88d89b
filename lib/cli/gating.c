/* gating.c - --dedupe, --in-order and the options that go with them. */
#include "cli/gating.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
	KEY_DEDUPE = QD_OPTION_LONG_ONLY,
	KEY_DEDUPE_FOR,
	KEY_IN_ORDER,
	KEY_PER,
	KEY_FIRST_NUMBER,
	KEY_GAP_TIMEOUT,
	KEY_SKIP_GAPS,
};

const struct qd_option qd_cli_gating_options[] = {
	{ KEY_DEDUPE, "dedupe", "EXPR", "drop an event whose id, EXPR, has been processed" },
	{ KEY_DEDUPE_FOR, "dedupe-for", "TIME", "remember each id for TIME (7d)" },
	{ KEY_IN_ORDER, "in-order", "EXPR", "hold an event until its number, EXPR, is the next" },
	{ KEY_PER, "per", "KEY", "each value of KEY has its own numbers" },
	{ KEY_FIRST_NUMBER, "first-number", "NUMBER", "numbers start at NUMBER (1)" },
	{ KEY_GAP_TIMEOUT, "gap-timeout", "TIME", "report an event that is held for TIME (5m)" },
	{ KEY_SKIP_GAPS, "skip-gaps", NULL, "and then go on without what is missing" },
	{ 0 },
};

static void compile(const char *option, const char *text, struct qd_selector **expression)
{
	struct qd_error error;

	if (*expression)
		qd_cli_usage("give it once, and join the parts with ||");
	if (qd_selector_compile_value(text, expression, &error) != 0) {
		qd_error_prefix(&error, "--%s: ", option);
		exit(qd_cli_report(&error));
	}
}

void qd_cli_handle_gating(void *context, int key, const char *value)
{
	struct qd_cli_selection *selection = context;
	struct qd_gate_rules *rules = &selection->rules;

	if (selection->gating_given == 0)
		*rules = (struct qd_gate_rules){ .accepted = rules->accepted,
			                         .memory_ms = QD_GATE_DEFAULT_MEMORY_MS,
			                         .first_number = 1,
			                         .gap_ms = QD_GATE_DEFAULT_GAP_MS };
	selection->gating_given |= 1U << (key - KEY_DEDUPE);
	switch (key) {
	case KEY_DEDUPE:
		compile("dedupe", value, &rules->id);
		break;
	case KEY_DEDUPE_FOR:
		rules->memory_ms = qd_cli_period_ms(value);
		break;
	case KEY_IN_ORDER:
		compile("in-order", value, &rules->number);
		break;
	case KEY_PER:
		compile("per", value, &rules->key);
		break;
	case KEY_FIRST_NUMBER:
		rules->first_number = (int64_t)qd_cli_count(value, 0, INT64_MAX);
		break;
	case KEY_GAP_TIMEOUT:
		rules->gap_ms = qd_cli_duration_ms(value);
		break;
	default:
		rules->skips_gaps = true;
	}
}

void qd_cli_gating_check(const struct qd_cli_selection *selection)
{
	for (const struct qd_option *option = qd_cli_gating_options; option->key != 0; option++) {
		bool is_of_order = option->key >= KEY_IN_ORDER;

		if ((selection->gating_given & 1U << (option->key - KEY_DEDUPE)) &&
		    !(is_of_order ? selection->rules.number : selection->rules.id))
			qd_cli_usage("--%s needs --%s", option->name,
			             is_of_order ? "in-order" : "dedupe");
	}
}

/* While anybody has messages in hand, what is held may only be waiting for those. */
static void note_held(uint64_t count, struct qd_queue *queue)
{
	struct qd_queue_status status;
	struct qd_error ignored;

	if (qd_inquire(queue, &status, &ignored) == 0 && status.ready >= count &&
	    status.uncommitted_gets == 0)
		qd_cli_note("%s keeps %" PRIu64
		            " early event%s; --gap-timeout 0 names what is missing",
		            qd_queue_name(queue), count, qd_plural(count));
}

int qd_cli_gating_report(const struct qd_gate_totals *totals, struct qd_queue *queue, bool verbose,
                         int status)
{
	if (status <= QD_EXIT_WARNING && totals->held > 0 && totals->gaps == 0 && totals->ran_dry)
		note_held(totals->held, queue);
	if (verbose && totals->duplicates > 0)
		qd_cli_note("%" PRIu64 " duplicate%s dropped", totals->duplicates,
		            qd_plural(totals->duplicates));
	if (verbose && totals->set_aside > 0)
		qd_cli_note("%" PRIu64 " message%s set aside", totals->set_aside,
		            qd_plural(totals->set_aside));
	return status == QD_EXIT_OK && totals->set_aside + totals->gaps > 0 ? QD_EXIT_WARNING
	                                                                    : status;
}
