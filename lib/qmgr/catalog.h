/*
 * catalog.h - what the put and get paths need to know of the definitions.
 *
 * Definitions are keyed messages on QD_CATALOG_QUEUE.  Every change raises the store's generation,
 * so a copy of a definition is good while qd_store_generation stays as it was before the read.
 */
#ifndef QD_QMGR_CATALOG_H
#define QD_QMGR_CATALOG_H

#include "store/store.h"

#define QD_INTERNAL_PREFIX "SYSTEM.QDECK."
#define QD_CATALOG_QUEUE QD_INTERNAL_PREFIX "OBJECTS"

struct qd_catalog;

struct qd_qmgr_definition {
	char dead_letter_queue[QD_NAME_MAX + 1]; /* DEADQ */
	uint32_t max_body_bytes;                 /* MAXMSGL */
	uint32_t ccsid;                          /* CCSID */
	bool authority_events;                   /* AUTHOREV */
	bool config_events;                      /* CONFIGEV */
	bool inhibit_events;                     /* INHIBTEV */
	bool performance_events;                 /* PERFMEV */
};

/* When a queue raises performance events. */
struct qd_watch_rules {
	bool high;             /* QDPHIEV */
	bool low;              /* QDPLOEV */
	bool full;             /* QDPMAXEV */
	bool slow;             /* QSVCIEV(HIGH) */
	bool prompt;           /* QSVCIEV(OK) */
	uint32_t max_depth;    /* MAXDEPTH */
	uint32_t high_percent; /* QDEPTHHI */
	uint32_t low_percent;  /* QDEPTHLO */
	uint32_t interval_ms;  /* QSVCINT */
};

struct qd_queue_definition {
	char name[QD_NAME_MAX + 1];
	bool put_enabled;                    /* PUT */
	bool get_enabled;                    /* GET */
	bool default_persistent;             /* DEFPSIST */
	bool fifo;                           /* MSGDLVSQ */
	bool shareable;                      /* SHARE */
	bool default_exclusive;              /* DEFSOPT */
	bool keep_non_persistent;            /* NPMCLASS(HIGH) */
	bool transmits;                      /* USAGE(XMITQ) */
	bool shared;                         /* QSGDISP(SHARED) */
	bool clustered;                      /* CLUSTER or CLUSNL */
	bool temporary;                      /* it goes with the handle that made it from a model */
	bool must_stream;                    /* it has a STREAMQ, and STRMQOS(MUSTDUP) */
	bool has_initq;                      /* INITQ */
	bool triggers;                       /* INITQ and TRIGGER */
	uint32_t default_priority;           /* DEFPRTY */
	uint32_t max_depth;                  /* MAXDEPTH */
	uint32_t max_body_bytes;             /* MAXMSGL */
	uint32_t backout_threshold;          /* BOTHRESH */
	uint32_t takeover_seconds;           /* TAKEOVER */
	uint32_t expiry_cap_tenths;          /* CAPEXPRY; 0: none */
	char backout_queue[QD_NAME_MAX + 1]; /* BOQNAME */
	char stream_queue[QD_NAME_MAX + 1];  /* STREAMQ */
	enum qd_property_control property_control; /* PROPCTL */
	struct qd_history_policy history;          /* HISTORY and HISTSIZE */
	struct qd_watch_rules watch;
};

/* The first to open a new store's catalog gives it the default objects. */
int qd_catalog_open(struct qd_connection *connection, struct qd_store *store,
                    struct qd_catalog **catalog, struct qd_error *error);
void qd_catalog_close(struct qd_catalog *catalog);

int qd_catalog_qmgr(struct qd_catalog *catalog, struct qd_qmgr_definition *definition,
                    struct qd_error *error);

/* QD_RC_UNKNOWN_OBJECT_NAME suggests the nearest name; QD_RC_OBJECT_NAME_ERROR: it is no name. */
int qd_catalog_queue(struct qd_catalog *catalog, const char *name,
                     struct qd_queue_definition *definition, struct qd_error *error);

/* Defines a local queue with the defaults, unless a queue of any type has the name. */
int qd_catalog_ensure_queue(struct qd_catalog *catalog, const char *name, struct qd_error *error);

/* Defined with the connection, for the public functions on objects. */
struct qd_catalog *qd_connection_catalog(struct qd_connection *connection);

#endif
