/* dd.c - interpret the operands of a DD statement. */
#include "job/jcl.h"

#include "base/name.h"
#include "format/number.h"
#include "format/topic.h"

#define GENERATIONS_MAX 255
#define DCB_ITEMS_MAX 64
#define OPTIONS_MAX 16

#define DD_KEYWORDS                                                                                \
	"DCB DDNAME DISP DLM DSN DSNAME FORMAT LIMIT LRECL PATH PATHDISP PATHOPTS QUEUE RECFM "    \
	"SYMBOLS SYSOUT TOPIC"
#define IDLE_DD_KEYWORDS                                                                            \
	"ACCODE AMP AVGREC BLKSIZE BLKSZLIM BUFNO BURST CCSID CHARS CHKPT COPIES DATACLAS DEST "    \
	"DSID DSKEYLBL DSNTYPE DSORG EATTR EXPDT FCB FILEDATA FLASH FREE FREEVOL GDGORDER HOLD "    \
	"KEYLEN KEYOFF LABEL LGSTREAM LIKE MAXGENS MGMTCLAS MODIFY OUTLIM OUTPUT PATHMODE PROTECT " \
	"RECORG REFDD RETPD RLS ROACCESS SECMODEL SEGMENT SPACE SPIN STORCLAS SYMLIST TERM UCS "    \
	"UNIT VOL VOLUME"

#define INPUT_NAMES "SYSIN STDIN SYSUT1 STDPARM STDENV CSQUCMD CSQUINP"
#define OUTPUT_NAMES "SYSPRINT SYSOUT STDOUT STDERR SYSUT2 CSQUOUT"
#define LIBRARY_NAMES "STEPLIB JOBLIB"
#define DUMP_NAMES "SYSUDUMP SYSABEND SYSMDUMP CEEDUMP"

struct reading {
	struct qd_jcl *jcl;
	struct qd_job *job;
	const struct qd_jcl_step_draft *step;
	const struct qd_buffer *operands;
	struct qd_dd dd;
};

static const struct qd_jcl_operand *find(const struct reading *reading, const char *name)
{
	return qd_jcl_find_operand(reading->operands, name);
}

/* ---- DSN ---- */

static void make_temporary(struct reading *reading, const char *name)
{
	reading->dd.kind = QD_DD_TEMPORARY;
	reading->dd.target = qd_jcl_keep_upper(reading->job, qd_bytes_of(name));
}

/* *.DD or *.STEP.DD */
static void refer_back(struct reading *reading, const struct qd_jcl_operand *operand,
                       const char *reference)
{
	struct qd_job *job = reading->job;
	struct qd_job_span steps = { .first = qd_job_step_count(job) - 1 };
	const char *dot = strrchr(reference, '.');
	struct qd_dd *dd = &reading->dd;
	const struct qd_dd *earlier;

	if (dot && !qd_jcl_find_steps(reading->jcl, operand->place, reading->step->scope,
	                              qd_jcl_printf(job, "%.*s", (int)(dot - reference), reference),
	                              &steps))
		return;
	earlier = qd_job_find_dd(qd_job_step_at(job, steps.first), dot ? dot + 1 : reference);
	if (earlier && (qd_dd_is_data_set(earlier) || earlier->kind == QD_DD_DUMMY)) {
		dd->kind = earlier->kind;
		dd->target = earlier->target;
		dd->is_member = earlier->is_member;
		dd->is_generation = earlier->is_generation;
		dd->generation = earlier->generation;
	} else if (!qd_jcl_draft_at(reading->jcl, steps.first)->is_lost) {
		qd_jcl_error(job, operand->place, "*.%.100s is not an earlier DD of a data set",
		             reference);
	}
}

