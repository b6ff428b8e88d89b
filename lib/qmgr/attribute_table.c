/*
 * attribute_table.c - every attribute of every type of object, as data.
 *
 * T1  A table is in the order of its keywords, which is the order of DISPLAY and of a dump.
 * T2  A stored definition leaves out what has its initial value, so that value never changes.
 * T3  An initial value is spelled as qd_attribute_parse spells it.
 * T4  A row says KEPT until something acts on the attribute, and then ACTS.  The warning that
 *     MQSC gives, and the check of qdeck-mqsc(5), follow from that word.
 * Rows hold no pointers, so they cost a starting process no relocations.
 */
#include "qmgr/attribute.h"

#include "base/error.h"
#include "format/topic.h"

#define NINES 999999999
#define ON_OFF "ENABLED DISABLED"
#define YES_NO "YES NO"
#define DELIVERY "ALL ALLAVAIL ALLDUR"
#define LEVELS "OFF LOW MEDIUM HIGH"
#define APPLICATION_TYPES                                                                          \
	"DEF UNIX WINDOWSNT WINDOWS DOS OS2 OS400 CICS IMS MVS WLM NSK VMS NOTESAGENT"
#define PROTECTED_TYPES                                                                            \
	"AUTHINFO CHANNEL CLNTCONN COMMINFO LISTENER NAMELIST PROCESS QMGR QUEUE RQMNAME SERVICE TOPIC"
#define AUTHORITIES                                                                                \
	"ALTUSR BROWSE CHG CLR CONNECT CRT CTRL CTRLX DLT DSP GET INQ PASSALL PASSID PUB PUT RESUME SET SETALL SETID SUB SYSTEM"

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
#define NAMES(traits) QD_KIND_NAMES, traits, 0, QD_VALUE_MAX, ""
#define STRING(traits) TEXT((traits) | QD_TRAIT_EXACT, QD_TOPIC_MAX)
#define SERVERS(traits, bytes) TEXT((traits) | QD_TRAIT_SERVERS, bytes)
#define PATH(traits) TEXT((traits) | QD_TRAIT_PATH, 1024)
#define LIST(traits, bytes) QD_KIND_LIST, traits, 0, bytes, ""

/* The types that have a row of a shared table; a row that names none is for all. */
#define L QD_MEMBER_QLOCAL
#define M QD_MEMBER_QMODEL
#define A QD_MEMBER_QALIAS
#define R QD_MEMBER_QREMOTE
#define LM (L | M)
#define LMA (L | M | A)
#define LAR (L | A | R)
#define CLUSTERED (QD_MEMBER_CLUSSDR | QD_MEMBER_CLUSRCVR)
#define DRAINING (QD_MEMBER_SDR | QD_MEMBER_SVR)
#define SENDING (DRAINING | CLUSTERED)
#define CALLING (DRAINING | QD_MEMBER_RQSTR)
#define RECEIVING (QD_MEMBER_RCVR | QD_MEMBER_RQSTR | QD_MEMBER_CLUSRCVR)

#define TABLE(name, rows) const struct qd_attribute_table name = { rows, QD_COUNT_OF(rows) }

