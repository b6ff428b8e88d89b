/*
 * attribute_table.c - every type of object and every attribute, as data.
 *
 * T1  A table is in the order of its keywords, which is the order of DISPLAY and of a dump.
 * T2  A stored definition leaves out what has its initial value, so that value never changes.
 * T3  An initial value is spelled as qd_attribute_parse spells it.
 * Rows hold no pointers, so they cost a starting process no relocations.
 */
#include "qmgr/attribute.h"

#include "base/error.h"

#define NINES 999999999
#define ON_OFF "ENABLED DISABLED"
#define YES_NO "YES NO"
#define LEVELS "OFF LOW MEDIUM HIGH"

/* The traits, short enough for a column. */
#define ACTS 0
#define KEPT QD_TRAIT_NO_EFFECT
#define SHOWN QD_TRAIT_READ_ONLY
#define LIVE (QD_TRAIT_READ_ONLY | QD_TRAIT_STATUS)

/* Each gives the kind, the traits, the range and the words. */
#define NUMBER(traits, min, max) QD_KIND_NUMBER, traits, min, max, ""
#define NUMBER_OR(traits, min, max, words) QD_KIND_NUMBER, traits, min, max, words
#define DURATION_OR(traits, words) QD_KIND_DURATION, traits, 0, 0, words
#define WORD(traits, words) QD_KIND_WORD, traits, 0, 0, words
#define WORDS(traits, words) QD_KIND_WORDS, traits, 0, 0, words
#define FLAG(traits) QD_KIND_FLAG, traits, 0, 0, YES_NO
#define TEXT(traits, bytes) QD_KIND_TEXT, traits, 0, bytes, ""
#define NAME(traits) QD_KIND_NAME, traits, 0, QD_NAME_MAX, ""

