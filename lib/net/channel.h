/*
 * channel.h - carry messages between queue managers, once and in order, through NATS JetStream.
 *
 * qchannel(1) describes the behaviour, and qdeck-channel(5) the protocol.  A channel's name is its
 * address on the servers: any number of senders of that name feed its one receiver.
 */
#ifndef QD_NET_CHANNEL_H
#define QD_NET_CHANNEL_H

#include "base/buffer.h"

#include <stdatomic.h>

/* ---- Descriptions (description.c) ---- */

enum qd_channel_role {
	QD_CHANNEL_SENDER,
	QD_CHANNEL_RECEIVER,
};

struct qd_channel_retries {
	int64_t count;
	int64_t interval_ms;
};

/* One end of a channel.  It needs no CHANNEL object, and holds no pointers. */
struct qd_channel {
	enum qd_channel_role role;
	char name[QD_NAME_MAX + 1];
	bool is_clustered;                       /* a CLUSRCVR, or the sender to another member's */
	char servers[264 + 1];                   /* CONNAME; empty: the queue manager's NATSURL */
	char cipher[64 + 1];                     /* SSLCIPH */
	size_t max_body_bytes;                   /* MAXMSGL; 0: no limit of its own */
	bool uses_dead_letter_queue;             /* USEDLQ */
	struct qd_channel_retries short_retries; /* SHORTRTY and SHORTTMR */
	struct qd_channel_retries long_retries;  /* LONGRTY and LONGTMR */

	/* A sender's. */
	char transmission_queue[QD_NAME_MAX + 1];
	size_t batch_size;    /* BATCHSZ */
	int64_t heartbeat_ms; /* HBINT */

	/* A receiver's. */
	char user[1024 + 1];                   /* MCAUSER; empty: whoever runs it */
	bool checks_message_user;              /* PUTAUT(CTX) */
	struct qd_channel_retries put_retries; /* MRRTY and MRTMR */
};

/* Sets every byte, so that two descriptions can be compared whole.  The defaults are MQ's. */
void qd_channel_init(struct qd_channel *channel, enum qd_channel_role role, const char *name);

/* Whether one of the list is the same end of the same channel, whatever its attributes. */
bool qd_channel_is_among(const struct qd_channel *channel, const struct qd_channel *list,
                         size_t count);

/* From a CHANNEL object or a cluster.  QD_RC_OBJECT_TYPE_ERROR if it is of a type that never runs.
 */
int qd_channel_read(struct qd_connection *connection, const char *name, struct qd_channel *channel,
                    struct qd_error *error);

/* Adds a struct qd_channel for each of those that matches, by name, but for the default objects. */
int qd_channel_read_all(struct qd_connection *connection, const char *pattern,
                        struct qd_buffer *channels, struct qd_error *error);

/* ---- Running one (agent.c) ---- */

struct qd_channel_activity {
	_Atomic int64_t last_ns; /* when a message last moved, on the monotonic clock */
	_Atomic uint64_t messages;
	atomic_bool has_warned; /* of an old server */
};

struct qd_channel_options {
	int64_t wait_ms;     /* for each next message; under QD_WAIT_FOREVER failures are retried */
	int64_t max_time_ms; /* 0: no limit */
	double rate;         /* messages a second; 0: no limit */
	uint64_t commit_every; /* at most so many messages in a unit of work; 0: any number */
	bool repeats_warnings; /* of an old server that the channel has met before */

	const atomic_bool *is_cancelled;
	void (*note)(const char *text);       /* from any thread */
	struct qd_channel_activity *activity; /* shared by runs that end together; may be NULL */
};

enum qd_channel_end {
	QD_CHANNEL_FINISHED, /* as the options say, or by a failure */
	QD_CHANNEL_HALTED,   /* it was stopped, before the run or in it */
	QD_CHANNEL_TAKEN,    /* another run has it */
};

struct qd_channel_totals {
	enum qd_channel_end end;
	uint64_t messages; /* sent for the first time, or received */
	uint64_t bytes;
	uint64_t undelivered; /* dead letters, and those that asked to be discarded */
	uint64_t unreadable;  /* what was on the stream but was no batch */
};

