/* job.c - a job's memory and findings, the order of its reading, and questions about it. */
#include "job/jcl.h"

#include "base/spelling.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define KEPT_BYTES_MAX (256 * QD_MIB)
#define KEPT_OVERHEAD_BYTES 32 /* so that many small texts reach the limit too */
#define FINDINGS_MAX 1000

/* ---- Memory ---- */

void *qd_jcl_add(struct qd_job *job, struct qd_buffer *array, const void *item, size_t bytes)
{
	void *added = qd_buffer_extend(array, bytes);

	if (added)
		return memcpy(added, item, bytes);
	job->failure = QD_RC_STORAGE_NOT_AVAILABLE;
	return NULL;
}

static char *copy_of(struct qd_job *job, struct qd_bytes text)
{
	char *copy = malloc(text.length + 1);

	if (!copy || !qd_jcl_add(job, &job->kept, (const void *)&copy, sizeof(copy))) {
		job->failure = QD_RC_STORAGE_NOT_AVAILABLE;
		free(copy);
		return NULL;
	}
	if (text.length > 0)
		memcpy(copy, text.data, text.length);
	copy[text.length] = '\0';
	job->kept_bytes += text.length + KEPT_OVERHEAD_BYTES;
	return copy;
}

const char *qd_jcl_keep(struct qd_job *job, struct qd_bytes text)
{
	const char *copy = copy_of(job, text);

	if (job->kept_bytes > KEPT_BYTES_MAX)
		qd_jcl_give_up(job, (struct qd_job_place){ job->file, 0 },
		               "with its procedures and symbols the job takes more than %zu MiB",
		               KEPT_BYTES_MAX / QD_MIB);
	return copy ? copy : "";
}

const char *qd_jcl_keep_upper(struct qd_job *job, struct qd_bytes text)
{
	char *copy = copy_of(job, text);

	for (size_t i = 0; copy && i < text.length; i++)
		copy[i] = (char)toupper((unsigned char)copy[i]);
	return copy ? copy : "";
}

const char *qd_jcl_keep_buffer(struct qd_job *job, struct qd_buffer *text)
{
	const char *copy = qd_jcl_keep(job, qd_buffer_bytes(text));

	if (text->failed)
		job->failure = QD_RC_STORAGE_NOT_AVAILABLE;
	qd_buffer_free(text);
	return copy;
}

const char *qd_jcl_printf(struct qd_job *job, const char *format, ...)
{
	va_list arguments;
	const char *copy;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		job->failure = QD_RC_STORAGE_NOT_AVAILABLE;
		return "";
	}
	copy = qd_jcl_keep(job, qd_bytes_of(text));
	free(text);
	return copy;
}

/* ---- Findings ---- */

/* A procedure that is called twice has its mistakes only once. */
static bool is_known(const struct qd_job *job, struct qd_job_place place, const char *text)
{
	QD_EACH (const struct qd_job_finding, known, &job->findings)
		if (known->place.line == place.line && known->place.file == place.file &&
		    strcmp(known->text, text) == 0)
			return true;
	return false;
}

static void add_finding(struct qd_job *job, struct qd_job_finding finding, const char *format,
                        va_list arguments)
{
	struct qd_error line;

	if (job->failure != 0 ||
	    (!finding.is_error && job->findings.length >= FINDINGS_MAX * sizeof(finding)))
		return;
	(void)vsnprintf(line.text, sizeof(line.text), format, arguments);
	if (is_known(job, finding.place, line.text))
		return;
	job->error_count += finding.is_error;
	if (job->error_count > FINDINGS_MAX) {
		(void)snprintf(line.text, sizeof(line.text), "there are more than %d errors",
		               FINDINGS_MAX);
		job->failure = QD_RC_BAD_DATA;
	}
	finding.text = copy_of(job, qd_bytes_of(line.text));
	if (finding.text)
		qd_jcl_add(job, &job->findings, &finding, sizeof(finding));
}

void qd_jcl_error(struct qd_job *job, struct qd_job_place place, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_finding(job, (struct qd_job_finding){ place, .is_error = true }, format, arguments);
	va_end(arguments);
}

void qd_jcl_warn(struct qd_job *job, struct qd_job_place place, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_finding(job, (struct qd_job_finding){ place, .is_error = false }, format, arguments);
	va_end(arguments);
}

void qd_jcl_give_up(struct qd_job *job, struct qd_job_place place, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_finding(job, (struct qd_job_finding){ place, .is_error = true }, format, arguments);
	va_end(arguments);
	if (job->failure == 0)
		job->failure = QD_RC_BAD_DATA;
}

void qd_jcl_note_idle(struct qd_job *job, const char *name)
{
	if (qd_jcl_is_among(name, qd_buffer_text(&job->idle)) || job->idle.length > QD_KIB)
		return;
	qd_buffer_printf(&job->idle, "%s%s", job->idle.length > 0 ? ", " : "", name);
}