/* NAME(MEMBER) or NAME(+1) */
static void read_qualified(struct reading *reading, const struct qd_jcl_operand *operand,
                           const char *base, const char *inner)
{
	struct qd_dd *dd = &reading->dd;
	int64_t number;

	if (inner[0] != '\0' && qd_jcl_name_length(inner) == 0 &&
	    strchr("+-0123456789", inner[0])) {
		(void)qd_jcl_number(reading->job, operand, inner + (inner[0] == '+'),
		                    -GENERATIONS_MAX, GENERATIONS_MAX, &number);
		dd->is_generation = true;
		dd->generation = (int)number;
		dd->target = base;
	} else if (qd_jcl_check_name(reading->job, operand->place, inner, "member")) {
		dd->is_member = true;
		dd->target = qd_jcl_printf(reading->job, "%s/%s", base, inner);
	}
}

static void read_temporary(struct reading *reading, const struct qd_jcl_operand *operand,
                           const char *name, const char *member)
{
	struct qd_job *job = reading->job;

	if (qd_jcl_check_name(job, operand->place, name, "temporary data set") &&
	    (!member || qd_jcl_check_name(job, operand->place, member, "member")))
		make_temporary(reading, member ? qd_jcl_printf(job, "%s.%s", name, member) : name);
}

/* A name in apostrophes is a path, whatever it holds. */
static void read_data_set(struct reading *reading, const struct qd_jcl_operand *operand)
{
	struct qd_job *job = reading->job;
	const char *name = qd_jcl_unquote(job, operand->value);
	const char *open = strchr(name, '(');
	const char *inner = NULL;

	if (!qd_jcl_check_filled(job, operand, name) || qd_jcl_is(name, "NULLFILE"))
		return;
	if (strncmp(operand->value, "*.", 2) == 0) {
		refer_back(reading, operand, name + 2);
		return;
	}
	if (name == operand->value && open && open > name && name[strlen(name) - 1] == ')') {
		inner = qd_jcl_printf(job, "%.*s", (int)strlen(open) - 2, open + 1);
		name = qd_jcl_printf(job, "%.*s", (int)(open - name), name);
	}
	if (strncmp(operand->value, "&&", 2) == 0) {
		read_temporary(reading, operand, name + QD_MIN(strlen(name), 2), inner);
		return;
	}
	reading->dd.kind = QD_DD_FILE;
	reading->dd.target = name;
	if (inner)
		read_qualified(reading, operand, name, inner);
}

/* ---- What a DD stands for ---- */

static void read_target(struct reading *reading, const struct qd_jcl_operand *operand,
                        enum qd_dd_kind kind)
{
	const char *target = qd_jcl_unquote(reading->job, operand->value);
	struct qd_error error;

	reading->dd.kind = kind;
	reading->dd.target = target;
	if (!qd_jcl_check_filled(reading->job, operand, target))
		return;
	if (kind == QD_DD_QUEUE && !qd_name_is_valid(target))
		qd_jcl_error(reading->job, operand->place, "'%.64s' cannot name a queue: %s",
		             target, QD_NAME_RULE);
	if (kind == QD_DD_TOPIC && qd_topic_check(target, &error) != 0)
		qd_jcl_error(reading->job, operand->place, "%s", error.text);
}

/* Finds the operand that says what the DD is, and reports those that are unknown or at odds. */
static const struct qd_jcl_operand *find_kind(struct reading *reading)
{
	const struct qd_jcl_operand *found = NULL;

	QD_EACH (const struct qd_jcl_operand, operand, reading->operands) {
		bool is_kind =
			operand->keyword
				? qd_jcl_is_among(operand->keyword,
		                                  "DSN DSNAME PATH SYSOUT QUEUE TOPIC DDNAME")
				: qd_jcl_is_among(operand->value, "* DATA DUMMY");

		if (!is_kind && !qd_jcl_is_among(operand->keyword, DD_KEYWORDS))
			qd_jcl_pass_over(reading->job, operand, "DD", DD_KEYWORDS,
			                 IDLE_DD_KEYWORDS);
		else if (is_kind && found && !find(reading, "DUMMY"))
			qd_jcl_error(reading->job, operand->place, "a DD cannot be both %s and %s",
			             found->keyword ? found->keyword : found->value,
			             operand->keyword ? operand->keyword : operand->value);
		else if (is_kind)
			found = operand;
	}
	return found;
}