static const struct qd_attribute queue_rows[] = {
	{ "ACCTQ", WORD(KEPT | LM, "QMGR ON OFF"), "QMGR" },
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "BOQNAME", NAME(ACTS | LM), "" },
	{ "BOTHRESH", NUMBER(ACTS | LM, 0, NINES), "0" },
	{ "CAPEXPRY", NUMBER_OR(ACTS, 1, NINES, "NOLIMIT"), "NOLIMIT" },
	{ "CFSTRUCT", TEXT(KEPT | LM, QD_NAME_MAX), "" },
	{ "CLCHNAME", TEXT(KEPT | LM, 20), "" },
	{ "CLUSNL", NAME(ACTS | LAR), "" },
	{ "CLUSTER", TEXT(ACTS | LAR, QD_NAME_MAX), "" },
	{ "CLWLPRTY", NUMBER(ACTS | LAR, 0, 9), "0" },
	{ "CLWLRANK", NUMBER(ACTS | LAR, 0, 9), "0" },
	{ "CLWLUSEQ", WORD(ACTS | L, "QMGR LOCAL ANY"), "QMGR" },
	{ "CMDSCOPE", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "CRDATE", TEXT(SHOWN | LM, 10), "" },
	{ "CRTIME", TEXT(SHOWN | LM, 8), "" },
	{ "CURDEPTH", NUMBER(LIVE | L, 0, INT64_MAX), "0" },
	{ "CUSTOM", TEXT(KEPT, 128), "" },
	{ "DEFBIND", WORD(ACTS | LAR, "OPEN NOTFIXED GROUP"), "OPEN" },
	{ "DEFPRESP", WORD(KEPT, "SYNC ASYNC"), "SYNC" },
	{ "DEFPRTY", NUMBER(ACTS, 0, QD_PRIORITY_MAX), "0" },
	{ "DEFPSIST", WORD(ACTS, YES_NO), "YES" },
	{ "DEFREADA", WORD(KEPT | LMA, "NO YES DISABLED"), "NO" },
	{ "DEFSOPT", WORD(ACTS | L, "SHARED EXCL"), "SHARED" },
	{ "DEFSOPT", WORD(ACTS | M, "SHARED EXCL"), "EXCL" },
	{ "DEFTYPE", WORD(SHOWN | L, "PREDEFINED PERMDYN TEMPDYN"), "PREDEFINED" },
	{ "DEFTYPE", WORD(ACTS | M, "TEMPDYN PERMDYN SHAREDYN"), "TEMPDYN" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "DISTL", WORD(KEPT | LM, YES_NO), "NO" },
	{ "GET", WORD(ACTS | LMA, ON_OFF), "ENABLED" },
	{ "HARDENBO", FLAG(KEPT | LM), "YES" },
	{ "HISTORY", DURATION_OR(ACTS | LM, "RECENT NONE FOREVER"), "RECENT" },
	{ "HISTSIZE", NUMBER_OR(ACTS | LM, 1, INT64_MAX, "NOLIMIT"), "NOLIMIT" },
	{ "IMGRCOVQ", WORD(KEPT | LM, "YES NO QMGR"), "QMGR" },
	{ "INDXTYPE", WORD(KEPT | LM, "NONE MSGID CORRELID GROUPID MSGTOKEN"), "NONE" },
	{ "INITQ", NAME(ACTS | LM), "" },
	{ "IPPROCS", NUMBER(LIVE | L, 0, INT64_MAX), "0" },
	{ "MAXDEPTH", NUMBER(ACTS | LM, 0, NINES), "999999999" },
	{ "MAXFSIZE", NUMBER_OR(KEPT | LM, 1, NINES, "DEFAULT"), "DEFAULT" },
	{ "MAXMSGL", NUMBER(ACTS | LM, 0, (int64_t)QD_BODY_MAX), "4194304" },
	{ "MONQ", WORD(KEPT | LM, "QMGR " LEVELS), "QMGR" },
	{ "MSGDLVSQ", WORD(ACTS | LM, "PRIORITY FIFO"), "PRIORITY" },
	{ "NPMCLASS", WORD(ACTS | LM, "NORMAL HIGH"), "NORMAL" },
	{ "OPPROCS", NUMBER(LIVE | L, 0, INT64_MAX), "0" },
	{ "OTELPCTL", WORD(KEPT, "QMGR MANUAL AUTO"), "QMGR" },
	{ "OTELTRAC", WORD(KEPT, "QMGR ON OFF"), "QMGR" },
	{ "PROCESS", NAME(ACTS | LM), "" },
	{ "PROPCTL", WORD(ACTS | LMA, "COMPAT ALL FORCE NONE V6COMPAT"), "COMPAT" },
	{ "PUT", WORD(ACTS, ON_OFF), "ENABLED" },
	{ "QDEPTHHI", NUMBER(ACTS | LM, 0, 100), "80" },
	{ "QDEPTHLO", NUMBER(ACTS | LM, 0, 100), "20" },
	{ "QDPHIEV", WORD(ACTS | LM, ON_OFF), "DISABLED" },
	{ "QDPLOEV", WORD(ACTS | LM, ON_OFF), "DISABLED" },
	{ "QDPMAXEV", WORD(ACTS | LM, ON_OFF), "ENABLED" },
	{ "QSGDISP", WORD(ACTS | LM, "QMGR COPY GROUP SHARED PRIVATE"), "QMGR" },
	{ "QSGDISP", WORD(KEPT | A | R, "QMGR COPY GROUP SHARED PRIVATE"), "QMGR" },
	{ "QSVCIEV", WORD(ACTS | LM, "HIGH OK NONE"), "NONE" },
	{ "QSVCINT", NUMBER(ACTS | LM, 0, NINES), "999999999" },
	{ "RETINTVL", NUMBER(KEPT | LM, 0, NINES), "999999999" },
	{ "RNAME", NAME(ACTS | R), "" },
	{ "RQMNAME", NAME(ACTS | R), "" },
	{ "SCOPE", WORD(KEPT | LAR, "QMGR CELL"), "QMGR" },
	{ "SHARE", FLAG(ACTS | L), "YES" },
	{ "SHARE", FLAG(ACTS | M), "NO" },
	{ "STATQ", WORD(KEPT | LM, "QMGR ON OFF"), "QMGR" },
	{ "STGCLASS", TEXT(KEPT | LM, QD_NAME_MAX), "" },
	{ "STREAMQ", NAME(ACTS | LM), "" },
	{ "STRMQOS", WORD(ACTS | LM, "BESTEF MUSTDUP"), "BESTEF" },
	{ "TAKEOVER", NUMBER(ACTS | LM, 1, 86400), "30" },
	{ "TARGET", NAME(ACTS | A), "" },
	{ "TARGTYPE", WORD(ACTS | A, "QUEUE TOPIC"), "QUEUE" },
	{ "TRIGDATA", TEXT(ACTS | LM, 64), "" },
	{ "TRIGDPTH", NUMBER(ACTS | LM, 1, NINES), "1" },
	{ "TRIGGER", FLAG(ACTS | LM), "NO" },
	{ "TRIGMPRI", NUMBER(ACTS | LM, 0, QD_PRIORITY_MAX), "0" },
	{ "TRIGTYPE", WORD(ACTS | LM, "FIRST EVERY DEPTH NONE"), "FIRST" },
	{ "UNCOM", NUMBER(LIVE | L, 0, INT64_MAX), "0" },
	{ "USAGE", WORD(ACTS | LM, "NORMAL XMITQ"), "NORMAL" },
	{ "XMITQ", NAME(ACTS | R), "" },
};
TABLE(qd_queue_attributes, queue_rows);

