/*
 * mqsc_manual.c - qdeck-mqsc(5) lists exactly the commands, types and attributes of the tables.
 *
 * Each row makes one ".It Sy" line in a subsection.  A failure prints the lines to add and to
 * remove; the text under an item, and the order of the items, are free.
 */
#include "check.h"

#include "mqsc/display.h"
#include "qmgr/attribute.h"

#define ITEM "\n.It Sy "

/* The page, found from this program's place under build/. */
static char *read_page(void)
{
	char path[PATH_MAX + sizeof("/man/qdeck-mqsc.5")];
	char *build = NULL;
	char *page = calloc(1, QD_MIB);

	CHECK(realpath("/proc/self/exe", path));
	for (char *at = path; (at = strstr(at, "/build/")); at++)
		build = at;
	CHECK(build);
	memcpy(build, "/man/qdeck-mqsc.5", sizeof("/man/qdeck-mqsc.5"));

	FILE *file = fopen(path, "re");

	CHECK(page && file && fread(page, 1, QD_MIB - 1, file) > 0);
	fclose(file);
	return page;
}

static int report_missing(const char *items, const char *text, const char *advice,
                          const char *title)
{
	int count = 0;

	for (const char *at = items; (at = strstr(at, ITEM)); at++) {
		size_t length = strcspn(at + 1, "\n");

		if (!memmem(text, strlen(text), at, length + 2)) {
			printf("# %s \"%s\": %.*s\n", advice, title, (int)length, at + 1);
			count++;
		}
	}
	return count;
}

/* Frees the items, and returns how many lines differ. */
static int compare_subsection(const char *title, struct qd_buffer *items)
{
	char *page = read_page();
	char heading[QD_KIB];

	snprintf(heading, sizeof(heading), "\n.Ss %s\n", title);
	qd_buffer_add_byte(items, '\n');

	char *start = strstr(page, heading);
	char *end = start ? strstr(start + 1, "\n.S") : NULL;
	const char *text = start ? start : "";

	if (end)
		end[1] = '\0';

	int count = report_missing(qd_buffer_text(items), text, "add to", title) +
	            report_missing(text, qd_buffer_text(items), "remove from", title);

	qd_buffer_free(items);
	free(page);
	return count;
}

static void describe_values(struct qd_buffer *out, const struct qd_attribute *row)
{
	static const char *const kinds[] = {
		[QD_KIND_DURATION] = "a duration", [QD_KIND_WORDS] = "a list of",
		[QD_KIND_NAME] = "a name",         [QD_KIND_NAMES] = "a list of names",
		[QD_KIND_TEXT] = "up to",          [QD_KIND_LIST] = "a list of up to",
	};
	const char *words = row->kind == QD_KIND_FLAG ? "" : row->words;
	bool first = row->kind == QD_KIND_WORD || row->kind == QD_KIND_WORDS;

	if (row->kind == QD_KIND_NUMBER && row->max == INT64_MAX)
		qd_buffer_printf(out, " from %" PRId64, row->min);
	else if (row->kind == QD_KIND_NUMBER)
		qd_buffer_printf(out, " %" PRId64 " to %" PRId64, row->min, row->max);
	else if (row->kind == QD_KIND_FLAG)
		qd_buffer_printf(out, " a flag, unset by NO%s", row->keyword);
	else if (kinds[row->kind])
		qd_buffer_printf(out, " %s", kinds[row->kind]);
	if (row->kind == QD_KIND_TEXT || row->kind == QD_KIND_LIST)
		qd_buffer_printf(out, " %" PRId64 " bytes", row->max);
	for (struct qd_bytes word; qd_mqsc_next_in_list(&words, ' ', &word); first = false)
		qd_buffer_printf(out, "%s %.*s",
		                 first            ? ""
		                 : *words != '\0' ? ","
		                                  : " or",
		                 (int)word.length, (const char *)word.data);
	if (row->kind == QD_KIND_FLAG)
		qd_buffer_printf(out, "; default %s%s", strcmp(row->initial, "NO") == 0 ? "NO" : "",
		                 row->keyword);
	else if (row->initial[0] != '\0')
		qd_buffer_printf(out, "; default %s", row->initial);
}