static void read_kind(struct reading *reading)
{
	const struct qd_jcl_operand *operand = find_kind(reading);
	const struct qd_job *job = reading->job;

	if (find(reading, "DUMMY") || find(reading, "DDNAME"))
		reading->dd.kind = QD_DD_DUMMY;
	else if (reading->operands->length == 0)
		qd_jcl_error(
			reading->job, reading->dd.place,
			"a DD needs one of *, DATA, DUMMY, DSN, PATH, SYSOUT, QUEUE and TOPIC");
	else if (!operand)
		make_temporary(reading,
		               qd_jcl_printf(reading->job, "%zu.%zu", qd_job_step_count(job),
		                             qd_job_dd_count(qd_job_step_at(
						     job, qd_job_step_count(job) - 1))));
	else if (!operand->keyword)
		reading->dd.kind = QD_DD_DATA;
	else if (qd_jcl_is(operand->keyword, "SYSOUT"))
		reading->dd.kind = QD_DD_SYSOUT;
	else if (qd_jcl_is(operand->keyword, "PATH"))
		read_target(reading, operand, QD_DD_FILE);
	else if (qd_jcl_is(operand->keyword, "QUEUE"))
		read_target(reading, operand, QD_DD_QUEUE);
	else if (qd_jcl_is(operand->keyword, "TOPIC"))
		read_target(reading, operand, QD_DD_TOPIC);
	else
		read_data_set(reading, operand);
}

/* ---- Dispositions ---- */

/* Sets *deletes unless the word is empty. */
static void read_ending(struct reading *reading, const struct qd_jcl_operand *operand,
                        const char *word, const char *allowed, bool *deletes)
{
	if (qd_jcl_is_among(word, allowed))
		*deletes = qd_jcl_is(word, "DELETE");
	else if (word[0] != '\0')
		qd_jcl_error(reading->job, operand->place, "%s: '%.64s' is not one of %s",
		             operand->keyword, word, allowed);
}

static void read_status(struct reading *reading, const struct qd_jcl_operand *operand,
                        const char *word)
{
	static const char *const names[] = {
		[QD_DD_NEW] = "NEW", [QD_DD_OLD] = "OLD", [QD_DD_SHR] = "SHR", [QD_DD_MOD] = "MOD"
	};

	reading->dd.status = word[0] == '\0' ? QD_DD_NEW : QD_DD_AS_FOUND;
	for (size_t i = QD_DD_NEW; i < QD_COUNT_OF(names); i++)
		if (qd_jcl_is(word, names[i]))
			reading->dd.status = (enum qd_dd_status)i;
	if (reading->dd.status == QD_DD_AS_FOUND)
		qd_jcl_error(reading->job, operand->place,
		             "DISP: '%.64s' is not one of NEW OLD SHR MOD", word);
}

static void read_disposition(struct reading *reading, const struct qd_jcl_operand *operand)
{
	const char *items[] = { "", "", "" };
	struct qd_dd *dd = &reading->dd;
	size_t count;

	if (!qd_jcl_split_list(reading->job, operand->value, items, QD_COUNT_OF(items), &count))
		qd_jcl_error(reading->job, operand->place, "write DISP=(status,normal,abnormal)");
	read_status(reading, operand, items[0]);
	dd->deletes = dd->status == QD_DD_NEW;
	dd->deletes_unasked = dd->deletes && items[1][0] == '\0' && qd_dd_is_data_set(dd);
	read_ending(reading, operand, items[1], "DELETE KEEP PASS CATLG UNCATLG", &dd->deletes);
	dd->deletes_on_abend = qd_jcl_is(items[1], "PASS") ? dd->status == QD_DD_NEW : dd->deletes;
	read_ending(reading, operand, items[2], "DELETE KEEP CATLG UNCATLG", &dd->deletes_on_abend);
}

