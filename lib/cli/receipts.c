/* receipts.c - keep message ids in memory, and past a limit in a file that has no name. */
#include "cli/receipts.h"

#include "format/id.h"

#define HELD_BYTES_MAX QD_MIB

static int overflow(struct qd_receipts *receipts, struct qd_error *error)
{
	struct qd_buffer *ids = &receipts->ids;

	if (!receipts->overflow)
		receipts->overflow = tmpfile();
	if (!receipts->overflow || fwrite(ids->data, ids->length, 1, receipts->overflow) != 1 ||
	    fflush(receipts->overflow) != 0)
		return qd_fail_errno(error, QD_RC_IO, "cannot keep the ids in a temporary file");
	qd_buffer_clear(ids);
	return 0;
}

int qd_receipts_add(struct qd_receipts *receipts, const struct qd_message *messages, size_t count,
                    struct qd_error *error)
{
	for (size_t i = 0; i < count; i++)
		qd_buffer_add(&receipts->ids, &messages[i].msg_id, sizeof(struct qd_id));
	if (receipts->ids.failed)
		return qd_fail_memory(error);
	return receipts->ids.length > HELD_BYTES_MAX ? overflow(receipts, error) : 0;
}

static void print_id(const struct qd_id *id)
{
	char text[QD_ID_TEXT_BYTES];

	puts(qd_id_format(id, text));
}

int qd_receipts_print(struct qd_receipts *receipts, struct qd_error *error)
{
	FILE *earlier = receipts->overflow;
	struct qd_id id;
	int rc = 0;

	if (earlier) {
		bool is_rewound = fseek(earlier, 0, SEEK_SET) == 0;

		while (is_rewound && fread(&id, sizeof(id), 1, earlier) == 1)
			print_id(&id);
		if (!is_rewound || ferror(earlier))
			rc = qd_fail_errno(error, QD_RC_IO, "cannot read the ids back");
		(void)fclose(earlier);
		receipts->overflow = NULL;
	}
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&receipts->ids, struct qd_id); i++)
		print_id(QD_ITEMS(&receipts->ids, struct qd_id) + i);
	qd_buffer_clear(&receipts->ids);
	if (rc == 0 && (fflush(stdout) != 0 || ferror(stdout)))
		rc = qd_fail_errno(error, QD_RC_IO, "cannot write the ids");
	return rc;
}

void qd_receipts_free(struct qd_receipts *receipts)
{
	if (receipts->overflow)
		(void)fclose(receipts->overflow);
	receipts->overflow = NULL;
	qd_buffer_free(&receipts->ids);
}
