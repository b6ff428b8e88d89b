/* rules.c - read a rules table, and refuse the whole of it for one mistake. */
#include "dlq/keywords.h"

#include "base/os.h"
#include "format/mqsc_lexer.h"
#include "format/selector.h"

#define DEFAULT_RETRY_INTERVAL_MS (60 * QD_MS_PER_SECOND)
#define FNV_BASIS 2166136261U
#define FNV_PRIME 16777619U

/* ---- Entries ---- */

static void add_to_text(struct qd_rules_reader *reader, const struct qd_mqsc_item *item)
{
	struct qd_buffer *text = &reader->rule->text;

	qd_buffer_printf(text, "%s%s(", text->length > 0 ? " " : "", item->keyword);
	if (item->words->quoted)
		qd_mqsc_quote(text, qd_bytes_of(item->words->text));
	else
		qd_buffer_add_text(text, qd_buffer_text(&reader->value));
	qd_buffer_add_byte(text, ')');
}

/* Leaves the value in reader->value.  Trailing blanks count nowhere. */
static int take_value(struct qd_rules_reader *reader, const struct qd_mqsc_item *item)
{
	struct qd_buffer *value = &reader->value;
	enum qd_rules_form form = reader->keyword->form;

	if (!item->words)
		return qd_rules_refuse(reader, "it needs a value in parentheses");
	if (form == QD_FORM_QUOTED && (item->word_count > 1 || !item->words->quoted))
		return qd_rules_refuse(
			reader, "its value goes between apostrophes, with any inside it doubled");
	if (item->word_count > 1 && form != QD_FORM_WORDS)
		return qd_rules_refuse(reader, "it takes one value");
	if (item->words->text[0] == '\0')
		return qd_rules_refuse(reader, "a value needs a character; a blank one is ' '");
	qd_buffer_clear(value);
	for (size_t i = 0; i < item->word_count; i++)
		qd_buffer_add_text(value, item->words[i].text);
	while (value->length > 0 && value->data[value->length - 1] == ' ')
		value->length--;
	if (reader->rule)
		add_to_text(reader, item);
	(void)qd_buffer_text(value);
	return value->failed ? qd_fail_memory(reader->error) : 0;
}

static int read_item(struct qd_rules_reader *reader, const struct qd_mqsc_item *item)
{
	enum qd_action action;
	int rc;

	reader->line = item->line;
	reader->keyword = qd_rules_find_keyword(item->keyword);
	if (!item->words && qd_action_find(item->keyword, &action))
		return qd_rules_refuse(reader, "write ACTION(%s) for %s", item->keyword,
		                       item->keyword);
	if (!reader->keyword)
		return qd_rules_fail_keyword(reader, item->keyword);
	if (reader->keyword->place == QD_PLACE_CONTROL && reader->rule)
		return qd_rules_refuse(
			reader,
			"%s belongs in the control entry, which comes first and is one line; "
			"end a line with + to continue it",
			item->keyword);
	if (reader->keyword->place != QD_PLACE_CONTROL && !reader->rule)
		return qd_rules_refuse(reader,
		                       "%s belongs in a rule, on a line after the control entry",
		                       item->keyword);
	rc = take_value(reader, item);
	if (rc == 0)
		rc = reader->keyword->read(reader, qd_buffer_text(&reader->value));
	if (rc != 0)
		qd_error_prefix(reader->error, "%s: ", item->keyword);
	return rc;
}

static int check_rule(struct qd_rules_reader *reader, const struct qd_mqsc_command *entry)
{
	const struct qd_rule *rule = reader->rule;

	reader->line = entry->line;
	if (rule->action == QD_ACTION_COUNT)
		return qd_rules_refuse(reader,
		                       "a rule needs an ACTION; end a line with + to continue it");
	if (rule->action == QD_ACTION_FWD && !rule->queue.field && rule->queue.text[0] == '\0')
		return qd_rules_refuse(reader, "ACTION(FWD) needs FWDQ");
	if (rule->action == QD_ACTION_EXEC && rule->command.length == 0)
		return qd_rules_refuse(reader, "ACTION(EXEC) needs COMMAND");
	for (const struct qd_mqsc_item *item = entry->items;
	     item < entry->items + entry->item_count; item++) {
		enum qd_rules_place place = qd_rules_find_keyword(item->keyword)->place;
		enum qd_action needed = place == QD_PLACE_FWD ? QD_ACTION_FWD : QD_ACTION_EXEC;

		reader->line = item->line;
		if (place != QD_PLACE_RULE && rule->action != needed)
			return qd_rules_refuse(reader, "%s goes only with ACTION(%s)",
			                       item->keyword, qd_action_name(needed));
	}
	return rule->text.failed ? qd_fail_memory(reader->error) : 0;
}

