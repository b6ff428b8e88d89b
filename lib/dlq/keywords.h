/* keywords.h - the keywords of a rules table, for rules.c alone. */
#ifndef QD_DLQ_KEYWORDS_H
#define QD_DLQ_KEYWORDS_H

#include "dlq/rules.h"

#define qd_rules_refuse(reader, ...) qd_fail((reader)->error, QD_RC_BAD_DATA, __VA_ARGS__)

struct qd_rules_reader {
	struct qd_rules *rules;
	struct qd_rule *rule; /* the one being read */
	const struct qd_rules_keyword *keyword;
	bool has_entry;
	size_t line;
	struct qd_buffer value;
	struct qd_error *error;
};

enum qd_rules_place {
	QD_PLACE_CONTROL,
	QD_PLACE_RULE,
	QD_PLACE_FWD,  /* only in a rule with ACTION(FWD) */
	QD_PLACE_EXEC, /* only in a rule with ACTION(EXEC) */
};

enum qd_rules_form {
	QD_FORM_WORD,
	QD_FORM_QUOTED, /* folding its case would spoil it */
	QD_FORM_WORDS,  /* blanks in it mean nothing */
};

struct qd_rules_keyword {
	const char *name;
	enum qd_rules_place place;
	enum qd_rules_form form;
	int (*read)(struct qd_rules_reader *reader, const char *value);
	const char *field;
	const char *constants; /* the prefixes of the names that may stand for its numbers */
};

/* NULL if there is none, and then the second says so. */
const struct qd_rules_keyword *qd_rules_find_keyword(const char *name);
int qd_rules_fail_keyword(struct qd_rules_reader *reader, const char *name);

bool qd_action_find(const char *name, enum qd_action *action);

#endif
