/*
 * files.c - stand in for libcob's WRITE, REWRITE and DELETE, and report those that succeed.
 *
 * A program compiled with -fcallfh goes through a file handler, which may itself call libcob.  Only
 * the outermost call is reported.
 */
#include "capture/preload/hook.h"

#ifdef QD_HAVE_LIBCOB

#include "base/os.h"

#include <errno.h>

typedef int file_handler(unsigned char *operation, FCD3 *description);

static unsigned handlers_at_work;

static void read_path(const cob_file *file, char path[QD_CAPTURE_TEXT_MAX + 1])
{
	const char *text = file->assign && file->assign->data ? (char *)file->assign->data : "";
	size_t length = file->assign ? strnlen(text, file->assign->size) : 0;

	while (length > 0 && text[length - 1] == ' ')
		length--;
	/* Of one that is too long, the end says most. */
	if (length > QD_CAPTURE_TEXT_MAX) {
		text += length - QD_CAPTURE_TEXT_MAX;
		length = QD_CAPTURE_TEXT_MAX;
	}
	memcpy(path, text, length);
	path[length] = '\0';
}

/* DELETE names no record, so it has all of the record area. */
static struct qd_bytes bytes_of(const cob_file *file, const cob_field *record)
{
	if (!record)
		return (struct qd_bytes){ file->record->data, file->record_max };
	if (file->variable_record)
		return (struct qd_bytes){ record->data, QD_MIN(record->size, file->record->size) };
	return (struct qd_bytes){ record->data, record->size };
}

static int64_t key_of(const cob_file *file)
{
	if (file->organization != COB_ORG_RELATIVE || !file->keys || !file->keys[0].field)
		return 0;
	return qd_hooks()->cob_get_llint(file->keys[0].field);
}

static void report(enum qd_point point, const cob_file *file, const cob_field *record)
{
	const struct qd_hooks *hooks = qd_hooks();
	char path[QD_CAPTURE_TEXT_MAX + 1];
	struct qd_occurrence occurrence = { .point = point, .path = path };
	const cob_module *program;
	int saved_errno = errno;
	size_t unused;

	if (!hooks->ring || handlers_at_work > 0 || file->file_status[0] != '0')
		return;
	qd_hook_finish_entry();
	program = hooks->cob_get_global_ptr()->cob_current_module;
	occurrence.component = program && program->module_name ? program->module_name : "";
	occurrence.context = file->select_name ? file->select_name : "";
	read_path(file, path);
	if (qd_hook_is_watched(&occurrence, &unused)) {
		occurrence.time_ms = qd_os_wall_ns() / QD_NS_PER_MS;
		occurrence.container = bytes_of(file, record);
		occurrence.room = file->record_max;
		occurrence.key = key_of(file);
		qd_ring_write(hooks->ring, &occurrence);
	}
	errno = saved_errno;
}

void cob_write(cob_file *file, cob_field *record, const int options, cob_field *status,
               const unsigned checks_page)
{
	qd_hooks()->cob_write(file, record, options, status, checks_page);
	report(QD_POINT_FILE_WRITE, file, record);
}

void cob_rewrite(cob_file *file, cob_field *record, const int options, cob_field *status)
{
	qd_hooks()->cob_rewrite(file, record, options, status);
	report(QD_POINT_FILE_REWRITE, file, record);
}

void cob_delete(cob_file *file, cob_field *status)
{
	qd_hooks()->cob_delete(file, status);
	report(QD_POINT_FILE_DELETE, file, NULL);
}

void cob_extfh_write(file_handler *handler, cob_file *file, cob_field *record, const int options,
                     cob_field *status, const unsigned checks_page)
{
	handlers_at_work++;
	qd_hooks()->cob_extfh_write(handler, file, record, options, status, checks_page);
	handlers_at_work--;
	report(QD_POINT_FILE_WRITE, file, record);
}

void cob_extfh_rewrite(file_handler *handler, cob_file *file, cob_field *record, const int options,
                       cob_field *status)
{
	handlers_at_work++;
	qd_hooks()->cob_extfh_rewrite(handler, file, record, options, status);
	handlers_at_work--;
	report(QD_POINT_FILE_REWRITE, file, record);
}

void cob_extfh_delete(file_handler *handler, cob_file *file, cob_field *status)
{
	handlers_at_work++;
	qd_hooks()->cob_extfh_delete(handler, file, status);
	handlers_at_work--;
	report(QD_POINT_FILE_DELETE, file, NULL);
}

#endif