static int read_entry(struct qd_rules_reader *reader, const struct qd_mqsc_command *entry)
{
	const struct qd_rules_keyword *first = qd_rules_find_keyword(entry->items->keyword);
	struct qd_rules *rules = reader->rules;
	int rc = 0;

	if (reader->has_entry || !first || first->place != QD_PLACE_CONTROL) {
		if (rules->count == QD_RULES_MAX)
			return qd_rules_refuse(reader, "a table has at most %d rules",
			                       QD_RULES_MAX);
		reader->rule = &rules->rules[rules->count++];
		*reader->rule = (struct qd_rule){ .line = entry->line,
			                          .action = QD_ACTION_COUNT,
			                          .keeps_header = true,
			                          .attempts = 1,
			                          .backoff = 1 };
	}
	reader->has_entry = true;
	for (size_t i = 0; rc == 0 && i < entry->item_count; i++)
		rc = read_item(reader, &entry->items[i]);
	return rc != 0 || !reader->rule ? rc : check_rule(reader, entry);
}

/* ---- The table ---- */

static bool is_tag_taken(const struct qd_rules *rules, uint16_t tag)
{
	for (size_t i = 0; i < rules->count; i++)
		if (rules->rules[i].tag == tag)
			return true;
	return tag == 0;
}

static void complete(struct qd_rules *rules)
{
	uint32_t hash = (FNV_BASIS ^ (uint32_t)rules->retry_interval_ms) * FNV_PRIME;

	for (struct qd_rule *rule = rules->rules; rule < rules->rules + rules->count; rule++) {
		uint16_t tag;

		for (size_t i = 0; i < rule->text.length; i++)
			hash = (hash ^ rule->text.data[i]) * FNV_PRIME;
		for (tag = (uint16_t)(hash ^ hash >> 16); is_tag_taken(rules, tag);)
			tag++;
		rule->tag = tag;
		if (rule->action == QD_ACTION_RETRY) {
			rule->queue.field = qd_field_find("dest");
			rule->qmgr.field = qd_field_find("dest_qmgr");
			rule->keeps_header = false;
		}
	}
}

static int read_entries(struct qd_rules_reader *reader, struct qd_bytes text)
{
	struct qd_mqsc_lexer lexer = { 0 };
	struct qd_mqsc_command entry;
	int rc = 0;

	qd_mqsc_feed(&lexer, text);
	qd_mqsc_feed_end(&lexer);
	while (rc == 0 && qd_mqsc_next(&lexer, &entry)) {
		reader->line = entry.line;
		rc = entry.fault.reason;
		if (rc != 0)
			*reader->error = entry.fault;
		else if (entry.item_count > 0)
			rc = read_entry(reader, &entry);
	}
	qd_mqsc_lexer_free(&lexer);
	return rc;
}

int qd_rules_parse(const char *source, struct qd_bytes text, struct qd_rules *rules,
                   struct qd_error *error)
{
	struct qd_rules_reader reader = { .rules = rules, .error = error };
	int rc;

	*rules = (struct qd_rules){ .retry_interval_ms = DEFAULT_RETRY_INTERVAL_MS };
	if (text.length > QD_RULES_BYTES_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "%s: a rules table has at most %zu MiB",
		               source, QD_RULES_BYTES_MAX / QD_MIB);
	rules->rules = qd_os_allocate(QD_RULES_MAX * sizeof(*rules->rules));
	if (!rules->rules)
		return qd_fail_memory(error);
	rc = read_entries(&reader, text);
	qd_buffer_free(&reader.value);
	if (rc != 0) {
		qd_error_prefix(error, "%s: line %zu: ", source, reader.line);
		return rc;
	}
	if (rules->count == 0)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%s has no rule; one is, for example, ACTION(RETRY)", source);
	complete(rules);
	return 0;
}

void qd_rules_free(struct qd_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		qd_buffer_free(&rules->rules[i].text);
		qd_buffer_free(&rules->rules[i].patterns);
		qd_buffer_free(&rules->rules[i].command);
		qd_selector_free(rules->rules[i].where);
	}
	qd_os_free(rules->rules);
	*rules = (struct qd_rules){ 0 };
}
