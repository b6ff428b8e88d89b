/*
 * repair_notes.c - keep damaged files aside, and write down what became of each.
 *
 * B1  A file is kept, and its note is durable, before it is replaced.  So a repair that is killed
 *     and repeated still reports all that was lost.
 * B2  From the first note until the end nobody can connect: the shared state is gone, and recovery
 *     refuses to run while the repair's directory has its first name.
 */
#include "store/repair.h"

#include "base/ascii.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define NOTE_SUFFIX ".txt"
#define UNFINISHED_FILE QD_NEXT_SUFFIX
#define KEPT_PREFIX "damaged."

struct note_name {
	char text[sizeof(struct qd_file_name) + sizeof(NOTE_SUFFIX)];
};

static const char *const labels[] = {
	[QD_REPAIR_DONE] = "repaired: ",
	[QD_REPAIR_DOUBT] = "in doubt: ",
	[QD_REPAIR_LOSS] = "lost: ",
};

static struct note_name note_name_of(const char *file)
{
	struct note_name name;

	snprintf(name.text, sizeof(name.text), "%s" NOTE_SUFFIX, file);
	return name;
}

int qd_repair_sync_names(int directory, struct qd_error *error)
{
	if (qd_os_sync_directory(directory) < 0)
		return qd_fail_system(error, "cannot sync a directory of the queue manager");
	return 0;
}

int qd_repair_resume(struct qd_repair *repair, struct qd_error *error)
{
	repair->directory =
		qd_os_open(repair->store->directory, QD_REPAIR_DIRECTORY, O_RDONLY | O_DIRECTORY);
	if (repair->directory >= 0)
		return qd_repair_sync_names(repair->directory, error);
	return errno == ENOENT ? 0 : qd_fail_system(error, "cannot open %s", QD_REPAIR_DIRECTORY);
}

static int begin(struct qd_repair *repair, struct qd_error *error)
{
	int top = repair->store->directory;
	int reason = 0;

	if (repair->directory < 0 && qd_os_make_directory(top, QD_REPAIR_DIRECTORY, true) < 0)
		return qd_fail_system(error, "cannot create %s", QD_REPAIR_DIRECTORY);
	if (repair->directory < 0)
		reason = qd_repair_resume(repair, error);
	return reason != 0 ? reason : qd_repair_sync_names(top, error);
}

int qd_repair_keep(struct qd_repair *repair, int directory, const char *name,
                   struct qd_error *error)
{
	int reason = begin(repair, error);

	if (reason != 0)
		return reason;
	if (qd_os_link(directory, name, repair->directory, name) < 0 && errno != EEXIST &&
	    errno != ENOENT)
		return qd_fail_system(error, "cannot keep %s aside", name);
	return qd_repair_sync_names(repair->directory, error);
}

int qd_repair_keep_bytes(struct qd_repair *repair, const char *name, struct qd_bytes bytes,
                         struct qd_error *error)
{
	int reason = begin(repair, error);
	int file;

	if (reason != 0)
		return reason;
	file = qd_create_file(repair->store, repair->directory, UNFINISHED_FILE, true);
	if (file < 0 || qd_write_file(repair->store, file, bytes, 0, true) < 0 ||
	    qd_os_sync(file) < 0 || qd_os_rename(repair->directory, UNFINISHED_FILE, name) < 0)
		reason = qd_fail_system(error, "cannot write %s/%s", QD_REPAIR_DIRECTORY, name);
	qd_os_close(file);
	return reason != 0 ? reason : qd_repair_sync_names(repair->directory, error);
}