static void read_path_option(struct reading *reading, const struct qd_jcl_operand *operand,
                             const char *option)
{
	struct qd_dd *dd = &reading->dd;

	if (qd_jcl_is(option, "ORDONLY"))
		dd->status = QD_DD_SHR;
	else if (qd_jcl_is(option, "OAPPEND"))
		dd->status = QD_DD_MOD;
	else if (qd_jcl_is(option, "OEXCL"))
		dd->status = QD_DD_NEW;
	else if (qd_jcl_is(option, "OCREAT"))
		dd->creates = true;
	else if (qd_jcl_is(option, "OTRUNC"))
		dd->truncates = true;
	else if (qd_jcl_is_among(option, "ONOCTTY ONONBLOCK OSYNC"))
		qd_jcl_note_idle(reading->job, option);
	else if (!qd_jcl_is_among(option, "OWRONLY ORDWR"))
		qd_jcl_error(reading->job, operand->place, "PATHOPTS has no option '%.64s'",
		             option);
}

static void read_path_options(struct reading *reading)
{
	const struct qd_jcl_operand *options = find(reading, "PATHOPTS");
	const struct qd_jcl_operand *endings = find(reading, "PATHDISP");
	const char *items[OPTIONS_MAX];
	struct qd_dd *dd = &reading->dd;
	size_t count = 0;

	if (options && !qd_jcl_split_list(reading->job, options->value, items, OPTIONS_MAX, &count))
		qd_jcl_error(reading->job, options->place, "PATHOPTS has too many options");
	for (size_t i = 0; i < count; i++)
		read_path_option(reading, options, items[i]);
	if (!endings)
		return;
	if (!qd_jcl_split_list(reading->job, endings->value, items, 2, &count))
		qd_jcl_error(reading->job, endings->place, "write PATHDISP=(normal,abnormal)");
	read_ending(reading, endings, items[0], "DELETE KEEP", &dd->deletes);
	dd->deletes_on_abend = dd->deletes;
	read_ending(reading, endings, count > 1 ? items[1] : "", "DELETE KEEP",
	            &dd->deletes_on_abend);
}

static void read_dispositions(struct reading *reading)
{
	const struct qd_jcl_operand *given = find(reading, "DISP");
	const struct qd_jcl_operand usual = { reading->dd.place, "DISP", "NEW" };

	if (reading->dd.use == QD_DD_LIBRARY)
		return;
	if (given || (qd_dd_is_data_set(&reading->dd) && !find(reading, "PATH")))
		read_disposition(reading, given ? given : &usual);
	read_path_options(reading);
}

/* ---- Messages ---- */

/* As a keyword of its own, or else inside DCB. */
static const char *record_attribute(struct reading *reading, const char *name)
{
	const struct qd_jcl_operand *operand = find(reading, name);
	const char *items[DCB_ITEMS_MAX];
	size_t length = strlen(name);
	size_t count = 0;

	if (operand)
		return operand->value;
	operand = find(reading, "DCB");
	if (operand)
		(void)qd_jcl_split_list(reading->job, operand->value, items, DCB_ITEMS_MAX, &count);
	for (size_t i = 0; i < count; i++)
		if (strncasecmp(items[i], name, length) == 0 && items[i][length] == '=')
			return items[i] + length + 1;
	return "";
}

static void read_record_format(struct reading *reading)
{
	const struct qd_jcl_operand length = { reading->dd.place, "LRECL",
		                               record_attribute(reading, "LRECL") };
	const char *format = record_attribute(reading, "RECFM");
	int64_t bytes;

	if (qd_jcl_is_among(format, "V VB"))
		reading->dd.framing.kind = QD_FRAMING_RDW;
	else if (!qd_jcl_is_among(format, "F FB") && (format[0] != '\0' || length.value[0] != '\0'))
		qd_jcl_error(reading->job, length.place,
		             "messages need RECFM=F or FB with LRECL, RECFM=V or VB, or FORMAT=");
	else if (format[0] != '\0' && qd_jcl_number(reading->job, &length, length.value, 1,
	                                            (int64_t)QD_BODY_MAX, &bytes))
		reading->dd.framing = (struct qd_framing){ QD_FRAMING_FIXED, (size_t)bytes };
}

