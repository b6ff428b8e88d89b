/* where.c - the conditions of DISPLAY: check one against its attribute, and test a value. */
#include "mqsc/display.h"

#include "format/duration.h"
#include "format/number.h"

#include <strings.h>

#define BIT(test) (1U << QD_MQSC_##test)
#define EQUALITY (BIT(EQ) | BIT(NE))
#define ORDER (EQUALITY | BIT(LT) | BIT(GT) | BIT(LE) | BIT(GE))
#define LIKENESS (BIT(LK) | BIT(NL))
#define MEMBERSHIP (BIT(CT) | BIT(EX) | BIT(CTG) | BIT(EXG))

static const char operators[][4] = { "LT", "GT", "LE", "GE", "EQ",  "NE",
	                             "LK", "NL", "CT", "EX", "CTG", "EXG" };

static unsigned operators_for(const struct qd_attribute *attribute)
{
	if (attribute->traits & QD_TRAIT_UNLISTED)
		return ORDER | LIKENESS | MEMBERSHIP;
	if (qd_mqsc_separator(attribute) != '\0')
		return MEMBERSHIP;
	if (attribute->kind == QD_KIND_WORD || attribute->kind == QD_KIND_FLAG)
		return EQUALITY;
	if (attribute->kind == QD_KIND_NUMBER || attribute->kind == QD_KIND_DURATION)
		return ORDER;
	return ORDER | LIKENESS;
}

static int read_operator(const struct qd_attribute *attribute, const char *text,
                         struct qd_mqsc_condition *condition, struct qd_error *error)
{
	unsigned allowed = operators_for(attribute);
	const char *joint = "; give ";

	if (!text)
		text = allowed & BIT(CTG) ? "CTG" : allowed & BIT(LK) ? "LK" : "EQ";
	for (unsigned i = 0; i < QD_COUNT_OF(operators); i++) {
		condition->test = (enum qd_mqsc_operator)i;
		if ((allowed & 1U << i) && strcmp(text, operators[i]) == 0)
			return 0;
	}
	qd_error_set(error, QD_RC_BAD_DATA, "%s cannot be tested with %.16s", condition->keyword,
	             text);
	for (unsigned i = 0; i < QD_COUNT_OF(operators); i++) {
		if (allowed & 1U << i) {
			qd_error_append(error, "%s%s", joint, operators[i]);
			joint = ", ";
		}
	}
	return QD_RC_BAD_DATA;
}

static bool has_fixed_words(const struct qd_attribute *attribute)
{
	return attribute->words[0] != '\0';
}

/* A misspelt word would match nothing, or with NE everything, and never say why. */
static int check_value(const struct qd_attribute *attribute, const char *text,
                       struct qd_error *error)
{
	char spelled[QD_VALUE_MAX + 1];
	int64_t number;

	if (attribute->kind == QD_KIND_NUMBER && qd_integer_parse(text, &number))
		return 0;
	if (attribute->kind != QD_KIND_NUMBER && !has_fixed_words(attribute))
		return 0;
	if (attribute->kind == QD_KIND_WORDS && strchr(text, '*'))
		return 0;
	return qd_attribute_parse(attribute, text, spelled, error);
}

int qd_mqsc_add_condition(struct qd_mqsc_display *display, const struct qd_attribute *attribute,
                          const char *keyword, const char *test, const char *value,
                          struct qd_error *error)
{
	struct qd_mqsc_condition condition = { .keyword = keyword, .value = qd_bytes_of(value) };
	int rc = read_operator(attribute, test, &condition, error);

	if (rc != 0)
		return rc;
	rc = check_value(attribute, value, error);
	/* TYPE(ALL) and its like ask for no choice at all. */
	if (rc != 0)
		return !test && strcmp(value, "ALL") == 0 ? 0 : rc;
	if (display->condition_count == QD_MQSC_CONDITIONS_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "a display takes at most %d conditions",
		               QD_MQSC_CONDITIONS_MAX);
	while (condition.value.length > 0 && value[condition.value.length - 1] == ' ')
		condition.value.length--;
	display->conditions[display->condition_count++] = condition;
	return 0;
}

bool qd_mqsc_is_like(struct qd_bytes text, struct qd_bytes generic)
{
	if (generic.length > 0 && ((const char *)generic.data)[generic.length - 1] == '*') {
		generic.length--;
		text.length = QD_MIN(text.length, generic.length);
	}
	return qd_bytes_equal(text, generic);
}

static bool read_quantity(const struct qd_attribute *attribute, const char *text, int64_t *quantity)
{
	struct qd_error unused;

	if (attribute->kind == QD_KIND_DURATION)
		return qd_duration_parse(text, quantity, &unused) == 0;
	return (attribute->kind == QD_KIND_NUMBER || (attribute->traits & QD_TRAIT_UNLISTED)) &&
	       qd_integer_parse(text, quantity);
}

/* Below, at or above zero.  A word such as NOLIMIT has no place among numbers. */
static int compare(const struct qd_value *value, struct qd_bytes wanted, bool *ordered)
{
	const struct qd_attribute *attribute = value->attribute;
	int64_t left;
	int64_t right;

	*ordered = true;
	if (read_quantity(attribute, value->text, &left) &&
	    read_quantity(attribute, wanted.data, &right))
		return (left > right) - (left < right);
	*ordered = attribute->kind != QD_KIND_NUMBER && attribute->kind != QD_KIND_DURATION;

	int order = (has_fixed_words(attribute) ? strncasecmp : strncmp)(value->text, wanted.data,
	                                                                 wanted.length);

	return order != 0 ? order : value->text[wanted.length] != '\0';
}

static bool contains(const struct qd_value *value, struct qd_bytes wanted, bool generic)
{
	const char *list = value->text;
	struct qd_bytes item;

	while (qd_mqsc_next_in_list(&list, qd_mqsc_separator(value->attribute), &item))
		if (generic ? qd_mqsc_is_like(item, wanted) : qd_bytes_equal(item, wanted))
			return true;
	return false;
}

bool qd_mqsc_holds(const struct qd_mqsc_condition *condition, const struct qd_value *value)
{
	enum qd_mqsc_operator test = condition->test;
	bool ordered;
	int order = compare(value, condition->value, &ordered);

	switch (test) {
	case QD_MQSC_LT:
		return ordered && order < 0;
	case QD_MQSC_GT:
		return ordered && order > 0;
	case QD_MQSC_LE:
		return ordered && order <= 0;
	case QD_MQSC_GE:
		return ordered && order >= 0;
	case QD_MQSC_EQ:
	case QD_MQSC_NE:
		return (order == 0) == (test == QD_MQSC_EQ);
	case QD_MQSC_LK:
	case QD_MQSC_NL:
		return qd_mqsc_is_like(qd_bytes_of(value->text), condition->value) ==
		       (test == QD_MQSC_LK);
	case QD_MQSC_CT:
	case QD_MQSC_EX:
		return contains(value, condition->value, false) == (test == QD_MQSC_CT);
	default:
		return contains(value, condition->value, true) == (test == QD_MQSC_CTG);
	}
}