static const struct qd_attribute queue_attributes[] = {
	{ "ACCTQ", WORD(KEPT, "QMGR ON OFF"), "QMGR" },
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "BOQNAME", NAME(ACTS), "" },
	{ "BOTHRESH", NUMBER(ACTS, 0, NINES), "0" },
	{ "CAPEXPRY", NUMBER_OR(ACTS, 1, NINES, "NOLIMIT"), "NOLIMIT" },
	{ "CFSTRUCT", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "CLCHNAME", TEXT(KEPT, 20), "" },
	{ "CLUSNL", NAME(KEPT), "" },
	{ "CLUSTER", NAME(KEPT), "" },
	{ "CLWLPRTY", NUMBER(KEPT, 0, 9), "0" },
	{ "CLWLRANK", NUMBER(KEPT, 0, 9), "0" },
	{ "CLWLUSEQ", WORD(KEPT, "QMGR LOCAL ANY"), "QMGR" },
	{ "CMDSCOPE", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "CRDATE", TEXT(SHOWN, 10), "" },
	{ "CRTIME", TEXT(SHOWN, 8), "" },
	{ "CURDEPTH", NUMBER(LIVE, 0, INT64_MAX), "0" },
	{ "CUSTOM", TEXT(KEPT, 128), "" },
	{ "DEFBIND", WORD(KEPT, "OPEN NOTFIXED GROUP"), "OPEN" },
	{ "DEFPRESP", WORD(KEPT, "SYNC ASYNC"), "SYNC" },
	{ "DEFPRTY", NUMBER(ACTS, 0, QD_PRIORITY_MAX), "0" },
	{ "DEFPSIST", WORD(ACTS, YES_NO), "YES" },
	{ "DEFREADA", WORD(KEPT, "NO YES DISABLED"), "NO" },
	{ "DEFSOPT", WORD(ACTS, "SHARED EXCL"), "SHARED" },
	{ "DEFTYPE", WORD(SHOWN, "PREDEFINED PERMDYN TEMPDYN"), "PREDEFINED" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "DISTL", WORD(KEPT, YES_NO), "NO" },
	{ "GET", WORD(ACTS, ON_OFF), "ENABLED" },
	{ "HARDENBO", FLAG(KEPT), "YES" },
	{ "HISTORY", DURATION_OR(ACTS, "RECENT NONE FOREVER"), "RECENT" },
	{ "HISTSIZE", NUMBER_OR(ACTS, 1, INT64_MAX, "NOLIMIT"), "NOLIMIT" },
	{ "IMGRCOVQ", WORD(KEPT, "YES NO QMGR"), "QMGR" },
	{ "INDXTYPE", WORD(KEPT, "NONE MSGID CORRELID GROUPID MSGTOKEN"), "NONE" },
	{ "INITQ", NAME(KEPT), "" },
	{ "IPPROCS", NUMBER(LIVE, 0, INT64_MAX), "0" },
	{ "MAXDEPTH", NUMBER(ACTS, 0, NINES), "999999999" },
	{ "MAXFSIZE", NUMBER_OR(KEPT, 1, NINES, "DEFAULT"), "DEFAULT" },
	{ "MAXMSGL", NUMBER(ACTS, 0, (int64_t)QD_BODY_MAX), "4194304" },
	{ "MONQ", WORD(KEPT, "QMGR " LEVELS), "QMGR" },
	{ "MSGDLVSQ", WORD(ACTS, "PRIORITY FIFO"), "PRIORITY" },
	{ "NPMCLASS", WORD(ACTS, "NORMAL HIGH"), "NORMAL" },
	{ "OPPROCS", NUMBER(LIVE, 0, INT64_MAX), "0" },
	{ "PROCESS", NAME(KEPT), "" },
	{ "PROPCTL", WORD(KEPT, "COMPAT ALL FORCE NONE V6COMPAT"), "COMPAT" },
	{ "PUT", WORD(ACTS, ON_OFF), "ENABLED" },
	{ "QDEPTHHI", NUMBER(KEPT, 0, 100), "80" },
	{ "QDEPTHLO", NUMBER(KEPT, 0, 100), "20" },
	{ "QDPHIEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "QDPLOEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "QDPMAXEV", WORD(KEPT, ON_OFF), "ENABLED" },
	{ "QSGDISP", WORD(KEPT, "QMGR COPY GROUP SHARED PRIVATE"), "QMGR" },
	{ "QSVCIEV", WORD(KEPT, "HIGH OK NONE"), "NONE" },
	{ "QSVCINT", NUMBER(KEPT, 0, NINES), "999999999" },
	{ "RETINTVL", NUMBER(KEPT, 0, NINES), "999999999" },
	{ "SCOPE", WORD(KEPT, "QMGR CELL"), "QMGR" },
	{ "SHARE", FLAG(ACTS), "YES" },
	{ "STATQ", WORD(KEPT, "QMGR ON OFF"), "QMGR" },
	{ "STGCLASS", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "STREAMQ", NAME(KEPT), "" },
	{ "STRMQOS", WORD(KEPT, "BESTEF MUSTDUP"), "BESTEF" },
	{ "TRIGDATA", TEXT(KEPT, 64), "" },
	{ "TRIGDPTH", NUMBER(KEPT, 1, NINES), "1" },
	{ "TRIGGER", FLAG(KEPT), "NO" },
	{ "TRIGMPRI", NUMBER(KEPT, 0, QD_PRIORITY_MAX), "0" },
	{ "TRIGTYPE", WORD(KEPT, "FIRST EVERY DEPTH NONE"), "FIRST" },
	{ "UNCOM", NUMBER(LIVE, 0, INT64_MAX), "0" },
	{ "USAGE", WORD(KEPT, "NORMAL XMITQ"), "NORMAL" },
};

