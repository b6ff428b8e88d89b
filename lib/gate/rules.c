/* rules.c - find the id, the number and the key that the rules ask for, and tell of a gap. */
#include "gate/gate.h"

#include "format/duration.h"

#include <inttypes.h>
#include <stdio.h>

#define NOTE_BYTES 512
#define QUOTED_MAX ((size_t)80)
#define NUMBER_DIGITS_MAX 18

static int find_name(struct qd_selector *expression, const char *option,
                     const struct qd_message *message, struct qd_bytes *name,
                     struct qd_error *error)
{
	int rc = qd_selector_evaluate(expression, message, name, error);

	if (rc != 0 || (name->length > 0 && name->length < QD_KEY_MAX))
		return rc;
	return qd_fail(error, QD_RC_BAD_DATA, "%s finds no text or whole number in it", option);
}

int qd_gate_find_id(const struct qd_gate_rules *rules, const struct qd_message *message,
                    struct qd_bytes *id, struct qd_error *error)
{
	return find_name(rules->id, "--dedupe", message, id, error);
}

/* Any number of zeros may come first, as in a COBOL field. */
static bool parse_number(struct qd_bytes text, int64_t *number)
{
	const char *digits = text.data;
	size_t significant = 0;

	*number = 0;
	for (size_t i = 0; i < text.length; i++) {
		significant += *number > 0 || digits[i] != '0';
		if (digits[i] < '0' || digits[i] > '9' || significant > NUMBER_DIGITS_MAX)
			return false;
		*number = *number * 10 + (digits[i] - '0');
	}
	return text.length > 0;
}

int qd_gate_find_turn(const struct qd_gate_rules *rules, const struct qd_message *message,
                      int64_t *number, struct qd_buffer *key, struct qd_error *error)
{
	struct qd_bytes value;
	int rc = qd_selector_evaluate(rules->number, message, &value, error);

	if (rc != 0)
		return rc;
	if (!parse_number(value, number))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "--in-order finds no whole number of up to %d digits in it",
		               NUMBER_DIGITS_MAX);
	qd_buffer_clear(key);
	qd_buffer_add_byte(key, '=');
	if (rules->key) {
		rc = find_name(rules->key, "--per", message, &value, error);
		if (rc != 0)
			return rc;
		qd_buffer_add(key, value.data, value.length);
	}
	return key->failed ? qd_fail_memory(error) : 0;
}

void qd_gap_report(const struct qd_gap *gap, const char *place, const char *remark,
                   void (*note)(const char *text))
{
	int key_length = (int)QD_MIN(gap->key.length > 0 ? gap->key.length - 1 : 0, QUOTED_MAX);
	char waited[QD_DURATION_TEXT_BYTES];
	char text[NOTE_BYTES];

	(void)snprintf(text, sizeof(text),
	               "a gap on %s%s%.*s: number %" PRId64 " has waited %s for number %" PRId64
	               "; %s",
	               place, key_length > 0 ? " in " : "", key_length,
	               (const char *)gap->key.data + 1, gap->number,
	               qd_duration_format(QD_MAX(gap->waited_ms, 0), waited), gap->missing, remark);
	note(text);
}
