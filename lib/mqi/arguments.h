/* arguments.h - read a verb's structures, strings and options, and write its results. */
#ifndef QD_MQI_ARGUMENTS_H
#define QD_MQI_ARGUMENTS_H

#include "base/buffer.h"

#include <cmqc.h>

/* ---- Structures ---- */

enum mqi_structure {
	MQI_BMHO,
	MQI_BO,
	MQI_CMHO,
	MQI_CNO,
	MQI_CSP,
	MQI_DMHO,
	MQI_DMPO,
	MQI_GMO,
	MQI_IMPO,
	MQI_MD,
	MQI_MHBO,
	MQI_OD,
	MQI_PD,
	MQI_PMO,
	MQI_SD,
	MQI_SMPO,
	MQI_SRO,
	MQI_STS,
};

/* Lays the bytes of the caller's version over copy, which is the newest and has its defaults. */
int mqi_read(enum mqi_structure structure, const void *given, void *copy, struct qd_error *error);

/* Writes back those bytes and no more. */
void mqi_write(enum mqi_structure structure, const void *copy, void *given);

/* For a structure whose only field is Options. */
int mqi_read_options(enum mqi_structure structure, const void *given, MQLONG known, MQLONG *options,
                     struct qd_error *error);

/* ---- Options ---- */

/* Refuses what is not known, and more than one of any of the choices, which end with 0. */
int mqi_check_options(MQLONG options, MQLONG known, const MQLONG *choices, struct qd_error *error);

int mqi_check_buffer(MQLONG length, const void *buffer, struct qd_error *error);

/* ---- Strings ---- */

/* A field ends at a NUL or with blanks.  text has room for width bytes and a NUL. */
void mqi_unpad(char *text, const MQCHAR *field, size_t width);
void mqi_pad(MQCHAR *field, const char *text, size_t width);

#define MQI_UNPAD(text, field) mqi_unpad(text, field, sizeof(field))
#define MQI_PAD(field, text) mqi_pad(field, text, sizeof(field))

/* One MQCHARV of a call. */
struct mqi_string {
	MQCHARV *field;
	void *base; /* the caller's structure, from which its offset counts */
	int reason; /* for whatever is wrong with it */
};

/* Whether text in that code page is UTF-8 already. */
bool mqi_is_own_ccsid(MQLONG ccsid);

/* Adds it to text as UTF-8, and refuses more than most bytes. */
int mqi_string_read(struct mqi_string string, size_t most, struct qd_buffer *text,
                    struct qd_error *error);

/* Writes what fits, and sets VSLength to the whole length.  False if a buffer was too short. */
bool mqi_string_write(struct mqi_string string, const char *text);

#endif