static const struct qd_attribute qmgr_attributes[] = {
	{ "ACCTCONO", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "ACCTINT", NUMBER(KEPT, 1, 604800), "1800" },
	{ "ACCTMQI", WORD(KEPT, "ON OFF"), "OFF" },
	{ "ACCTQ", WORD(KEPT, "ON OFF NONE"), "OFF" },
	{ "ACTIVREC", WORD(KEPT, "MSG QUEUE DISABLED"), "MSG" },
	{ "ACTVCONO", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "ACTVTRC", WORD(KEPT, "ON OFF"), "OFF" },
	{ "ADVCAP", WORD(SHOWN, ON_OFF), "DISABLED" },
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "AMQPCAP", WORD(SHOWN, YES_NO), "NO" },
	{ "AUTHOREV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "CCSID", NUMBER(ACTS, 1, 65535), "1208" },
	{ "CERTLABL", TEXT(KEPT, 64), "" },
	{ "CERTVPOL", WORD(KEPT, "ANY RFC5280 NONE"), "ANY" },
	{ "CHAD", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "CHADEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "CHADEXIT", TEXT(KEPT, 128), "" },
	{ "CHLAUTH", WORD(KEPT, ON_OFF), "ENABLED" },
	{ "CHLEV", WORD(KEPT, ON_OFF " EXCEPTION"), "DISABLED" },
	{ "CLWLDATA", TEXT(KEPT, 32), "" },
	{ "CLWLEXIT", TEXT(KEPT, 128), "" },
	{ "CLWLLEN", NUMBER(KEPT, 0, NINES), "100" },
	{ "CLWLMRUC", NUMBER(KEPT, 1, NINES), "999999999" },
	{ "CLWLUSEQ", WORD(KEPT, "LOCAL ANY"), "LOCAL" },
	{ "CMDEV", WORD(KEPT, ON_OFF " NODISPLAY"), "DISABLED" },
	{ "CMDLEVEL", NUMBER(SHOWN, 0, NINES), "900" },
	{ "COMMANDQ", NAME(SHOWN), "" },
	{ "CONFIGEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "CONNAUTH", NAME(KEPT), "SYSTEM.DEFAULT.AUTHINFO.IDPWOS" },
	{ "CRDATE", TEXT(SHOWN, 10), "" },
	{ "CRTIME", TEXT(SHOWN, 8), "" },
	{ "CUSTOM", TEXT(KEPT, 128), "" },
	{ "DEADQ", NAME(ACTS), QD_DEAD_LETTER_QUEUE },
	{ "DEFCLXQ", WORD(KEPT, "SCTQ CHANNEL"), "SCTQ" },
	{ "DEFXMITQ", NAME(KEPT), "" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "DISTL", WORD(SHOWN, YES_NO), "NO" },
	{ "IMGINTVL", NUMBER_OR(KEPT, 1, NINES, "OFF"), "60" },
	{ "IMGLOGLN", NUMBER_OR(KEPT, 1, NINES, "OFF"), "OFF" },
	{ "IMGRCOVO", WORD(KEPT, YES_NO), "YES" },
	{ "IMGRCOVQ", WORD(KEPT, YES_NO), "YES" },
	{ "IMGSCHED", WORD(KEPT, "MANUAL AUTO"), "MANUAL" },
	{ "INHIBTEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "INITKEY", TEXT(KEPT, 256), "" },
	{ "IPADDRV", WORD(KEPT, "IPV4 IPV6"), "IPV4" },
	{ "KEYRPWD", TEXT(KEPT, 256), "" },
	{ "LOCALEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "LOGGEREV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "MARKINT", NUMBER_OR(KEPT, 0, NINES, "NOLIMIT"), "5000" },
	{ "MAXHANDS", NUMBER(KEPT, 0, NINES), "256" },
	{ "MAXMSGL", NUMBER(ACTS, 32768, (int64_t)QD_BODY_MAX), "4194304" },
	{ "MAXPROPL", NUMBER_OR(KEPT, 0, (int64_t)QD_BODY_MAX, "NOLIMIT"), "NOLIMIT" },
	{ "MAXPRTY", NUMBER(SHOWN, 0, QD_PRIORITY_MAX), "9" },
	{ "MAXUMSGS", NUMBER(KEPT, 1, NINES), "10000" },
	{ "MONACLS", WORD(KEPT, "QMGR " LEVELS), "QMGR" },
	{ "MONCHL", WORD(KEPT, "NONE " LEVELS), "OFF" },
	{ "MONQ", WORD(KEPT, "NONE " LEVELS), "OFF" },
	{ "PARENT", NAME(KEPT), "" },
	{ "PERFMEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "PLATFORM", WORD(SHOWN, "UNIX"), "UNIX" },
	{ "PSCLUS", WORD(KEPT, ON_OFF), "ENABLED" },
	{ "PSMODE", WORD(KEPT, ON_OFF " COMPAT"), "ENABLED" },
	{ "PSNPMSG", WORD(KEPT, "DISCARD KEEP"), "DISCARD" },
	{ "PSNPRES", WORD(KEPT, "NORMAL SAFE DISCARD KEEP"), "NORMAL" },
	{ "PSRTYCNT", NUMBER(KEPT, 0, NINES), "5" },
	{ "PSSYNCPT", WORD(KEPT, "IFPER YES"), "IFPER" },
	{ "QMID", TEXT(SHOWN, 80), "" },
	{ "QMNAME", NAME(SHOWN), "" },
	{ "REMOTEEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "REPOS", NAME(KEPT), "" },
	{ "REPOSNL", NAME(KEPT), "" },
	{ "REVDNS", WORD(KEPT, ON_OFF), "ENABLED" },
	{ "ROUTEREC", WORD(KEPT, "MSG QUEUE DISABLED"), "MSG" },
	{ "SCHINIT", WORD(KEPT, "QMGR MANUAL"), "QMGR" },
	{ "SCMDSERV", WORD(KEPT, "QMGR MANUAL"), "QMGR" },
	{ "SPLCAP", WORD(SHOWN, ON_OFF), "DISABLED" },
	{ "SSLCRLNL", NAME(KEPT), "" },
	{ "SSLCRYP", TEXT(KEPT, 256), "" },
	{ "SSLEV", WORD(KEPT, ON_OFF), "DISABLED" },
	{ "SSLFIPS", WORD(KEPT, YES_NO), "NO" },
	{ "SSLKEYR", TEXT(KEPT, 256), "" },
	{ "SSLRKEYC", NUMBER(KEPT, 0, NINES), "0" },
	{ "STATACLS", WORD(KEPT, "QMGR " LEVELS), "QMGR" },
	{ "STATCHL", WORD(KEPT, "NONE " LEVELS), "OFF" },
	{ "STATINT", NUMBER(KEPT, 1, 604800), "1800" },
	{ "STATMQI", WORD(KEPT, "ON OFF"), "OFF" },
	{ "STATQ", WORD(KEPT, "ON OFF NONE"), "OFF" },
	{ "STRSTPEV", WORD(KEPT, ON_OFF), "ENABLED" },
	{ "SUITEB", WORDS(KEPT, "NONE 128_BIT 192_BIT"), "NONE" },
	{ "SYNCPT", WORD(SHOWN, "AVAILABLE"), "AVAILABLE" },
	{ "TREELIFE", NUMBER(KEPT, 0, 604800), "1800" },
	{ "TRIGINT", NUMBER(KEPT, 0, NINES), "999999999" },
	{ "VERSION", TEXT(SHOWN, 16), QD_VERSION },
	{ "XRCAP", WORD(SHOWN, YES_NO), "NO" },
};

static const struct qd_object_class classes[] = {
	{
		.type = QD_OBJECT_QMGR,
		.keyword = "QMGR",
		.space = "QMGR",
		.noun = "queue manager",
		.attributes = qmgr_attributes,
		.attribute_count = QD_COUNT_OF(qmgr_attributes),
	},
	{
		.type = QD_OBJECT_QLOCAL,
		.keyword = "QLOCAL",
		.space = "QUEUE",
		.noun = "queue",
		.default_object = QD_DEFAULT_LOCAL_QUEUE,
		.holds_messages = true,
		.attributes = queue_attributes,
		.attribute_count = QD_COUNT_OF(queue_attributes),
	},
};

static const struct qd_initial_object initial_objects[] = {
	{ .type = QD_OBJECT_QLOCAL, .name = QD_DEFAULT_LOCAL_QUEUE },
	/* It has to take whatever any other queue has taken. */
	{ QD_OBJECT_QLOCAL, QD_DEAD_LETTER_QUEUE, { { "MAXMSGL", "104857600" } } },
};

int qd_class_find(enum qd_object_type type, const struct qd_object_class **class,
                  struct qd_error *error)
{
	for (size_t i = 0; i < QD_COUNT_OF(classes); i++) {
		if (classes[i].type == type) {
			*class = &classes[i];
			return 0;
		}
	}
	return qd_fail(error, QD_RC_OBJECT_TYPE_ERROR, "%d is not a type of object", (int)type);
}

const struct qd_initial_object *qd_initial_objects(size_t *count)
{
	*count = QD_COUNT_OF(initial_objects);
	return initial_objects;
}
