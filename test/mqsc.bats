# What the commands of MQSC do to objects.  qadmin.bats has the tool around them.
load helper

mqsc() {
	qadmin -e -c "$1"
}

# shows COMMAND LINE... - the command displays exactly these lines of JSON.
shows() {
	run -0 qadmin --json -c "$1"
	shift
	assert_output "$(printf '%s\n' "$@")"
}

# finds COMMAND NAME... - the command displays exactly these objects, in this order.
finds() {
	run --separate-stderr qadmin --json -c "$1"
	shift
	assert_equal "$(cut -d'"' -f4 <<<"$output" | paste -sd' ')" "$*"
	assert_equal "$status" $(($# > 0 ? 0 : 10))
}

# refuses COMMAND CAUSE
refuses() {
	run -10 qadmin -e -c "$1"
	assert_output --partial "$2"
}

is_read() {
	qadmin -c "DISPLAY QSTATUS($1) WHERE(IPPROCS EQ 1)" &>/dev/null
}

@test "a definition governs puts and gets" {
	mqsc 'DEFINE QLOCAL(FEES) MAXDEPTH(1) MAXMSGL(4)'
	run -65 qput FEES -d 12345
	qput FEES -d 1234
	run -75 qput FEES -d 1
	mqsc 'ALTER QLOCAL(FEES) MAXDEPTH(2) GET(DISABLED)'
	qput FEES -d 1
	run -75 qget FEES
	shows 'DIS QL(FEES) MAXMSGL CURDEPTH' '{"queue":"FEES","type":"QLOCAL","curdepth":2,"maxmsgl":4}'
}

@test "what is left out comes from the default object as it is now, or from LIKE" {
	mqsc 'DEF QL(OLD) DEFPRTY(3); ALTER QL(SYSTEM.DEFAULT.LOCAL.QUEUE) MAXDEPTH(9)'
	mqsc 'DEF QL(NEW); DEF QL(TWIN) LIKE(OLD) BOTHRESH(2); ALTER QL(OLD) DEFPRTY(4)'
	qput --create MADE </dev/null
	finds 'DIS QL(*) WHERE(MAXDEPTH EQ 9)' MADE NEW SYSTEM.DEFAULT.LOCAL.QUEUE
	finds 'DIS QL(*) WHERE(DEFPRTY EQ 3)' TWIN
	refuses 'DEF QL(X) LIKE(OLF)' 'LIKE: there is no queue OLF; did you mean OLD?'
	refuses 'DEF QA(X) LIKE(OLD)' 'OLD is of type QLOCAL, not QALIAS'
	refuses 'DELETE QL(SYSTEM.DEFAULT.LOCAL.QUEUE)' 'cannot be deleted'
}

@test "REPLACE sets every attribute afresh, and keeps the messages and the type" {
	mqsc 'DEFINE QLOCAL(FEES) DEFPRTY(3)'
	qput FEES -d kept
	refuses 'DEFINE QLOCAL(FEES) NOREPLACE' MQRC_OBJECT_ALREADY_EXISTS
	refuses 'DEFINE QALIAS(FEES) REPLACE' MQRC_OBJECT_TYPE_ERROR
	mqsc 'DEFINE REPLACE QLOCAL(FEES) BOTHRESH(1)'
	shows 'DIS Q(FEES) DEFPRTY BOTHRESH' '{"queue":"FEES","type":"QLOCAL","bothresh":1,"defprty":0}'
	assert_equal "$(qget FEES)" kept
}

@test "a queue with messages is deleted only with PURGE, and takes its log with it" {
	qput --create FEES -d old
	refuses 'DELETE QLOCAL(FEES)' 'FEES is not empty (CURDEPTH 1); add PURGE'
	assert_depth FEES 1
	mqsc 'DELETE QLOCAL(FEES) PURGE'
	assert_equal "$(find "$QDECK_HOME" -name 'FEES*')" ''
	run -66 qput FEES -d new
	refuses 'DELETE QLOCAL(FEES)' MQRC_UNKNOWN_OBJECT_NAME
	mqsc 'DELETE QLOCAL(FEES) IGNSTATE(YES); DEFINE QLOCAL(FEES)'
	assert_depth FEES 0
}

@test "CLEAR discards the messages, and like DELETE spares a queue that is open" {
	seq 1000 | qput --create FEES
	mqsc 'CLEAR QLOCAL(FEES)'
	assert_depth FEES 0
	background qget FEES -n 1 -w 60 >got
	wait_until is_read FEES
	refuses 'CLEAR QLOCAL(FEES)' MQRC_OBJECT_IN_USE
	refuses 'DELETE QLOCAL(FEES) PURGE' MQRC_OBJECT_IN_USE
	qput FEES -d later
	assert_exit 0 $!
	assert_equal "$(cat got)" later
}

@test "a mistake in a command says what to write instead, and changes nothing" {
	mqsc 'DEFINE QLOCAL(A)'
	qadmin --dump >before
	while IFS='|' read -r command cause; do
		refuses "$command" "$cause"
	done <<'END'
DEFIEN QLOCAL(B)|did you mean DEFINE?
MAXDEPTH(5)|does the line before it need a +
DEFINE QLOCL(B)|did you mean QLOCAL?
DEFINE QUEUE(B)|it takes QLOCAL, QALIAS
DEFINE QLOCAL|needs a name
DEFINE QLOCAL(B-1)|'B-1' cannot name a queue
DEFINE QLOCAL(SYSTEM.QDECK.MINE)|is reserved
DEFINE QLOCAL(B) REPLCE|did you mean REPLACE?
DEFINE QLOCAL(B) REPLACE NOREPLACE|not both
DEFINE QALIAS(B) MAXDEPTH(1)|a queue alias has no attribute MAXDEPTH
DEFINE QALIAS(B) TARGET(A) TARGQ(A)|not both
DEFINE CHANNEL(B)|needs CHLTYPE
DEFINE CHANNEL(B) CHLTYPE(SENDER)|give SDR, SVR
DEFINE CHANNEL(A.NAME.OF.21.LETTERS.) CHLTYPE(SDR)|1 to 20
DEFINE CHANNEL(B) CHLTYPE(SDR) CONAME(X)|did you mean CONNAME?
DEFINE NAMELIST(B) NAMES(A, B-1)|a name is
ALTER QLOCAL(A) MAXDEPTH(1) PUT(OFF)|give ENABLED or DISABLED
ALTER QLOCAL(A) MAXDEPTH(-1)|from 0 to 999999999
ALTER QLOCAL(A) MAXDEPTH(1,000)|takes one value
ALTER QLOCAL(A) MAXDEPTH|needs a value
ALTER QLOCAL(A) CURDEPTH(0)|can be displayed but not set
ALTER QLOCAL(A) SHARE(NO)|write SHARE or NOSHARE
ALTER QLOCAL(A) SHARE NOSHARE|not both
ALTER QLOCAL(A) CLUSTER(X) CLUSNL(Y)|cannot both be set
ALTER QLOCAL(A) HISTORY(SOON)|such as 12h
ALTER LISTENER(SYSTEM.DEFAULT.LISTENER.TCP) PORT(1) REPLACE|cannot have REPLACE
DEFINE LISTENER(B) PORT(1) ALTER QMGR DEADQ(A)|have a stray +
ALTER QMGR(X) DESCR(Y)|takes no name
DELETE QLOCAL(A) PRUGE|did you mean PURGE?
DISPLAY QLOCAL(*A)|one *, at its end
DISPLAY QLOCAL(A) CURDEPHT|did you mean CURDEPTH?
DISPLAY QLOCAL(*) WHERE(PUT GT ENABLED)|give EQ, NE
DISPLAY QLOCAL(*) WHERE(PUT NE ENABLE)|give ENABLED or DISABLED
DISPLAY QLOCAL(*) WHERE(CURDEPTH>0)|as in WHERE(CURDEPTH GT 0)
SET AUTHREC PROFILE(A) OBJTYPE(QUEUE) AUTHADD(GET)|PRINCIPAL or GROUP
SET AUTHREC PROFILE(A) OBJTYPE(QUEUE) GROUP(G) AUTHADD(READ)|cannot have 'READ'
SET CHLAUTH(A) ADDRESS(*)|needs TYPE
END
	qadmin --dump | diff before -
}

@test "a generic name finds every type of its family, in the order of their names" {
	mqsc "DEF QR(FX.A); DEF QL(FX.B); DEF QM(FX.C); DEF QA(FX.D); DEF QL('fx.e'); DEF PRO(FX.A)"
	finds 'DIS Q(FX.*)' FX.A FX.B FX.C FX.D
	finds "DIS Q('fx*')" fx.e
	finds 'DIS Q(FX.*) TYPE(QALIAS)' FX.D
	finds 'DIS Q(FX.*) TYPE(ALL) WHERE(MAXDEPTH GT 0)' FX.B FX.C
	shows 'DIS QR(FX*)' '{"queue":"FX.A","type":"QREMOTE"}'
	shows 'DIS PROCESS(FX*)' '{"process":"FX.A"}'
	finds 'DIS Q(GX*)'
	refuses 'DIS QL(FX.A)' 'FX.A is of type QREMOTE'
	refuses 'DIS QL(FX.E)' 'did you mean fx.e?'
	run -0 mqsc 'DIS Q(FX.C)'
	assert_output --regexp 'DEFSOPT\(EXCL\).*DEFTYPE\(TEMPDYN\).*NOSHARE'
}

@test "WHERE compares numbers, words, texts, durations and lists" {
	qadmin <<'END'
DEF QL(Q9) MAXDEPTH(9) DESCR('fees in') TRIGGER HISTORY(90M) CAPEXPRY(5)
DEF QL(Q10) MAXDEPTH(10) DESCR('fees out') PUT(DISABLED) HISTORY(1D)
DEF QL(Q11) MAXDEPTH(11)
DEF NL(N1) NAMES(EUR, CHF)
DEF NL(N2) NAMES(EUROPE)
DEF LISTENER(L1) PORT(999)
DEF LISTENER(L2) PORT(1414)
END
	while IFS='|' read -r display names; do
		read -ra expected <<<"$names"
		finds "DISPLAY $display" "${expected[@]}"
	done <<'END'
QL(Q*) WHERE(MAXDEPTH LT 10)|Q9
QL(Q*) WHERE(MAXDEPTH LE 10)|Q10 Q9
QL(Q*) WHERE(MAXDEPTH GT 10)|Q11
QL(Q*) WHERE(MAXDEPTH GE 10)|Q10 Q11
QL(Q*) WHERE(MAXDEPTH NE 10)|Q11 Q9
QL(Q*) WHERE(CAPEXPRY GT 1)|Q9
QL(Q*) WHERE(CAPEXPRY EQ NOLIMIT)|Q10 Q11
QL(Q*) WHERE(HISTORY LT 2H)|Q9
QL(Q*) WHERE(PUT EQ 'disabled')|Q10
QL(Q*) WHERE(TRIGGER EQ YES)|Q9
QL(Q*) WHERE(DESCR LK 'fees*')|Q10 Q9
QL(Q*) WHERE(DESCR NL 'fees o*')|Q11 Q9
QL(Q*) WHERE(DESCR EQ ' ')|Q11
QL(Q*) WHERE(DESCR EQ 'fees')|
NL(N*) WHERE(NAMES CT EUR)|N1
NL(N*) WHERE(NAMES EX EUR)|N2
NL(N*) WHERE(NAMES CTG EUR*)|N1 N2
NL(N*) WHERE(NAMES EXG C*)|N2
NL(N*) WHERE(NAMCOUNT EQ 2)|N1
LISTENER(*) WHERE(PORT GT 1000)|L2
END
}

@test "QSTATUS shows depth, users, uncommitted work and the last put" {
	qput --create FEES -d one
	mqsc 'DEFINE QLOCAL(FINES); DEFINE QALIAS(FOLDED)'
	mkfifo gate
	background qget FEES -- cat - gate >got
	wait_until test -s got
	shows 'DIS QS(F*) CURDEPTH IPPROCS UNCOM' \
		'{"queue":"FEES","type":"QUEUE","curdepth":1,"ipprocs":1,"uncom":1}' \
		'{"queue":"FINES","type":"QUEUE","curdepth":0,"ipprocs":0,"uncom":0}'
	finds "DIS QSTATUS(F*) TYPE(QUEUE) WHERE(LPUTDATE GT '2000')" FEES
	: >gate
	assert_exit 0 $!
	refuses 'DIS QSTATUS(FEEZ)' 'did you mean FEES?'
}

@test "the queue manager is altered and displayed without a name" {
	mqsc 'ALTER QMGR DEADQ(LOST) MAXMSGL(32768); PING QMGR; DEFINE QLOCAL(FEES)'
	shows 'DIS QMGR DEADQ' '{"qmname":"DEFAULT","deadq":"LOST"}'
	shows 'DIS QMSTATUS STATUS' '{"qmname":"DEFAULT","status":"RUNNING"}'
	run -65 qput FEES -f raw <(head -c 32769 /dev/zero)
	run -0 mqsc 'DISPLAY QMGR'
	assert_output --regexp "CRDATE\([0-9]{4}-[0-9]{2}-[0-9]{2}\).*MAXMSGL\(32768\)"
}

@test "one damaged queue does not hide the others, and can be deleted" {
	mqsc 'DEFINE QLOCAL(F1); DEFINE QLOCAL(F2); DEFINE QLOCAL(F3)'
	rm -r "$QDECK_HOME/DEFAULT/run" "$QDECK_HOME/DEFAULT/queues/F2.qlog"
	for subject in QLOCAL QSTATUS; do
		run -10 qadmin -e -c "DISPLAY $subject(F*) CURDEPTH"
		assert_output --regexp 'QUEUE\(F1\).*QUEUE\(F3\).*F2.*MQRC_OBJECT_DAMAGED'
	done
	refuses 'CLEAR QLOCAL(F2)' MQRC_OBJECT_DAMAGED
	qadmin --dump | grep -F "QLOCAL('F2')"
	mqsc 'DELETE QLOCAL(F2); DISPLAY QLOCAL(F*) CURDEPTH'
}

@test "each type of channel has its own defaults, and a client's its own name" {
	qadmin <<'END'
ALTER CHANNEL(SYSTEM.DEF.SENDER) CHLTYPE(SDR) BATCHSZ(7)
DEFINE CHANNEL(C.OUT) CHLTYPE(SDR)
DEFINE CHANNEL(C.IN) CHLTYPE(RCVR)
DEFINE CHANNEL(C.APPS) CHLTYPE(SVRCONN) ANYTHING('at all')
DEFINE CHANNEL(C.APPS) CHLTYPE(CLNTCONN)
END
	finds 'DIS CHL(C*) WHERE(BATCHSZ EQ 7)' C.OUT
	refuses 'ALTER CHANNEL(C.IN) CHLTYPE(SDR)' 'C.IN is of type RCVR, not SDR'
	refuses 'START CHANNEL(C.TYPO)' 'there is no channel C.TYPO'
	mqsc 'DELETE CHANNEL(C.IN); DELETE CHANNEL(C.APPS) CHLTABLE(CLNTTBL)'
	shows 'DIS CHL(C*) ANYTHING' '{"channel":"C.APPS","chltype":"SVRCONN","anything":"at all"}' \
		'{"channel":"C.OUT","chltype":"SDR"}'
}

@test "rights add up and are taken away one by one" {
	record="AUTHREC PROFILE('FX.**') OBJTYPE(QUEUE) GROUP('clerks')"
	mqsc "SET $record AUTHADD(ALLADM); SET $record AUTHADD(PUT, GET) AUTHRMV(DLT)"
	shows 'DISPLAY AUTHREC' \
		'{"profile":"FX.**","entity":"clerks","enttype":"GROUP","objtype":"QUEUE","authlist":["CHG","CLR","DSP","GET","PUT"]}'
	mqsc "SET $record AUTHRMV(ALL)"
	finds 'DISPLAY AUTHREC WHERE(AUTHLIST CT NONE)' 'FX.**'
	mqsc "DELETE $record"
	finds 'DISPLAY AUTHREC'
	refuses "DELETE $record" MQRC_UNKNOWN_OBJECT_NAME
}

@test "authority records are found by what their profiles cover, and by whom they are for" {
	for profile in 'FX.*' 'FX.**' '**.IN' 'F?.I*' FX.IN FX.IN.EU; do
		echo "SET AUTHREC PROFILE('$profile') OBJTYPE(QUEUE) GROUP(STAFF) AUTHADD(GET)"
	done | qadmin
	mqsc 'SET AUTHREC OBJTYPE(QMGR) PRINCIPAL(STAFF) AUTHADD(CONNECT)'
	finds 'DIS AUTHREC PROFILE(FX.IN)' '**.IN' 'F?.I*' 'FX.*' 'FX.**' FX.IN
	finds 'DIS AUTHREC PROFILE(FX.IN.EU)' 'FX.**' FX.IN.EU
	finds 'DIS AUTHREC PROFILE(FX)' 'FX.**'
	finds 'DIS AUTHREC PROFILE(A.IN.B.IN)' '**.IN'
	finds 'DIS AUTHREC PRINCIPAL(STAFF)' self
	finds 'DIS AUTHREC OBJTYPE(QMGR) GROUP(STAFF)'
}

@test "channel rules are told apart by whom they are for, and their lists are edited" {
	qadmin <<'END'
SET CHLAUTH(APPS) TYPE(ADDRESSMAP) ADDRESS('10.*') USERSRC(CHANNEL)
SET CHLAUTH(APPS) TYPE(ADDRESSMAP) ADDRESS(*) USERSRC(NOACCESS)
SET CHLAUTH(APPS) TYPE(BLOCKUSER) USERLIST('a', 'b')
SET CHLAUTH(APPS) TYPE(BLOCKUSER) USERLIST('c') ACTION(ADD)
SET CHLAUTH(APPS) TYPE(BLOCKUSER) USERLIST('a') ACTION(REMOVE)
END
	finds 'DIS CHLAUTH(APPS)' APPS APPS APPS
	refuses 'SET CHLAUTH(APPS) TYPE(ADDRESSMAP) ADDRESS(*)' 'add ACTION(REPLACE)'
	mqsc 'SET CHLAUTH(APPS) TYPE(ADDRESSMAP) ACTION(REMOVEALL)'
	shows 'DIS CHLAUTH(*) USERLIST' '{"chlauth":"APPS","userlist":["b","c"]}'
	mqsc "SET CHLAUTH(APPS) TYPE(BLOCKUSER) USERLIST('b', 'c') ACTION(REMOVE)"
	finds 'DIS CHLAUTH(*)'
}