static const struct qd_attribute qmgr_rows[] = {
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
	{ "AUTHEVSC", WORD(KEPT, "FAILURES ALLCONNS ALLCHECKS"), "FAILURES" },
	{ "AUTHOREV", WORD(ACTS, ON_OFF), "DISABLED" },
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
	{ "CLWLUSEQ", WORD(ACTS, "LOCAL ANY"), "LOCAL" },
	{ "CMDEV", WORD(KEPT, ON_OFF " NODISPLAY"), "DISABLED" },
	{ "CMDLEVEL", NUMBER(SHOWN, 0, NINES), "900" },
	{ "COMMANDQ", NAME(SHOWN), "" },
	{ "CONFIGEV", WORD(ACTS, ON_OFF), "DISABLED" },
	{ "CONNAUTH", NAME(KEPT), "SYSTEM.DEFAULT.AUTHINFO.IDPWOS" },
	{ "CRDATE", TEXT(SHOWN, 10), "" },
	{ "CRTIME", TEXT(SHOWN, 8), "" },
	{ "CUSTOM", TEXT(KEPT, 128), "" },
	{ "DEADQ", NAME(ACTS), QD_DEAD_LETTER_QUEUE },
	{ "DEFCLXQ", WORD(KEPT, "SCTQ CHANNEL"), "SCTQ" },
	{ "DEFXMITQ", NAME(ACTS), "" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "DISTL", WORD(SHOWN, YES_NO), "NO" },
	{ "IMGINTVL", NUMBER_OR(KEPT, 1, NINES, "OFF"), "60" },
	{ "IMGLOGLN", NUMBER_OR(KEPT, 1, NINES, "OFF"), "OFF" },
	{ "IMGRCOVO", WORD(KEPT, YES_NO), "YES" },
	{ "IMGRCOVQ", WORD(KEPT, YES_NO), "YES" },
	{ "IMGSCHED", WORD(KEPT, "MANUAL AUTO"), "MANUAL" },
	{ "INHIBTEV", WORD(ACTS, ON_OFF), "DISABLED" },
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
	{ "NATSCA", PATH(ACTS), "" },
	{ "NATSCERT", PATH(ACTS), "" },
	{ "NATSCRED", PATH(ACTS), "" },
	{ "NATSKEY", PATH(ACTS), "" },
	{ "NATSREPL", NUMBER_OR(ACTS, 1, 5, "AUTO"), "AUTO" },
	{ "NATSURL", SERVERS(ACTS, 1024), "" },
	{ "NATSWAIT", NUMBER(ACTS, 100, 600000), "5000" },
	{ "OTELPCTL", WORD(KEPT, "MANUAL AUTO"), "MANUAL" },
	{ "OTELTRAC", WORD(KEPT, "ON OFF NONE"), "OFF" },
	{ "PARENT", NAME(KEPT), "" },
	{ "PERFMEV", WORD(ACTS, ON_OFF), "DISABLED" },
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
TABLE(qd_qmgr_attributes, qmgr_rows);

static const struct qd_attribute process_rows[] = {
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "APPLICID", TEXT(ACTS, 256), "" },
	{ "APPLTYPE", NUMBER_OR(ACTS, 0, NINES, APPLICATION_TYPES), "UNIX" },
	{ "CMDSCOPE", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "ENVRDATA", TEXT(ACTS, 128), "" },
	{ "QSGDISP", WORD(KEPT, "QMGR COPY GROUP PRIVATE"), "QMGR" },
	{ "USERDATA", TEXT(ACTS, 128), "" },
};
TABLE(qd_process_attributes, process_rows);