void qd_repair_say(struct qd_repair *repair, enum qd_repair_kind kind, const char *format, ...)
{
	char text[sizeof(struct qd_error)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	qd_buffer_printf(&repair->note, "%s%s\n", labels[kind], text);
}

int qd_repair_file_note(struct qd_repair *repair, const char *name, struct qd_error *error)
{
	int reason = repair->note.failed ? qd_fail_memory(error) : begin(repair, error);

	if (reason == 0 &&
	    qd_remove_file(repair->store->directory, QD_RUN_DIRECTORY "/" QD_STATE_FILE) < 0)
		reason = qd_fail_system(error, "cannot remove the shared state");
	if (reason == 0)
		reason = qd_repair_keep_bytes(repair, note_name_of(name).text,
		                              qd_buffer_bytes(&repair->note), error);
	qd_buffer_clear(&repair->note);
	return reason;
}

int qd_repair_has_note(struct qd_repair *repair, const char *name, bool *has_note,
                       struct qd_error *error)
{
	*has_note = false;
	if (repair->directory < 0)
		return 0;
	return qd_find_file(repair->directory, note_name_of(name).text, has_note, error);
}

static bool list_note(void *context, const char *file)
{
	const char *suffix = strrchr(file, '.');
	struct note_name name = { "" };

	if (suffix && strcmp(suffix, NOTE_SUFFIX) == 0 && strlen(file) < sizeof(name.text)) {
		memcpy(name.text, file, strlen(file));
		qd_buffer_add(context, &name, sizeof(name));
	}
	return true;
}

static int compare_names(const void *first, const void *second)
{
	return strcmp(first, second);
}

static void tell_lines(char *text, const struct qd_repair_request *request)
{
	char *rest = NULL;

	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		for (size_t kind = 0; kind < QD_COUNT_OF(labels); kind++)
			if (qd_starts_with(line, labels[kind]))
				request->listen(request->context, (enum qd_repair_kind)kind, line);
}

static int tell_note(int directory, const char *name, const struct qd_repair_request *request,
                     struct qd_error *error)
{
	int file = qd_os_open(directory, name, O_RDONLY);
	struct qd_os_file_status status;
	char *text = NULL;
	int reason = 0;

	if (file >= 0 && qd_os_status(file, &status) == 0)
		text = qd_os_allocate((size_t)status.bytes + 1);
	if (!text || qd_os_read(file, text, (size_t)status.bytes, 0) < 0)
		reason = qd_fail_system(error, "cannot read %s/%s", QD_REPAIR_DIRECTORY, name);
	else
		tell_lines(text, request);
	qd_os_free(text);
	qd_os_close(file);
	return reason;
}

static int tell_notes(int directory, const struct qd_repair_request *request,
                      struct qd_error *error)
{
	struct qd_buffer list = { 0 };
	int reason = 0;
	size_t count;

	if (qd_os_list(directory, list_note, &list) < 0)
		reason = qd_fail_system(error, "cannot list %s", QD_REPAIR_DIRECTORY);
	else if (list.failed)
		reason = qd_fail_memory(error);
	count = QD_ITEM_COUNT(&list, struct note_name);
	if (count > 0)
		qsort(list.data, count, sizeof(struct note_name), compare_names);
	for (size_t i = 0; reason == 0 && i < count; i++)
		reason = tell_note(directory, QD_ITEMS(&list, struct note_name)[i].text, request,
		                   error);
	qd_buffer_free(&list);
	return reason;
}

int qd_repair_end(struct qd_repair *repair, const struct qd_repair_request *request,
                  struct qd_error *error)
{
	int top = repair->store->directory;
	struct note_name kept;
	bool is_taken = true;
	int reason;

	if (repair->directory < 0)
		return 0;
	reason = tell_notes(repair->directory, request, error);
	for (unsigned number = 1; reason == 0 && is_taken; number++) {
		snprintf(kept.text, sizeof(kept.text), KEPT_PREFIX "%u", number);
		reason = qd_find_file(top, kept.text, &is_taken, error);
	}
	if (reason != 0)
		return reason;
	if (qd_os_rename(top, QD_REPAIR_DIRECTORY, kept.text) < 0)
		return qd_fail_system(error, "cannot rename %s", QD_REPAIR_DIRECTORY);
	qd_buffer_printf(&repair->note, "the damaged files, and this report, are in %s/%s",
	                 request->path, kept.text);
	request->listen(request->context, QD_REPAIR_DONE, qd_buffer_text(&repair->note));
	return qd_repair_sync_names(top, error);
}