/* It has the connection's unit of work to itself.  The totals hold after a failure too. */
int qd_channel_run(struct qd_connection *connection, const struct qd_channel *channel,
                   const struct qd_channel_options *options, struct qd_channel_totals *totals,
                   struct qd_error *error);

/* ---- Running several (supervisor.c) ---- */

struct qd_channel_set {
	/*
	 * Adds a struct qd_channel for each that is to run.  Under QD_WAIT_FOREVER it is asked
	 * again and again, and channels are started, restarted and ended to suit.  Other runs ask
	 * again only for the senders to members that have just been found.
	 */
	int (*list)(void *context, struct qd_connection *connection, struct qd_buffer *channels,
	            struct qd_error *error);

	/* Told of the end of each run.  failure may be NULL. */
	void (*ended)(void *context, const struct qd_channel *channel,
	              const struct qd_channel_totals *totals, const struct qd_error *failure);
	void *context;

	void (*progress)(uint64_t messages); /* told as that count grows; may be NULL */
};

/* Gives each channel a thread and a connection.  The set's functions run in the caller's. */
int qd_channels_run(struct qd_connection *connection, const struct qd_channel_set *set,
                    const struct qd_channel_options *options, struct qd_error *error);

/* ---- Control and status (control.c).  These commit the connection's unit of work. ---- */

enum qd_channel_condition {
	QD_CHANNEL_INACTIVE,
	QD_CHANNEL_RUNNING,
	QD_CHANNEL_RETRYING,
	QD_CHANNEL_STOPPING,
	QD_CHANNEL_STOPPED,
};

/* The counts go back to the channel's first run.  A time is 0 for never. */
struct qd_channel_status {
	enum qd_channel_condition condition;
	int64_t started_ms;
	int64_t last_message_ms;
	uint64_t messages;
	uint64_t bytes;
	uint64_t batches;
	uint64_t sequence;             /* of the last message */
	char partner[QD_NAME_MAX + 1]; /* the queue manager at the other end, if it is known */
	uint64_t server_version;       /* of the last that told it, as nats/client.h has them */

	struct qd_error failure; /* of the last attempt; its reason is 0 if that worked */
	int64_t failing_since_ms;

	/* A sender's.  What is unconfirmed is as of its last run. */
	uint64_t waiting; /* on the transmission queue */
	uint64_t unconfirmed;
	int64_t oldest_ms; /* since when the oldest of either kind has been so */
	int64_t last_confirmed_ms;
};

/* "SDR" or "CLUSRCVR" */
const char *qd_channel_type_name(const struct qd_channel *channel);

/* "RUNNING" */
const char *qd_channel_condition_name(enum qd_channel_condition condition);

int qd_channel_inquire(struct qd_connection *connection, const struct qd_channel *channel,
                       struct qd_channel_status *status, struct qd_error *error);

/* Lets it run, and has a run that is waiting to retry do so at once. */
int qd_channel_start(struct qd_connection *connection, const struct qd_channel *channel,
                     struct qd_error *error);

/* Ends its run.  With stays_stopped no other begins until qd_channel_start. */
int qd_channel_stop(struct qd_connection *connection, const struct qd_channel *channel,
                    bool stays_stopped, struct qd_error *error);

/*
 * From its next attempt a sender numbers messages from sequence, sends again what is unconfirmed,
 * and if its receiver disagrees with it starts afresh.  A receiver takes the place of any other.
 */
int qd_channel_reset(struct qd_connection *connection, const struct qd_channel *channel,
                     uint64_t sequence, struct qd_error *error);

/*
 * Has a sender that is not running forget what is unconfirmed, or with backs_out return it to the
 * transmission queue.  *count says how many messages that was.
 */
int qd_channel_resolve(struct qd_connection *connection, const struct qd_channel *channel,
                       bool backs_out, uint64_t *count, struct qd_error *error);

struct qd_channel_echo {
	char receiver[QD_NAME_MAX + 1]; /* its queue manager; empty if none has run */
	struct qd_error warning;        /* about the servers; its text is empty if there is none */
};

/* Reaches the servers as a run would.  The other end need not be up. */
int qd_channel_ping(struct qd_connection *connection, const struct qd_channel *channel,
                    struct qd_channel_echo *echo, struct qd_error *error);

#endif