static const struct qd_attribute namelist_rows[] = {
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "CMDSCOPE", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "NAMCOUNT", NUMBER(SHOWN, 0, NINES), "0" },
	{ "NAMES", NAMES(ACTS), "" },
	{ "NLTYPE", WORD(KEPT, "NONE QUEUE Q CLUSTER AUTHINFO"), "NONE" },
	{ "QSGDISP", WORD(KEPT, "QMGR COPY GROUP PRIVATE"), "QMGR" },
};
TABLE(qd_namelist_attributes, namelist_rows);

static const struct qd_attribute channel_rows[] = {
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "BATCHHB", NUMBER(KEPT | SENDING, 0, 999999), "0" },
	{ "BATCHINT", NUMBER(KEPT | SENDING, 0, NINES), "0" },
	{ "BATCHLIM", NUMBER(KEPT | SENDING, 0, 999999), "5000" },
	{ "BATCHSZ", NUMBER(ACTS, 1, 9999), "50" },
	{ "CERTLABL", TEXT(KEPT, 64), "" },
	{ "CLUSNL", NAME(ACTS | CLUSTERED), "" },
	{ "CLUSTER", TEXT(ACTS | CLUSTERED, QD_NAME_MAX), "" },
	{ "CLWLPRTY", NUMBER(ACTS | CLUSTERED, 0, 9), "0" },
	{ "CLWLRANK", NUMBER(ACTS | CLUSTERED, 0, 9), "0" },
	{ "CLWLWGHT", NUMBER(ACTS | CLUSTERED, 1, 99), "50" },
	{ "CMDSCOPE", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "COMPHDR", WORDS(KEPT, "NONE SYSTEM"), "NONE" },
	{ "COMPMSG", WORDS(KEPT, "NONE RLE ZLIBFAST ZLIBHIGH LZ4FAST LZ4HIGH ANY"), "NONE" },
	{ "CONNAME", SERVERS(ACTS | CALLING, 264), "" },
	{ "CONNAME", SERVERS(KEPT | CLUSTERED, 264), "" },
	{ "CONVERT", WORD(KEPT | SENDING, YES_NO), "NO" },
	{ "DEFCDISP", WORD(KEPT, "PRIVATE SHARED FIXSHARED"), "PRIVATE" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "DISCINT", NUMBER(KEPT | SENDING, 0, 999999), "6000" },
	{ "HBINT", NUMBER(ACTS, 0, 999999), "300" },
	{ "KAINT", NUMBER_OR(KEPT, 0, 99999, "AUTO"), "AUTO" },
	{ "LOCLADDR", TEXT(KEPT, 48), "" },
	{ "LONGRTY", NUMBER(ACTS | SENDING, 0, NINES), "999999999" },
	{ "LONGTMR", NUMBER(ACTS | SENDING, 0, NINES), "1200" },
	{ "MAXMSGL", NUMBER(ACTS, 0, (int64_t)QD_BODY_MAX), "4194304" },
	{ "MCANAME", TEXT(KEPT, 20), "" },
	{ "MCATYPE", WORD(KEPT | DRAINING | QD_MEMBER_RQSTR, "PROCESS THREAD"), "PROCESS" },
	{ "MCATYPE", WORD(KEPT | CLUSTERED, "PROCESS THREAD"), "THREAD" },
	{ "MCAUSER", TEXT(ACTS, 1024), "" },
	{ "MODENAME", TEXT(KEPT, 8), "" },
	{ "MONCHL", WORD(KEPT, "QMGR " LEVELS), "QMGR" },
	{ "MRDATA", TEXT(KEPT, 32), "" },
	{ "MREXIT", TEXT(KEPT, 128), "" },
	{ "MRRTY", NUMBER(ACTS | RECEIVING, 0, NINES), "10" },
	{ "MRTMR", NUMBER(ACTS | RECEIVING, 0, NINES), "1000" },
	{ "MSGDATA", LIST(KEPT, 999), "" },
	{ "MSGEXIT", LIST(KEPT, 999), "" },
	{ "NETPRTY", NUMBER(KEPT | QD_MEMBER_CLUSRCVR, 0, 9), "0" },
	{ "NPMSPEED", WORD(KEPT, "FAST NORMAL"), "FAST" },
	{ "PASSWORD", TEXT(KEPT, 256), "" },
	{ "PROPCTL", WORD(KEPT | SENDING, "COMPAT NONE ALL"), "COMPAT" },
	{ "PUTAUT", WORD(ACTS | RECEIVING, "DEF CTX ONLYMCA ALTMCA"), "DEF" },
	{ "QSGDISP", WORD(KEPT, "QMGR COPY GROUP PRIVATE"), "QMGR" },
	{ "RCVDATA", LIST(KEPT, 999), "" },
	{ "RCVEXIT", LIST(KEPT, 999), "" },
	{ "RESETSEQ", NUMBER_OR(SHOWN, 0, NINES, "NO"), "NO" },
	{ "SCYDATA", TEXT(KEPT, 32), "" },
	{ "SCYEXIT", TEXT(KEPT, 128), "" },
	{ "SENDDATA", LIST(KEPT, 999), "" },
	{ "SENDEXIT", LIST(KEPT, 999), "" },
	{ "SEQWRAP", NUMBER(KEPT, 100, NINES), "999999999" },
	{ "SHORTRTY", NUMBER(ACTS | SENDING, 0, NINES), "10" },
	{ "SHORTTMR", NUMBER(ACTS | SENDING, 0, NINES), "60" },
	{ "SPLPROT", WORD(KEPT, "PASSTHRU REMOVE ASPOLICY"), "PASSTHRU" },
	{ "SSLCAUTH", WORD(KEPT | RECEIVING | QD_MEMBER_SVR, "REQUIRED OPTIONAL"), "REQUIRED" },
	{ "SSLCIPH", TEXT(ACTS, 64), "" },
	{ "SSLPEER", TEXT(KEPT, 1024), "" },
	{ "STATCHL", WORD(KEPT, "QMGR " LEVELS), "QMGR" },
	{ "TPNAME", TEXT(KEPT, 64), "" },
	{ "TRPTYPE", WORD(KEPT, "TCP LU62 NETBIOS SPX"), "TCP" },
	{ "USEDLQ", WORD(ACTS, YES_NO), "YES" },
	{ "USERID", TEXT(KEPT, 1024), "" },
	{ "XMITQ", NAME(ACTS | DRAINING), "" },
};
TABLE(qd_channel_attributes, channel_rows);