static bool comes_after(const struct qd_job *job, struct qd_job_place a, struct qd_job_place b)
{
	if (a.file == b.file)
		return a.line > b.line;
	return b.file == job->file || (a.file != job->file && strcmp(a.file, b.file) > 0);
}

/* By insertion, which keeps the findings of one line in the order that they were made. */
void qd_jcl_sort_findings(struct qd_job *job)
{
	struct qd_job_finding *findings = QD_ITEMS(&job->findings, struct qd_job_finding);

	for (size_t i = 1; i < QD_ITEM_COUNT(&job->findings, struct qd_job_finding); i++) {
		struct qd_job_finding moving = findings[i];
		size_t at = i;

		for (; at > 0 && comes_after(job, findings[at - 1].place, moving.place); at--)
			findings[at] = findings[at - 1];
		findings[at] = moving;
	}
}

/* ---- Reading ---- */

static void free_reader(struct qd_jcl *jcl)
{
	QD_EACH (struct qd_jcl_member, member, &jcl->members)
		qd_buffer_free(&member->statements);
	QD_EACH (struct qd_jcl_step_draft, draft, &jcl->drafts)
		qd_jcl_free_draft(draft);
	qd_jcl_free_draft(&jcl->joblib);
	qd_buffer_free(&jcl->libraries);
	qd_buffer_free(&jcl->members);
	qd_buffer_free(&jcl->exports);
	qd_buffer_free(&jcl->top.symbols);
	qd_buffer_free(&jcl->job_operands);
	qd_buffer_free(&jcl->drafts);
}

int qd_job_read(const struct qd_job_request *request, struct qd_job *job, struct qd_error *error)
{
	struct qd_jcl jcl = { job, request, .top.prefix = "", .frame = &jcl.top };
	struct qd_buffer statements = { 0 };
	int rc = qd_jcl_load_job(&jcl, &statements, error);

	if (rc == 0) {
		qd_jcl_define_first_symbols(&jcl);
		qd_jcl_expand(&jcl, &statements);
		qd_jcl_interpret(&jcl);
		qd_jcl_sort_findings(job);
	}
	qd_buffer_free(&statements);
	free_reader(&jcl);
	if (rc == 0 && (job->failure == QD_RC_STORAGE_NOT_AVAILABLE || job->sources.failed))
		return qd_fail_memory(error);
	return rc;
}

void qd_job_free(struct qd_job *job)
{
	QD_EACH (struct qd_job_step, step, &job->steps)
		qd_buffer_free(&step->dds);
	QD_EACH (struct qd_job_choice, choice, &job->choices)
		qd_buffer_free(&choice->terms);
	QD_EACH (char *, text, &job->kept)
		free(*text);
	qd_buffer_free(&job->steps);
	qd_buffer_free(&job->choices);
	qd_buffer_free(&job->findings);
	qd_buffer_free(&job->idle);
	qd_buffer_free(&job->sources);
	qd_buffer_free(&job->kept);
	*job = (struct qd_job){ 0 };
}

/* ---- Questions ---- */

int qd_job_find_step(const struct qd_job *job, const char *name, size_t *index,
                     struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(name);

	for (*index = 0; *index < qd_job_step_count(job); ++*index) {
		const char *candidate = qd_job_step_at(job, *index)->name;

		if (qd_jcl_is_within(candidate, name))
			return 0;
		qd_spelling_offer(&spelling, candidate);
	}
	*index = 0;
	qd_error_set(error, QD_RC_USAGE, "%s has no step %.100s", job->name, name);
	if (!qd_spelling_suggest(&spelling, error))
		qd_error_append(error, "; --check -v lists them");
	return QD_RC_USAGE;
}

const struct qd_dd *qd_job_find_dd(const struct qd_job_step *step, const char *name)
{
	QD_EACH (const struct qd_dd, dd, &step->dds)
		if (qd_jcl_is(dd->name, name))
			return dd;
	return NULL;
}

const struct qd_dd *qd_job_standard_dd(const struct qd_job_step *step, int stream)
{
	static const char *const names[][4] = {
		{ "STDIN", "SYSIN" },
		{ "STDOUT", "SYSPRINT", "SYSOUT" },
		{ "STDERR" },
	};
	const struct qd_dd *dd = NULL;

	for (const char *const *name = names[stream]; *name && !dd; name++)
		dd = qd_job_find_dd(step, *name);
	return dd;
}

bool qd_job_gets_messages(const struct qd_job_step *step)
{
	QD_EACH (const struct qd_dd, dd, &step->dds)
		if (dd->kind == QD_DD_QUEUE && dd->use == QD_DD_INPUT)
			return true;
	return false;
}

bool qd_job_is_unit_of_work(const struct qd_job_step *step)
{
	QD_EACH (const struct qd_dd, dd, &step->dds)
		if (qd_dd_is_messages(dd))
			return true;
	return step->builtin == QD_BUILTIN_CSQUTIL;
}
