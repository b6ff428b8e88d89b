/* agent.h - one run of one end of a channel: what the sender and the receiver have in common. */
#ifndef QD_NET_AGENT_H
#define QD_NET_AGENT_H

#include "base/pacer.h"
#include "net/link.h"

/* How long anything that waits goes without looking for a reason to stop. */
#define QD_AGENT_SLICE_MS 100

struct qd_agent {
	struct qd_site site;
	const struct qd_channel_options *options;
	struct qd_channel_totals *totals;
	struct qd_link *link;

	struct qd_channel_state state;   /* as the unit of work would leave it */
	struct qd_channel_orders orders; /* as the attempt found them */
	struct qd_channel_totals uncommitted;

	/* agent.c's own. */
	int64_t deadline;
	int64_t orders_deadline; /* when they are next read */
	struct qd_channel_activity *activity;
	struct qd_pacer pacer;
	bool is_ending;
	bool is_recalled; /* an order has come that needs a new attempt */
	bool has_connected;
	int noted_reason;
	int64_t failing_since_ns; /* 0: the last attempt worked */
	int64_t retries;          /* at the full interval */
	int64_t delay_ms;
};

/* ---- agent.c ---- */

/* False once the attempt should wind up. */
bool qd_agent_goes_on(struct qd_agent *agent);

/* With nothing to do: how long to wait before asking again.  0 ends the run. */
int64_t qd_agent_idle_ms(struct qd_agent *agent);

/* How many messages may be added to the unit of work now.  With none, commit it and rest. */
size_t qd_agent_allowance(struct qd_agent *agent);
void qd_agent_rest(struct qd_agent *agent);

/* Sleeps, for less if the attempt is to wind up. */
void qd_agent_pause(struct qd_agent *agent, int64_t wait_ms);

/* Counts messages that the unit of work sends or delivers. */
void qd_agent_count(struct qd_agent *agent, const struct qd_message *messages, size_t count);

/* Counts a dead letter or a discarded message.  The first of each reason in a row is noted. */
void qd_agent_count_undelivered(struct qd_agent *agent, const struct qd_error *why);

/* Commits the unit of work, with the state. */
int qd_agent_commit(struct qd_agent *agent, struct qd_error *error);

/* Says that the attempt works, which ends any failure. */
int qd_agent_succeed(struct qd_agent *agent, struct qd_error *error);

/* Refuses a message that is over the channel's MAXMSGL. */
int qd_channel_check_length(const struct qd_channel *channel, const struct qd_message *message,
                            struct qd_error *error);

void qd_agent_note(const struct qd_agent *agent, const char *format, ...) QD_PRINTF(2, 3);

/* ---- One attempt, over a link that is open: sender.c and receiver.c ---- */

int qd_sender_attempt(struct qd_agent *agent, struct qd_error *error);
int qd_receiver_attempt(struct qd_agent *agent, struct qd_error *error);

#endif
