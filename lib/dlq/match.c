/*
 * match.c - find a message's rule, and keep its place in the table from one run to the next.
 *
 * M1  A message's mark is its rule's tag and the attempts made under it.  A mark that names no rule
 *     of this table starts the message afresh.
 * M2  The rules before the marked one are used up, unless the message has aged into one since.
 * M3  A marked IGNORE holds nothing back.  It only tells that the decision has been audited.
 */
#include "dlq/rules.h"

#include "base/name.h"
#include "base/os.h"
#include "format/selector.h"

#define ATTEMPT_BITS 16
#define ATTEMPTS_MAX (((uint32_t)1 << ATTEMPT_BITS) - 1)
#define BACKOFF_MAX_MS (QD_MS_PER_SECOND * 24 * 60 * 60)

static bool text_matches(const struct qd_pattern *pattern, const struct qd_message *message)
{
	struct qd_bytes field = qd_field_bytes(pattern->field, message);
	size_t length = QD_MIN(field.length, (size_t)QD_NAME_MAX);
	char text[QD_NAME_MAX + 1];

	memcpy(text, field.data, length);
	while (length > 0 && text[length - 1] == ' ')
		length--;
	text[length] = '\0';
	return qd_name_matches(pattern->text, text);
}

/* A dead letter that was loaded without a time has been one since it was put. */
static int64_t age_ms(const struct qd_message *message, int64_t now_ms)
{
	int64_t since_ms = message->descriptor->dead_letter.time_ms;

	if (since_ms <= 0)
		since_ms = message->commit_time_ns / QD_NS_PER_MS;
	return QD_MAX(now_ms - since_ms, 0);
}

static bool pattern_matches(const struct qd_pattern *pattern, const struct qd_message *message,
                            int64_t now_ms)
{
	int64_t number;

	if (pattern->kind == QD_PATTERN_TEXT)
		return text_matches(pattern, message);
	number = pattern->kind == QD_PATTERN_AGE ? age_ms(message, now_ms)
	                                         : qd_field_number(pattern->field, message);
	return number >= pattern->lowest && number <= pattern->highest;
}

static bool patterns_match(const struct qd_rule *rule, const struct qd_message *message,
                           int64_t now_ms)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(&rule->patterns, struct qd_pattern); i++)
		if (!pattern_matches(&QD_ITEMS(&rule->patterns, struct qd_pattern)[i], message,
		                     now_ms))
			return false;
	return true;
}

/* Finds the first rule that matches, from rule on. */
static int find(const struct qd_rules *rules, const struct qd_rule *rule,
                const struct qd_message *message, int64_t now_ms, struct qd_standing *standing,
                struct qd_error *error)
{
	*standing = (struct qd_standing){ 0 };
	for (; rule < rules->rules + rules->count; rule++) {
		bool matches = patterns_match(rule, message, now_ms);
		int rc = matches && rule->where
		                 ? qd_selector_match(rule->where, message, &matches, error)
		                 : 0;

		if (rc != 0)
			return rc;
		if (matches) {
			standing->rule = rule;
			break;
		}
	}
	return 0;
}

int qd_rules_advance(const struct qd_rules *rules, const struct qd_message *message, int64_t now_ms,
                     struct qd_standing *standing, struct qd_error *error)
{
	return find(rules, standing->rule + 1, message, now_ms, standing, error);
}

/* RETRYINT after the first attempt, and BACKOFF times as long after each further one. */
static int64_t delay_ms(const struct qd_rules *rules, struct qd_standing standing)
{
	int64_t longest_ms = QD_MAX(rules->retry_interval_ms, BACKOFF_MAX_MS);
	double delay = (double)rules->retry_interval_ms;
	double factor = standing.rule->backoff;

	if (standing.attempts == 0 || rules->retry_interval_ms == 0)
		return 0;
	for (uint32_t exponent = standing.attempts - 1; exponent > 0; exponent /= 2) {
		if (exponent % 2 == 1)
			delay *= factor;
		factor *= factor;
	}
	return delay < (double)longest_ms ? (int64_t)delay : longest_ms;
}

struct qd_deferral qd_rules_deferral(const struct qd_rules *rules, struct qd_standing standing,
                                     int64_t now_ms)
{
	struct qd_deferral deferral = { 0 };

	if (!standing.rule)
		return deferral;
	standing.attempts = QD_MIN(standing.attempts, ATTEMPTS_MAX);
	deferral.mark = (uint32_t)standing.rule->tag << ATTEMPT_BITS | standing.attempts;
	if (standing.rule->action != QD_ACTION_IGNORE)
		deferral.not_before_ms = now_ms + delay_ms(rules, standing);
	return deferral;
}

/* M1 and M3 */
static struct qd_standing read_mark(const struct qd_rules *rules, uint32_t mark)
{
	for (size_t i = 0; mark != 0 && i < rules->count; i++) {
		const struct qd_rule *rule = &rules->rules[i];

		if (rule->tag == mark >> ATTEMPT_BITS && rule->action != QD_ACTION_IGNORE)
			return (struct qd_standing){ rule, mark & ATTEMPTS_MAX };
	}
	return (struct qd_standing){ 0 };
}

int qd_rules_resume(const struct qd_rules *rules, const struct qd_message *message, int64_t now_ms,
                    struct qd_standing *standing, struct qd_error *error)
{
	struct qd_standing marked = read_mark(rules, message->mark);
	int rc = find(rules, rules->rules, message, now_ms, standing, error);
	int64_t marked_ms;

	if (!marked.rule)
		return rc;
	marked_ms = message->not_before_ms - delay_ms(rules, marked);
	while (rc == 0 && standing->rule && standing->rule < marked.rule &&
	       patterns_match(standing->rule, message, marked_ms)) /* M2 */
		rc = qd_rules_advance(rules, message, now_ms, standing, error);
	if (standing->rule == marked.rule)
		*standing = marked;
	return rc;
}