/* What starts as ASPARENT is inherited along the tree of topics. */
static const struct qd_attribute topic_rows[] = {
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "CLROUTE", WORD(KEPT, "DIRECT TOPICHOST"), "DIRECT" },
	{ "CLUSTER", TEXT(ACTS, QD_NAME_MAX), "" },
	{ "CMDSCOPE", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "COMMINFO", NAME(KEPT), "" },
	{ "CUSTOM", TEXT(KEPT, 128), "" },
	{ "DEFPRESP", WORD(KEPT, "ASPARENT SYNC ASYNC"), "ASPARENT" },
	{ "DEFPRTY", NUMBER_OR(ACTS, 0, QD_PRIORITY_MAX, "ASPARENT"), "ASPARENT" },
	{ "DEFPSIST", WORD(ACTS, "ASPARENT " YES_NO), "ASPARENT" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "DURSUB", WORD(ACTS, "ASPARENT " YES_NO), "ASPARENT" },
	{ "MCAST", WORD(KEPT, "ASPARENT " ON_OFF " ONLY"), "ASPARENT" },
	{ "MDURMDL", NAME(KEPT), "" },
	{ "MNDURMDL", NAME(KEPT), "" },
	{ "NPMSGDLV", WORD(ACTS, "ASPARENT " DELIVERY), "ASPARENT" },
	{ "PMSGDLV", WORD(ACTS, "ASPARENT " DELIVERY), "ASPARENT" },
	{ "PROXYSUB", WORD(KEPT, "FIRSTUSE FORCE"), "FIRSTUSE" },
	{ "PUB", WORD(ACTS, "ASPARENT " ON_OFF), "ASPARENT" },
	{ "PUBSCOPE", WORD(ACTS, "ASPARENT ALL QMGR"), "ASPARENT" },
	{ "QSGDISP", WORD(KEPT, "QMGR COPY GROUP PRIVATE"), "QMGR" },
	{ "SUB", WORD(ACTS, "ASPARENT " ON_OFF), "ASPARENT" },
	{ "SUBSCOPE", WORD(ACTS, "ASPARENT ALL QMGR"), "ASPARENT" },
	{ "TOPICSTR", STRING(ACTS), "" },
	{ "TYPE", WORD(KEPT, "LOCAL"), "LOCAL" },
	{ "USEDLQ", WORD(ACTS, "ASPARENT " YES_NO), "ASPARENT" },
	{ "WILDCARD", WORD(ACTS, "PASSTHRU BLOCK"), "PASSTHRU" },
};
TABLE(qd_topic_attributes, topic_rows);

