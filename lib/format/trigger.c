/* trigger.c - lay out MQTM and MQTMC2, which differ only in their numbers and their end. */
#include "format/trigger.h"

#include "base/bytes.h"
#include "base/name.h"
#include "format/constants.h"

#include <stdio.h>
#include <stdlib.h>

#define ID_BYTES 4
#define MQTM_ID "TM  "
#define MQTMC2_ID_AND_VERSION "TMC    2"

enum offset {
	AT_VERSION = 4,
	AT_QUEUE = 8,
	AT_PROCESS = 56,
	AT_DATA = 104,
	AT_APPL_TYPE = 168,
	AT_APPL_ID = 172,
	AT_ENV_DATA = 428,
	AT_USER_DATA = 556,
};

static void place(uint8_t *at, const char *text)
{
	struct qd_bytes bytes = qd_bytes_of(text);

	memcpy(at, bytes.data, bytes.length);
}

static void lay_out(const struct qd_trigger *trigger, const char *start, uint8_t *out, size_t size)
{
	memset(out, ' ', size);
	place(out, start);
	place(out + AT_QUEUE, trigger->queue);
	place(out + AT_PROCESS, trigger->process);
	place(out + AT_DATA, trigger->data);
	place(out + AT_APPL_ID, trigger->appl_id);
	place(out + AT_ENV_DATA, trigger->env_data);
	place(out + AT_USER_DATA, trigger->user_data);
}

void qd_mqtm_encode(const struct qd_trigger *trigger, uint8_t body[QD_MQTM_BYTES])
{
	lay_out(trigger, MQTM_ID, body, QD_MQTM_BYTES);
	qd_put_le32(body + AT_VERSION, 1);
	qd_put_le32(body + AT_APPL_TYPE, (uint32_t)trigger->appl_type);
}

void qd_mqtmc2_encode(const struct qd_trigger *trigger, const char *qmgr_name,
                      char text[QD_MQTMC2_BYTES + 1])
{
	lay_out(trigger, MQTMC2_ID_AND_VERSION, (uint8_t *)text, QD_MQTMC2_BYTES);
	place((uint8_t *)text + QD_MQTM_BYTES, qmgr_name);
	text[QD_MQTMC2_BYTES] = '\0';
}

int qd_mqtm_queue(struct qd_bytes body, char queue[QD_NAME_MAX + 1], struct qd_error *error)
{
	if (body.length < QD_MQTM_BYTES || memcmp(body.data, MQTM_ID, ID_BYTES) != 0)
		return qd_fail(error, QD_RC_BAD_DATA, "it is not an MQTM");
	memcpy(queue, (const char *)body.data + AT_QUEUE, QD_NAME_MAX);
	queue[QD_NAME_MAX] = '\0';
	queue[strcspn(queue, " ")] = '\0';
	if (!qd_name_is_valid(queue))
		return qd_fail(error, QD_RC_BAD_DATA, "its MQTM does not name a queue");
	return 0;
}

int32_t qd_appl_type_of(const char *text)
{
	static const char spellings[][2][12] = {
		{ "DEF", "DEFAULT" },
		{ "NOTESAGENT", "NOTES_AGENT" },
		{ "WINDOWSNT", "WINDOWS_NT" },
	};
	char constant[QD_NAME_MAX + 1];
	struct qd_error not_a_word;
	int32_t number;

	for (size_t i = 0; i < QD_COUNT_OF(spellings); i++)
		if (strcmp(text, spellings[i][0]) == 0)
			text = spellings[i][1];
	(void)snprintf(constant, sizeof(constant), "MQAT_%s", text);
	if (qd_constant_parse(constant, &number, &not_a_word) == 0)
		return number;
	return (int32_t)strtol(text, NULL, 10);
}