static void describe_attribute(struct qd_buffer *out, const struct qd_attribute *row)
{
	const struct qd_object_class *class;
	const char *joint = "; for";
	bool acts = false;

	qd_buffer_printf(out, ITEM "%s : No", row->keyword);
	if (row->traits & QD_TRAIT_READ_ONLY)
		qd_buffer_add_text(out, " read only");
	else
		describe_values(out, row);
	for (size_t i = 0; (class = qd_class_at(i)); i++) {
		if (qd_class_attribute(class, row->keyword) != row)
			continue;
		acts |= !(class->traits & QD_CLASS_NO_EFFECT);
		if (row->traits & QD_MEMBERS)
			qd_buffer_printf(out, "%s %s", joint, class->keyword);
		joint = ",";
	}
	if ((row->traits & QD_TRAIT_NO_EFFECT) || (!acts && !(row->traits & QD_TRAIT_READ_ONLY)))
		qd_buffer_add_text(out, "; no effect");
}

TEST(the_manual_lists_every_attribute)
{
	const struct qd_object_class *class;
	int differences = 0;

	for (size_t i = 0; (class = qd_class_at(i)); i++) {
		struct qd_buffer items = { 0 };
		char title[QD_KIB];

		if (i > 0 && qd_class_at(i - 1)->table == class->table)
			continue;
		for (size_t row = 0; row < class->table->count; row++)
			describe_attribute(&items, &class->table->rows[row]);
		snprintf(title, sizeof(title), "%s attributes",
		         class->table == &qd_common_attributes ? "Other" : class->family);
		differences += compare_subsection(title, &items);
	}
	CHECK_INT(differences, 0);
}

TEST(the_manual_lists_every_type)
{
	const struct qd_object_class *class;
	struct qd_buffer items = { 0 };

	for (size_t i = 0; (class = qd_class_at(i)); i++) {
		qd_buffer_printf(&items, ITEM "%s : No %s", class->keyword, class->noun);
		if (class->default_object)
			qd_buffer_printf(&items, "; like %s", class->default_object);
		if (class->traits & QD_CLASS_ANY_KEYWORD)
			qd_buffer_add_text(&items, "; any keyword");
		if (class->traits & QD_CLASS_NO_EFFECT)
			qd_buffer_add_text(&items, "; no effect");
	}
	CHECK_INT(compare_subsection("Types of object", &items), 0);
}

static void describe_verbs(struct qd_buffer *out, const struct qd_mqsc_subject *subject)
{
	const char *joint = "";
	const char *verb;

	for (size_t i = 0; (verb = qd_mqsc_verb_at(i)); i++) {
		const struct qd_mqsc_form *form = qd_mqsc_form_of(verb, subject);

		if (!form)
			continue;
		qd_buffer_printf(out, "%s %s", joint, verb);
		if (form->run == qd_mqsc_ignore || form->run == qd_mqsc_start_nothing)
			qd_buffer_add_text(out, " (no effect)");
		if (form->run == qd_mqsc_find_nothing)
			qd_buffer_add_text(out, " (finds nothing)");
		joint = ",";
	}
}

TEST(the_manual_lists_every_command_and_column)
{
	const struct qd_mqsc_subject *subject;
	struct qd_buffer commands = { 0 };
	struct qd_buffer views = { 0 };

	for (size_t i = 0; (subject = qd_mqsc_subject_at(i)); i++) {
		qd_buffer_printf(&commands, ITEM "%s%s%s : No", subject->keyword,
		                 subject->synonym ? " , " : "",
		                 subject->synonym ? subject->synonym : "");
		describe_verbs(&commands, subject);
		if (subject->view)
			qd_buffer_printf(&views, ITEM "%s : No", subject->keyword);
		for (size_t column = 0; subject->view && column < subject->view->column_count;
		     column++)
			qd_buffer_printf(&views, "%s %s", column > 0 ? "," : "",
			                 subject->view->columns[column].keyword);
	}
	CHECK_INT(compare_subsection("Subjects and their verbs", &commands) +
	                  compare_subsection("Status displays", &views),
	          0);
}

TEST(every_type_has_a_subject_and_a_sound_table)
{
	const struct qd_object_class *class;

	for (size_t i = 0; (class = qd_class_at(i)); i++) {
		CHECK(qd_mqsc_subject_of(class));
		for (const struct qd_attribute *row = NULL;
		     (row = qd_attribute_after(class, row));) {
			char value[QD_VALUE_MAX + 1];

			/* Only a table that is in order can be searched. */
			if (qd_class_attribute(class, row->keyword) != row)
				FAIL("%s is out of order in %s", row->keyword, class->keyword);
			CHECK(row->words[sizeof(row->words) - 1] == '\0');
			CHECK_OK(qd_attribute_parse(row, row->initial, value, &error));
			CHECK_TEXT(value, row->initial);
		}
	}
}
