/*
 * call.h - carry one CALL of a GnuCOBOL program to a C verb, and its results back.
 *
 * COBOL passes every argument by reference, and its integers may be in either byte order.  Each
 * entry point, made from the table, lists its parameters, enters, calls the verb and leaves.
 *
 * K1  No byte order is assumed.  libcob knows that of a number, and a structure shows its own.
 * K2  The verb works on copies.  Only what it changed is written back, within the caller's version.
 */
#ifndef QD_MQI_COBOL_CALL_H
#define QD_MQI_COBOL_CALL_H

#include <cmqc.h>
#include <stdbool.h>
#include <stdint.h>

#define QD_COBOL_ARGUMENTS_MAX 11  /* MQINQMP */
#define QD_COBOL_STRUCTURE_MAX 424 /* MQOD */

/* Where a structure has what a COBOL caller stores differently.  A zero ends each list. */
struct qd_cobol_shape {
	uint16_t bytes;
	uint16_t version_bytes[8]; /* from version 1; none for an MQCHARV */
	struct {
		uint16_t offset;
		uint16_t bytes;
	} integers[32];
	uint16_t strings[8]; /* the offset of each MQCHARV */
	uint16_t string_count;
};

enum qd_cobol_kind {
	QD_COBOL_BYTES,       /* passed as they are */
	QD_COBOL_NUMBER,      /* C takes its value */
	QD_COBOL_RESULT,      /* C takes the address of an MQLONG */
	QD_COBOL_LONG_RESULT, /* C takes the address of an MQINT64 */
	QD_COBOL_STRUCTURE,
	QD_COBOL_CONNECT_OPTIONS, /* a structure that may lead to an MQCSP */
	QD_COBOL_SELECTORS,       /* a table of MQLONG, after its count */
	QD_COBOL_INTEGERS, /* another, two places after the selectors and in their byte order */
	QD_COBOL_PROPERTY, /* a value, after its type and length; the third argument has options */
};

struct qd_cobol_parameter {
	void *address;
	enum qd_cobol_kind kind;
	const struct qd_cobol_shape *shape;
};

union qd_cobol_storage {
	MQLONG result;
	MQINT64 long_result;
	unsigned char bytes[QD_COBOL_STRUCTURE_MAX];
};

struct qd_cobol_argument {
	int64_t number; /* for the verb, if it takes a value */
	void *pointer;  /* for the verb otherwise */
	size_t bytes;   /* how many were copied */
	bool is_swapped;
	union qd_cobol_storage copy;
	union qd_cobol_storage before; /* the copy, as the verb got it */
};

struct qd_cobol_call {
	const struct qd_cobol_parameter *parameters;
	int count;
	MQCSP credentials;
	struct qd_cobol_argument arguments[QD_COBOL_ARGUMENTS_MAX];
};

/* Returns 0, or a reason that it has also stored for the program; the call is then over. */
int qd_cobol_enter(struct qd_cobol_call *call, const struct qd_cobol_parameter *parameters,
                   int count);
void qd_cobol_leave(struct qd_cobol_call *call);

#endif
