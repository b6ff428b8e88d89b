/* pcf_names.h - MQ's numbers for the parameters of events and for their values, and their names. */
#ifndef QD_FORMAT_PCF_NAMES_H
#define QD_FORMAT_PCF_NAMES_H

#include "base/bytes.h"
#include "format/constants.h"

/* The parameters that are not reached through a keyword. */
enum qd_pcf_id {
	QD_PCF_APPL_TYPE = MQIA_APPL_TYPE,
	QD_PCF_QUEUE_TYPE = MQIA_Q_TYPE,
	QD_PCF_TIME_SINCE_RESET = MQIA_TIME_SINCE_RESET,
	QD_PCF_HIGH_DEPTH = MQIA_HIGH_Q_DEPTH,
	QD_PCF_ENQUEUED = MQIA_MSG_ENQ_COUNT,
	QD_PCF_DEQUEUED = MQIA_MSG_DEQ_COUNT,
	QD_PCF_EVENT_ORIGIN = MQIACF_EVENT_ORIGIN,
	QD_PCF_OBJECT_TYPE = MQIACF_OBJECT_TYPE,
	QD_PCF_REASON_QUALIFIER = MQIACF_REASON_QUALIFIER,
	QD_PCF_OPEN_OPTIONS = MQIACF_OPEN_OPTIONS,
	QD_PCF_ENTITY_TYPE = 1118,
	QD_PCF_AUTHREC_TYPE = 1412,
	QD_PCF_CHANNEL_TYPE = 1511,
	QD_PCF_BASE_OBJECT = MQCA_BASE_OBJECT_NAME,
	QD_PCF_QMGR = MQCA_Q_MGR_NAME,
	QD_PCF_QUEUE = MQCA_Q_NAME,
	QD_PCF_ALTERATION_DATE = MQCA_ALTERATION_DATE,
	QD_PCF_ALTERATION_TIME = MQCA_ALTERATION_TIME,
	QD_PCF_TOPIC_STRING = MQCA_TOPIC_STRING,
	QD_PCF_APPL_NAME = MQCACF_APPL_NAME,
	QD_PCF_USER = MQCACF_USER_IDENTIFIER,
	QD_PCF_EVENT_USER = MQCACF_EVENT_USER_ID,
	QD_PCF_EVENT_QMGR = MQCACF_EVENT_Q_MGR,
	QD_PCF_PROFILE = 3067,
	QD_PCF_ENTITY = 3068,
	QD_PCF_USER_LIST = 4000, /* KEYWORD(value) for each attribute that MQ has no number for */
};

#define QD_PCF_SET_BYTES 20

/*
 * An object's name goes by the keyword of its family, as in QUEUE(name).  The keyword OBJECT has
 * that family for its value, and TYPE the type within it.
 */
struct qd_pcf_name {
	char family[12]; /* "": any */
	char keyword[12];
	int32_t id;
	char key[28];
	char set[QD_PCF_SET_BYTES]; /* of the values that have names, or "" */
};

struct qd_pcf_value {
	char set[QD_PCF_SET_BYTES];
	char word[12]; /* "" if MQSC has none */
	int32_t number;
	char label[28];
};

/* Each is NULL if there is no such row. */
const struct qd_pcf_name *qd_pcf_name_of_keyword(const char *family, const char *keyword);
const struct qd_pcf_name *qd_pcf_name_of_id(int32_t id);
const struct qd_pcf_name *qd_pcf_name_in_family(const char *family, int32_t id);
const struct qd_pcf_value *qd_pcf_value_of_word(const char *set, struct qd_bytes word);
const struct qd_pcf_value *qd_pcf_value_of_number(const char *set, int64_t number);

#endif