static void note_idle_operands(struct reading *reading, const char *keywords)
{
	QD_EACH (const struct qd_jcl_operand, operand, reading->operands)
		if (qd_jcl_is_among(operand->keyword, keywords))
			qd_jcl_note_idle(reading->job, operand->keyword);
}

static void read_format(struct reading *reading, const struct qd_job_step *step)
{
	const struct qd_jcl_operand *format = find(reading, "FORMAT");
	struct qd_dd *dd = &reading->dd;
	struct qd_error error;

	if (!format && qd_dd_is_messages(dd)) {
		read_record_format(reading);
		return;
	}
	note_idle_operands(reading, "DCB RECFM LRECL");
	if (!format || dd->kind == QD_DD_DUMMY)
		return;
	dd->has_framing = true;
	if (!qd_dd_is_messages(dd) && step->builtin != QD_BUILTIN_CSQUTIL)
		qd_jcl_error(reading->job, format->place, "FORMAT is for a QUEUE or a TOPIC");
	else if (qd_framing_parse(qd_jcl_unquote(reading->job, format->value), &dd->framing,
	                          &error) != 0)
		qd_jcl_error(reading->job, format->place, "%s", error.text);
	else if (dd->framing.kind == QD_FRAMING_DUMP && dd->use != QD_DD_INPUT)
		qd_jcl_error(reading->job, format->place, "a dump cannot be turned into messages");
}

static void read_limit(struct reading *reading)
{
	const struct qd_jcl_operand *limit = find(reading, "LIMIT");
	struct qd_dd *dd = &reading->dd;
	int64_t count;

	if (!limit || dd->kind == QD_DD_DUMMY)
		return;
	if (dd->kind != QD_DD_QUEUE || dd->use == QD_DD_OUTPUT)
		qd_jcl_error(reading->job, limit->place,
		             "LIMIT is for a QUEUE that the step reads");
	else if (qd_jcl_number(reading->job, limit, limit->value, 1, INT64_MAX, &count))
		dd->limit = (uint64_t)count;
}

/* ---- Which way the data goes ---- */

static enum qd_dd_use use_by_name(const struct qd_job_step *step, const char *name)
{
	if (qd_jcl_is_among(name, LIBRARY_NAMES))
		return QD_DD_LIBRARY;
	if (qd_jcl_is_among(name, INPUT_NAMES) || qd_jcl_is(step->parm_dd, name))
		return QD_DD_INPUT;
	return qd_jcl_is_among(name, OUTPUT_NAMES) ? QD_DD_OUTPUT : QD_DD_UNKNOWN_USE;
}

static enum qd_dd_use use_by_kind(const struct qd_dd *dd)
{
	if (dd->kind == QD_DD_DATA)
		return QD_DD_INPUT;
	if (dd->kind == QD_DD_SYSOUT || dd->kind == QD_DD_TOPIC)
		return QD_DD_OUTPUT;
	if (dd->kind != QD_DD_QUEUE || dd->status == QD_DD_AS_FOUND || dd->use != QD_DD_UNKNOWN_USE)
		return dd->use;
	return dd->status == QD_DD_OLD || dd->status == QD_DD_SHR ? QD_DD_INPUT : QD_DD_OUTPUT;
}

/* Only the program of a built-in step is sure to keep SYSUT1 and SYSUT2 to their usual ways. */
static bool is_bound_by_name(const struct qd_job_step *step, const struct qd_dd *dd)
{
	return step->builtin == QD_BUILTIN_IEBGENER ||
	       !qd_jcl_is_among(dd->name, "SYSUT1 SYSUT2") ||
	       (dd->kind == QD_DD_QUEUE && dd->status == QD_DD_AS_FOUND);
}

