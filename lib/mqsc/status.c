/* status.c - the views of DISPLAY QSTATUS and DISPLAY QMSTATUS. */
#include "mqsc/display.h"

#include "base/os.h"
#include "format/timestamp.h"
#include "qdeck-operations.h"

#include <inttypes.h>
#include <stdio.h>

#define CELL_BYTES 24

enum {
	QUEUE,
	TYPE,
	CURDEPTH,
	CURFSIZE,
	IPPROCS,
	LGETDATE,
	LGETTIME,
	LPUTDATE,
	LPUTTIME,
	MSGAGE,
	OPPROCS,
	UNCOM,
	QUEUE_COLUMN_COUNT
};

static const struct qd_attribute queue_columns[] = {
	[QUEUE] = QD_MQSC_TEXT("QUEUE"),         [TYPE] = QD_MQSC_WORD("TYPE", "QUEUE"),
	[CURDEPTH] = QD_MQSC_NUMBER("CURDEPTH"), [CURFSIZE] = QD_MQSC_NUMBER("CURFSIZE"),
	[IPPROCS] = QD_MQSC_NUMBER("IPPROCS"),   [LGETDATE] = QD_MQSC_TEXT("LGETDATE"),
	[LGETTIME] = QD_MQSC_TEXT("LGETTIME"),   [LPUTDATE] = QD_MQSC_TEXT("LPUTDATE"),
	[LPUTTIME] = QD_MQSC_TEXT("LPUTTIME"),   [MSGAGE] = QD_MQSC_NUMBER("MSGAGE"),
	[OPPROCS] = QD_MQSC_NUMBER("OPPROCS"),   [UNCOM] = QD_MQSC_NUMBER("UNCOM"),
};

static void spell_count(char cell[CELL_BYTES], uint64_t count)
{
	(void)snprintf(cell, CELL_BYTES, "%" PRIu64, count);
}

static void offer_queue(struct qd_mqsc_display *display, const char *name,
                        const struct qd_queue_status *status)
{
	int64_t age_ms = status->oldest_ready_ms ? qd_now_ms() - status->oldest_ready_ms : 0;
	char cells[QUEUE_COLUMN_COUNT][CELL_BYTES] = { [TYPE] = "QUEUE" };
	const char *texts[QUEUE_COLUMN_COUNT] = { [QUEUE] = name };

	spell_count(cells[CURDEPTH], status->depth);
	spell_count(cells[CURFSIZE], (status->log_bytes + QD_MIB - 1) / QD_MIB);
	spell_count(cells[IPPROCS], status->input_handles);
	spell_count(cells[OPPROCS], status->output_handles);
	spell_count(cells[MSGAGE], (uint64_t)(QD_MAX(age_ms, 0) / QD_MS_PER_SECOND));
	spell_count(cells[UNCOM], status->uncommitted_puts + status->uncommitted_gets);
	qd_stamp_format(status->last_get_ms, cells[LGETDATE], cells[LGETTIME]);
	qd_stamp_format(status->last_put_ms, cells[LPUTDATE], cells[LPUTTIME]);
	for (size_t i = TYPE; i < QUEUE_COLUMN_COUNT; i++)
		texts[i] = cells[i];
	qd_mqsc_offer(display, texts);
}

static void inquire(struct qd_mqsc_display *display, const char *name)
{
	struct qd_queue *queue = NULL;
	struct qd_queue_status status;
	struct qd_error error;
	int rc = qd_open(display->call->connection, name, 0, &queue, &error);

	if (rc == 0)
		rc = qd_inquire(queue, &status, &error);
	qd_close(queue);
	if (rc == 0)
		offer_queue(display, name, &status);
	else if (!display->generic || !qd_reason_is_absence(rc))
		qd_mqsc_pass_over(display, &error);
}

static int list_queues(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_names names;

	if (!display->generic) {
		inquire(display, display->name);
		return 0;
	}

	int rc = qd_object_names(display->call->connection, QD_OBJECT_QLOCAL, NULL, &names, error);

	for (size_t i = 0; i < names.count; i++)
		if (qd_mqsc_selects(display, names.names[i]))
			inquire(display, names.names[i]);
	qd_names_free(&names);
	return rc;
}

const struct qd_mqsc_view qd_mqsc_queue_status_view = {
	.columns = queue_columns,
	.column_count = QD_COUNT_OF(queue_columns),
	.lead_count = 2,
	.list = list_queues,
};

static const struct qd_attribute qmgr_columns[] = {
	QD_MQSC_TEXT("QMNAME"),
	QD_MQSC_WORD("STATUS", "RUNNING QUIESCING"),
	QD_MQSC_TEXT("DATPATH"),
};

/* With no server, a queue manager that can be connected to is running, or quiesced. */
static int list_qmgr(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_connection *connection = display->call->connection;
	int rc = qd_check_running(connection, error);
	const char *texts[] = { qd_qmgr_name(connection), rc == 0 ? "RUNNING" : "QUIESCING",
		                qd_qmgr_directory(connection) };

	if (rc != 0 && rc != QD_RC_Q_MGR_QUIESCING)
		return rc;
	qd_mqsc_offer(display, texts);
	return 0;
}

const struct qd_mqsc_view qd_mqsc_qmgr_status_view = {
	.columns = qmgr_columns,
	.column_count = QD_COUNT_OF(qmgr_columns),
	.lead_count = 2,
	.list = list_qmgr,
};