static const struct qd_attribute subscription_rows[] = {
	{ "ACTCONN", WORD(LIVE, YES_NO), "NO" },
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "CMDSCOPE", TEXT(KEPT, QD_NAME_MAX), "" },
	{ "CRDATE", TEXT(SHOWN, 10), "" },
	{ "CRTIME", TEXT(SHOWN, 8), "" },
	{ "DESCR", TEXT(ACTS, 64), "" },
	{ "DEST", NAME(ACTS), "" },
	{ "DESTCLAS", WORD(ACTS, "PROVIDED MANAGED"), "PROVIDED" },
	{ "DESTCORL", TEXT(ACTS, 48), "" },
	{ "DESTQMGR", NAME(ACTS), "" },
	{ "DURABLE", WORD(ACTS, YES_NO), "YES" },
	{ "EXPIRY", NUMBER_OR(ACTS, 0, NINES, "UNLIMITED"), "UNLIMITED" },
	{ "PATTERN", STRING(SHOWN), "" },
	{ "PSPROP", WORD(KEPT, "NONE COMPAT MSGPROP RFH2"), "MSGPROP" },
	{ "PUBACCT", TEXT(KEPT, 64), "" },
	{ "PUBAPPID", TEXT(KEPT, 32), "" },
	{ "PUBPRTY", NUMBER_OR(ACTS, 0, QD_PRIORITY_MAX, "ASPUB ASQDEF"), "ASPUB" },
	{ "REQONLY", WORD(ACTS, YES_NO), "NO" },
	{ "SELECTOR", STRING(ACTS), "" },
	{ "SUBLEVEL", NUMBER(KEPT, 0, 9), "1" },
	{ "SUBSCOPE", WORD(ACTS, "ALL QMGR"), "ALL" },
	{ "SUBTYPE", WORD(SHOWN, "ADMIN API"), "ADMIN" },
	{ "SUBUSER", TEXT(KEPT, 64), "" },
	{ "TOPICOBJ", NAME(ACTS), "" },
	{ "TOPICSTR", STRING(ACTS), "" },
	{ "USERDATA", STRING(ACTS), "" },
	{ "VARUSER", WORD(KEPT, "ANY FIXED"), "ANY" },
	{ "WSCHEMA", WORD(ACTS, "TOPIC CHAR"), "TOPIC" },
};
TABLE(qd_subscription_attributes, subscription_rows);

static const struct qd_attribute authrec_rows[] = {
	{ "AUTHLIST", WORDS(ACTS, "NONE " AUTHORITIES), "NONE" },
	{ "ENTITY", TEXT(ACTS, 1024), "" },
	{ "ENTTYPE", WORD(ACTS, "PRINCIPAL GROUP"), "GROUP" },
	{ "OBJTYPE", WORD(ACTS, PROTECTED_TYPES), "QMGR" },
	{ "PROFILE", TEXT(ACTS, 256), "" },
};
TABLE(qd_authrec_attributes, authrec_rows);

/* All that is known of the types that take any keyword. */
static const struct qd_attribute common_rows[] = {
	{ "ALTDATE", TEXT(SHOWN, 10), "" },
	{ "ALTTIME", TEXT(SHOWN, 8), "" },
	{ "DESCR", TEXT(ACTS, 64), "" },
};
TABLE(qd_common_attributes, common_rows);

const struct qd_attribute qd_unlisted_attribute = { "",
	                                            LIST(KEPT | QD_TRAIT_UNLISTED, QD_VALUE_MAX),
	                                            "" };