static void settle_use(struct reading *reading, const struct qd_job_step *step, bool is_joined)
{
	struct qd_dd *dd = &reading->dd;
	enum qd_dd_use use;

	if (dd->use == QD_DD_LIBRARY) {
		if (!qd_dd_is_data_set(dd) && dd->kind != QD_DD_DUMMY)
			qd_jcl_error(reading->job, dd->place, "%s names directories", dd->name);
		return;
	}
	if (!is_bound_by_name(step, dd))
		dd->use = QD_DD_UNKNOWN_USE;
	if (is_joined && dd->use == QD_DD_UNKNOWN_USE)
		dd->use = QD_DD_INPUT;
	use = use_by_kind(dd);
	if (is_joined && use == QD_DD_OUTPUT)
		qd_jcl_error(reading->job, dd->place, "only what a step reads can be concatenated");
	else if (dd->use != QD_DD_UNKNOWN_USE && use != dd->use)
		qd_jcl_error(reading->job, dd->place, "a step %s %s, which this cannot be",
		             dd->use == QD_DD_INPUT ? "reads" : "writes", dd->name);
	else if (dd->kind == QD_DD_QUEUE && use == QD_DD_UNKNOWN_USE)
		qd_jcl_error(
			reading->job, dd->place,
			"say which way %s goes: DISP=SHR gets from %.64s, and DISP=MOD puts on it",
			dd->name, dd->target);
	dd->use = use;
}

/* ---- A step's DDs ---- */

/* What DDNAME= stands for: a later DD of the step, or else nothing. */
static const struct qd_jcl_dd_draft *definition_of(const struct qd_jcl_step_draft *step,
                                                   const struct qd_jcl_dd_draft *draft)
{
	const struct qd_jcl_operand *name = qd_jcl_find_operand(&draft->operands, "DDNAME");

	if (!name || name->value[0] == '\0')
		return draft;
	QD_EACH (const struct qd_jcl_dd_draft, later, &step->dds)
		if (later > draft && qd_jcl_is(later->name, name->value))
			return later;
	return draft;
}

static void interpret_dd(struct qd_jcl *jcl, const struct qd_jcl_step_draft *step_draft,
                         const struct qd_jcl_dd_draft *draft, const char *name, bool is_joined)
{
	struct qd_job *job = jcl->job;
	struct qd_job_step *step = qd_job_step_at(job, qd_job_step_count(job) - 1);
	struct reading reading = {
		jcl, job, step_draft, &draft->operands,
		.dd = {
			.place = draft->place,
			.name = qd_jcl_keep_upper(job, qd_bytes_of(name)),
			.spelling = name,
			.is_concatenated = qd_job_find_dd(step, name) != NULL,
			.use = use_by_name(step, name),
			.target = "",
			.data = draft->data,
			.data_line = draft->data_line,
		},
	};

	read_kind(&reading);
	read_dispositions(&reading);
	settle_use(&reading, step, is_joined);
	read_format(&reading, step);
	read_limit(&reading);
	if (qd_jcl_is_among(name, DUMP_NAMES))
		qd_jcl_note_idle(job, reading.dd.name);
	else
		qd_jcl_add(job, &step->dds, &reading.dd, sizeof(reading.dd));
}

void qd_jcl_interpret_dds(struct qd_jcl *jcl, const struct qd_jcl_step_draft *draft)
{
	const struct qd_jcl_dd_draft *dds = QD_ITEMS(&draft->dds, struct qd_jcl_dd_draft);
	size_t count = QD_ITEM_COUNT(&draft->dds, struct qd_jcl_dd_draft);
	bool is_lent[QD_JCL_ITEMS_MAX] = { false };
	const char *name = "";

	for (size_t i = 0; i < count && jcl->job->failure == 0; i++) {
		const struct qd_jcl_dd_draft *definition = definition_of(draft, &dds[i]);
		bool is_joined =
			dds[i].name[0] == '\0' || (i + 1 < count && dds[i + 1].name[0] == '\0');

		if (is_lent[i])
			continue;
		if (dds[i].name[0] != '\0')
			name = dds[i].name;
		is_lent[definition - dds] = true;
		interpret_dd(jcl, draft, definition, name, is_joined);
	}
}
