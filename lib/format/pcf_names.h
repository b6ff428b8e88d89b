/* pcf_names.h - MQ's numbers for the parameters of events and for their values, and their names. */
#ifndef QD_FORMAT_PCF_NAMES_H
#define QD_FORMAT_PCF_NAMES_H

#include "base/bytes.h"
#include "base/error.h"

/* The parameters that are not reached through a keyword. */
enum qd_pcf_id {
	QD_PCF_APPL_TYPE = 1,
	QD_PCF_QUEUE_TYPE = 20,
	QD_PCF_TIME_SINCE_RESET = 35,
	QD_PCF_HIGH_DEPTH = 36,
	QD_PCF_ENQUEUED = 37,
	QD_PCF_DEQUEUED = 38,
	QD_PCF_EVENT_ORIGIN = 1011,
	QD_PCF_OBJECT_TYPE = 1016,
	QD_PCF_REASON_QUALIFIER = 1020,
	QD_PCF_OPEN_OPTIONS = 1022,
	QD_PCF_ENTITY_TYPE = 1118,
	QD_PCF_AUTHREC_TYPE = 1412,
	QD_PCF_CHANNEL_TYPE = 1511,
	QD_PCF_BASE_OBJECT = 2002,
	QD_PCF_QMGR = 2015,
	QD_PCF_QUEUE = 2016,
	QD_PCF_ALTERATION_DATE = 2027,
	QD_PCF_ALTERATION_TIME = 2028,
	QD_PCF_TOPIC_STRING = 2094,
	QD_PCF_APPL_NAME = 3024,
	QD_PCF_USER = 3025,
	QD_PCF_EVENT_USER = 3045,
	QD_PCF_EVENT_QMGR = 3047,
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
const struct qd_pcf_value *qd_pcf_value_of_word(const char *set, struct qd_bytes word);
const struct qd_pcf_value *qd_pcf_value_of_number(const char *set, int64_t number);

#endif
