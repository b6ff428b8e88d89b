/* qdeck-delivery.h - message groups and reports; qdeck.h includes this.  See qdeck-delivery(7). */
#ifndef QDECK_DELIVERY_H
#define QDECK_DELIVERY_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct qd_connection;
struct qd_dead_letter;
struct qd_descriptor;
struct qd_error;
struct qd_message;
struct qd_put_options;
struct qd_queue;

/* ---- Groups ---- */

/* A descriptor's msg_flags; the values are MQ's MQMF_ constants. */
enum qd_msg_flag {
	QD_MSG_SEGMENTATION_ALLOWED = 1,
	QD_MSG_SEGMENT = 2,
	QD_MSG_LAST_SEGMENT = 4,
	QD_MSG_IN_GROUP = 8,
	QD_MSG_LAST_IN_GROUP = 16,
};

#define QD_GROUP_NUMBER_MAX 999999999 /* of a msg_seq_number or an offset */

/*
 * As qd_put of the message with this descriptor, but first gives the two the group id, number and
 * offset that msg_flags call for.  With QD_PUT_LOGICAL_ORDER these follow the handle's last put.
 * Without, they are the caller's, and only an id of zeros is generated.
 */
int qd_put_numbered(struct qd_queue *queue, struct qd_message *message,
                    struct qd_descriptor *descriptor, const struct qd_put_options *options,
                    struct qd_error *error);

/* Whether the handle's last put was in logical order, and left a group unfinished. */
bool qd_group_is_being_put(const struct qd_queue *queue);

/* Whether the handle's gets in logical order have begun a group and not reached its end. */
bool qd_group_is_under_way(const struct qd_queue *queue);

/* How many ready members of groups the handle passed over when a get last found nothing. */
uint64_t qd_group_passed_over(const struct qd_queue *queue);

/* ---- Reports ---- */

/* A descriptor's report options; the values are MQ's MQRO_ constants. */
enum qd_report_option {
	QD_REPORT_PASS_CORREL_ID = 0x40,
	QD_REPORT_PASS_MSG_ID = 0x80,
	QD_REPORT_COA = 0x100,
	QD_REPORT_COD = 0x800,
	QD_REPORT_PASS_DISCARD_AND_EXPIRY = 0x4000,
	QD_REPORT_EXPIRATION = 0x200000,
	QD_REPORT_EXCEPTION = 0x1000000,
	QD_REPORT_DISCARD = 0x8000000,
};

/* Of one of the four kinds: with the first 100 bytes of the body, or with all of it. */
#define QD_REPORT_WITH_DATA(kind) ((kind) | (kind) << 1)
#define QD_REPORT_WITH_FULL_DATA(kind) (QD_REPORT_WITH_DATA(kind) | (kind) << 2)

/* A report's feedback.  That of an exception report is the reason code. */
enum qd_feedback {
	QD_FEEDBACK_EXPIRATION = 258,
	QD_FEEDBACK_COA = 259,
	QD_FEEDBACK_COD = 260,
};

/*
 * For whoever carries a message and cannot deliver it: adds an exception report to the unit of
 * work, if the message asks for one.  The caller must be allowed to put to its reply-to queue.
 */
int qd_report_failure(struct qd_connection *connection, const struct qd_message *message,
                      int reason, struct qd_error *error);

/*
 * Likewise: puts the message on this queue manager's DEADQ, as qd_put would, with the letter and
 * the present time.  It opens that queue if *dead_letters is NULL, and the caller closes it.
 */
int qd_put_dead_letter(struct qd_connection *connection, struct qd_queue **dead_letters,
                       const struct qd_message *message, const struct qd_dead_letter *letter,
                       const struct qd_put_options *options, struct qd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
