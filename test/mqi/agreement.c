/* agreement.c - what libqdeck spells out by hand agrees with the MQI's table. */
#include "../unit/check.h"
#include "format/mq_header.h"
#include "format/pcf_names.h"
#include "format/trigger.h"

#include <cmqcfc.h>
#include <cmqstrc.h>
#include <ctype.h>

#define SELECTOR_MAX 9000

TEST(the_public_headers_have_mq_s_values)
{
	CHECK_INT(QD_ID_BYTES, MQ_MSG_ID_LENGTH);
	CHECK_INT(QD_NAME_MAX, MQ_OBJECT_NAME_LENGTH);
	CHECK_INT(QD_TYPE_NULL, MQTYPE_NULL);
	CHECK_INT(QD_TYPE_BOOLEAN, MQTYPE_BOOLEAN);
	CHECK_INT(QD_TYPE_BYTES, MQTYPE_BYTE_STRING);
	CHECK_INT(QD_TYPE_INT8, MQTYPE_INT8);
	CHECK_INT(QD_TYPE_INT16, MQTYPE_INT16);
	CHECK_INT(QD_TYPE_INT32, MQTYPE_INT32);
	CHECK_INT(QD_TYPE_INT64, MQTYPE_INT64);
	CHECK_INT(QD_TYPE_FLOAT32, MQTYPE_FLOAT32);
	CHECK_INT(QD_TYPE_FLOAT64, MQTYPE_FLOAT64);
	CHECK_INT(QD_TYPE_STRING, MQTYPE_STRING);
	CHECK_INT(QD_MSG_SEGMENT, MQMF_SEGMENT);
	CHECK_INT(QD_MSG_LAST_SEGMENT, MQMF_LAST_SEGMENT);
	CHECK_INT(QD_MSG_IN_GROUP, MQMF_MSG_IN_GROUP);
	CHECK_INT(QD_MSG_LAST_IN_GROUP, MQMF_LAST_MSG_IN_GROUP);
	CHECK_INT(QD_REPORT_PASS_CORREL_ID, MQRO_PASS_CORREL_ID);
	CHECK_INT(QD_REPORT_PASS_MSG_ID, MQRO_PASS_MSG_ID);
	CHECK_INT(QD_REPORT_COA, MQRO_COA);
	CHECK_INT(QD_REPORT_COD, MQRO_COD);
	CHECK_INT(QD_REPORT_PASS_DISCARD_AND_EXPIRY, MQRO_PASS_DISCARD_AND_EXPIRY);
	CHECK_INT(QD_REPORT_EXPIRATION, MQRO_EXPIRATION);
	CHECK_INT(QD_REPORT_EXCEPTION, MQRO_EXCEPTION);
	CHECK_INT(QD_REPORT_DISCARD, MQRO_DISCARD_MSG);
	CHECK_INT(QD_REPORT_WITH_DATA(QD_REPORT_COA), MQRO_COA_WITH_DATA);
	CHECK_INT(QD_REPORT_WITH_FULL_DATA(QD_REPORT_COD), MQRO_COD_WITH_FULL_DATA);
	CHECK_INT(QD_TRIGGER_NONE, MQTT_NONE);
	CHECK_INT(QD_TRIGGER_FIRST, MQTT_FIRST);
	CHECK_INT(QD_TRIGGER_EVERY, MQTT_EVERY);
	CHECK_INT(QD_TRIGGER_DEPTH, MQTT_DEPTH);
}

TEST(the_codecs_have_the_sizes_of_the_structures)
{
	CHECK_INT(QD_MQMD_BYTES, sizeof(MQMD));
	CHECK_INT(QD_MQTM_BYTES, sizeof(MQTM));
	CHECK_INT(QD_MQTMC2_BYTES, sizeof(MQTMC2));
}

TEST(the_tools_and_programs_give_every_reason_the_same_name)
{
	for (int reason = 1; reason < SELECTOR_MAX; reason++) {
		const char *name = qd_reason_name(reason);

		CHECK_TEXT(name ? name : "", MQRC_STR(reason));
	}
	CHECK_TEXT(qd_reason_name(MQRC_Q_FULL), "MQRC_Q_FULL");
}

/* MQIA_MAX_Q_DEPTH is maxQueueDepth. */
static void make_key(const char *constant, char *key)
{
	for (const char *at = strchr(constant, '_') + 1, *start = at; *at; at++) {
		bool starts_word = at[-1] == '_';

		if (*at != '_')
			*key++ = starts_word && at != start ? *at : (char)tolower(*at);
		if (starts_word && at[0] == 'Q' && (at[1] == '_' || at[1] == '\0'))
			key = stpcpy(key, "ueue");
	}
	*key = '\0';
}

TEST(the_keys_of_events_are_the_names_of_their_selectors)
{
	char *(*const namers[])(MQLONG) = { MQIA_STR, MQCA_STR, MQIACF_STR, MQCACF_STR,
		                            MQGACF_STR };
	int compared = 0;

	for (MQLONG id = 0; id < SELECTOR_MAX; id++) {
		const struct qd_pcf_name *row = qd_pcf_name_of_id(id);

		for (size_t i = 0; row && i < QD_COUNT_OF(namers); i++) {
			char key[2 * sizeof(row->key)];

			if (*namers[i](id) == '\0')
				continue;
			make_key(namers[i](id), key);
			CHECK_TEXT(row->key, key);
			compared++;
		}
	}
	CHECK(compared > 100);
}
