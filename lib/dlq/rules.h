/* rules.h - a dead-letter rules table, as qdeck-rules(5) defines it. */
#ifndef QD_DLQ_RULES_H
#define QD_DLQ_RULES_H

#include "base/buffer.h"
#include "format/fields.h"

#define QD_RULES_MAX 1000
#define QD_RULES_BYTES_MAX (16 * QD_MIB)
#define QD_PATTERN_MAX 96 /* characters in a text pattern */

enum qd_action {
	QD_ACTION_RETRY,
	QD_ACTION_FWD,
	QD_ACTION_DISCARD,
	QD_ACTION_EXEC,
	QD_ACTION_IGNORE,
	QD_ACTION_COUNT,
};

/* As a table spells it. */
const char *qd_action_name(enum qd_action action);

enum qd_pattern_kind {
	QD_PATTERN_TEXT,
	QD_PATTERN_NUMBER,
	QD_PATTERN_AGE,
};

struct qd_pattern {
	enum qd_pattern_kind kind;
	const struct qd_field *field;
	char text[QD_PATTERN_MAX + 1];
	int64_t lowest; /* the range of a number or an age, ends included */
	int64_t highest;
};

/* A name as written, or a field of the message that holds one. */
struct qd_rule_name {
	const struct qd_field *field;
	char text[QD_NAME_MAX + 1];
};

struct qd_rule {
	size_t line;
	struct qd_buffer text; /* on one line, in a regular spelling */
	uint16_t tag;          /* never 0; changes if this rule or an earlier one does */

	struct qd_buffer patterns; /* struct qd_pattern */
	struct qd_selector *where;

	enum qd_action action;
	struct qd_rule_name queue; /* where RETRY and FWD put */
	struct qd_rule_name qmgr;
	bool keeps_header;
	bool wants_user_authority; /* PUTAUT(CTX) */
	struct qd_buffer command;

	uint32_t attempts;
	double backoff;
};

struct qd_rules {
	char input_queue[QD_NAME_MAX + 1]; /* these two are empty unless written */
	char input_qmgr[QD_NAME_MAX + 1];
	int64_t retry_interval_ms;
	int64_t wait_ms; /* 0 unless written */

	struct qd_rule *rules;
	size_t count;
	bool tests_age;
	bool tests_redrives;
};

/* An error starts with "SOURCE: line 3: ".  Free the rules even after a failure. */
int qd_rules_parse(const char *source, struct qd_bytes text, struct qd_rules *rules,
                   struct qd_error *error);
void qd_rules_free(struct qd_rules *rules);

/* ---- Applying them (match.c) ---- */

/* Where a message stands in the table. */
struct qd_standing {
	const struct qd_rule *rule; /* NULL: no rule is left for it */
	uint32_t attempts;          /* made under that rule */
};

/* Picks up where the message's mark says that an earlier run left off. */
int qd_rules_resume(const struct qd_rules *rules, const struct qd_message *message, int64_t now_ms,
                    struct qd_standing *standing, struct qd_error *error);

/* Goes on to the next rule that matches. */
int qd_rules_advance(const struct qd_rules *rules, const struct qd_message *message, int64_t now_ms,
                     struct qd_standing *standing, struct qd_error *error);

/* What to leave on a message, so that it resumes there once its next attempt is due. */
struct qd_deferral qd_rules_deferral(const struct qd_rules *rules, struct qd_standing standing,
                                     int64_t now_ms);

static inline const char *qd_rule_name_for(const struct qd_rule_name *name,
                                           const struct qd_message *message)
{
	return name->field ? qd_field_place(name->field, message) : name->text;
}

static inline bool qd_rule_puts(const struct qd_rule *rule)
{
	return rule->action == QD_ACTION_RETRY || rule->action == QD_ACTION_FWD;
}

#endif
