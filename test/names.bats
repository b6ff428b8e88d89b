# names.bats - aliases, remote queues, shared queues and streaming queues.

load helper

@test "an alias puts and gets its target's messages, with its own defaults" {
	admin 'DEF QL(BOOK) DEFPRTY(2)' 'DEF QA(DESK) TARGET(BOOK) DEFPRTY(7) DEFPSIST(NO)'
	qput BOOK -d direct
	qput --create DESK -d aliased
	assert_depth DESK 2
	run -0 qget DESK --printf '{body} {priority} {persistent}\n'
	assert_output $'aliased 7 false\ndirect 2 true'
}

@test "an alias and its target can each inhibit, and the error names the one that does" {
	admin 'DEF QL(BOOK)' 'DEF QA(IN) TARGET(BOOK) GET(DISABLED)' 'DEF QA(OUT) TARGET(BOOK) PUT(DISABLED)'
	qput IN -d one
	fails_with 75 2016 qget IN
	assert_output --partial 'gets from IN'
	fails_with 75 2051 qput OUT -d two
	assert_output --partial 'puts to OUT'
	assert_equal "$(qget OUT)" one
	admin 'ALTER QL(BOOK) PUT(DISABLED)'
	fails_with 75 2051 qput IN -d three
	assert_output --partial 'puts to BOOK'
}

@test "the lowest CAPEXPRY on the way applies" {
	admin 'DEF QL(BOOK) CAPEXPRY(999999)' 'DEF QA(BRIEF) TARGET(BOOK) CAPEXPRY(1)'
	qput BOOK -d stays
	qput BRIEF -d goes
	wait_until depth_is BOOK 1
	assert_equal "$(qget BOOK)" stays
}

@test "a name that leads nowhere says why" {
	admin 'DEF QL(BOOK)' 'DEF QA(BLANK)' 'DEF QA(TYPO) TARGET(BOOKS)' 'DEF QA(TWICE) TARGET(TYPO)' \
		'DEF QM(MOULD)' 'DEF QA(MOULDY) TARGET(MOULD)' 'DEF QR(ROUND) RNAME(ROUND)' \
		'DEF QA(SILENT) TARGTYPE(TOPIC) TARGET(NEWS)' 'DEF QR(PEER) RQMNAME(OSLO)'
	fails_with 66 2082 qput BLANK -d x
	fails_with 66 2082 qput TYPO -d x
	assert_output --partial 'BOOK?'
	fails_with 66 2001 qput TWICE -d x
	fails_with 66 2001 qput MOULDY -d x
	fails_with 66 2001 qput ROUND -d x
	fails_with 66 2082 qput SILENT -d x
	fails_with 64 2184 qput PEER -d x
	fails_with 64 2057 qput MOULD -d x
}

@test "a reader whose alias is pointed elsewhere stops, and takes nothing from the old queue" {
	admin 'DEF QL(OLD)' 'DEF QL(NEW)' 'DEF QA(DESK) TARGET(OLD)'
	qput OLD -d first
	background qget --follow DESK >got 2>errors
	wait_until depth_is OLD 0
	admin 'ALTER QA(DESK) TARGET(NEW)'
	qput OLD -d second
	assert_exit 75 $!
	grep -q MQRC_OBJECT_CHANGED errors
	assert_equal "$(cat got)" first
}

@test "a put to an alias of a topic is published" {
	admin "DEF TOPIC(RATES) TOPICSTR('fx/rates')" 'DEF QL(A)' 'DEF QL(B)' \
		"DEF SUB(A) TOPICSTR('fx/#') DEST(A)" "DEF SUB(B) TOPICSTR('fx/rates') DEST(B)" \
		'DEF QA(FEED) TARGTYPE(TOPIC) TARGET(RATES) DEFPRTY(5)'
	qput FEED -d 1.08
	assert_equal "$(qget A --printf '{body} {topic} {priority}')" '1.08 fx/rates 5'
	assert_equal "$(qget B)" 1.08
	fails_with 64 2045 qget FEED
	admin 'ALTER QA(FEED) PUT(DISABLED)'
	fails_with 75 2051 qput FEED -d 1.09
}

@test "a message for a remote queue waits on a transmission queue, and keeps its destination" {
	admin 'DEF QL(OSLO) USAGE(XMITQ)' 'DEF QL(FAST) USAGE(XMITQ)' 'DEF QL(HUB) USAGE(XMITQ)' \
		'DEF QR(BY.NAME) RNAME(IN) RQMNAME(OSLO)' 'DEF QR(BY.XMITQ) RNAME(IN) RQMNAME(OSLO) XMITQ(FAST)' \
		'DEF QR(NORWAY) RQMNAME(OSLO)' 'DEF QR(BY.ALIAS) RNAME(IN) RQMNAME(NORWAY)' \
		'DEF QR(BY.DEFAULT) RNAME(IN) RQMNAME(LIMA)' 'DEF QA(NEAR) TARGET(BY.NAME)' 'ALTER QMGR DEFXMITQ(HUB)'
	for name in BY.NAME BY.XMITQ BY.ALIAS BY.DEFAULT NEAR; do
		qput $name -d $name
	done
	local format='{body} {remote_queue}@{remote_qmgr};'
	assert_equal "$(qbrowse OSLO --printf "$format")" 'BY.NAME IN@OSLO;BY.ALIAS IN@OSLO;NEAR IN@OSLO;'
	assert_equal "$(qbrowse FAST --printf "$format")" 'BY.XMITQ IN@OSLO;'
	qget HUB -f jsonl | qput FAST -f jsonl
	assert_equal "$(qget FAST --where "remote_qmgr = 'LIMA'" --printf "$format")" 'BY.DEFAULT IN@LIMA;'
	fails_with 64 2045 qget BY.NAME
}

@test "a remote queue with no fit transmission queue says what it lacks" {
	admin 'DEF QL(PLAIN)' 'DEF QA(ALIAS)' 'DEF QR(A) RNAME(IN) RQMNAME(LIMA)' 'DEF QR(B) LIKE(A) XMITQ(NONE)' \
		'DEF QR(C) LIKE(A) XMITQ(PLAIN)' 'DEF QR(D) LIKE(A) XMITQ(ALIAS)'
	fails_with 66 2087 qput A -d x
	fails_with 66 2196 qput B -d x
	fails_with 66 2092 qput C -d x
	fails_with 66 2091 qput D -d x
	for pair in NONE:2197 ALIAS:2198 PLAIN:2199; do
		admin "ALTER QMGR DEFXMITQ(${pair%:*})"
		fails_with 66 "${pair#*:}" qput A -d x
	done
	assert_depth PLAIN 0
}

@test "a reply-to name that is a remote definition stands for its target" {
	admin 'DEF QL(WORK)' 'DEF QR(BACK) RNAME(ANSWERS) RQMNAME(HOME.FAST)'
	qput WORK -d x --reply-to BACK
	qput WORK -d x --reply-to BACK@ELSEWHERE
	assert_equal "$(qget WORK --printf '{reply_to}@{reply_to_qmgr} ')" 'ANSWERS@HOME.FAST BACK@ELSEWHERE '
}

@test "subscriptions and backout queues go through aliases and to other queue managers" {
	admin 'DEF QL(OSLO) USAGE(XMITQ)' "DEF SUB(FAR) TOPICSTR('t') DEST(IN) DESTQMGR(OSLO)" \
		'DEF QL(FAILED)' 'DEF QA(BIN) TARGET(FAILED)' 'DEF QL(WORK) BOQNAME(BIN)' \
		'DEF QA(SELF) TARGET(LOOP)' 'DEF QL(LOOP) BOQNAME(SELF)'
	qpub t -d news
	assert_equal "$(qget OSLO --printf '{body} {remote_queue}')" 'news IN'
	qput WORK -d bad
	qput LOOP -d worse
	run -1 qwork WORK -- sh -c 'exit 65'
	run -1 qwork LOOP -- sh -c 'exit 65'
	assert_equal "$(qget FAILED)" bad
	assert_equal "$(qget SYSTEM.DEAD.LETTER.QUEUE)" worse
}

@test "with no servers a cluster queue is a local one, and a shared queue says what it needs" {
	run qadmin -c 'DEF QL(SHARED) QSGDISP(SHARED); DEF QL(HERE) CLUSTER(EU); DEF QA(THERE) TARGET(FAR) CLUSTER(EU)'
	assert_output --partial 'All valid MQSC commands were processed'
	qput HERE -d x
	run -69 qput SHARED -d x
	assert_output --partial 'no NATS server is named'
	assert_depth SHARED 0
	fails_with 66 2082 qput THERE -d x
	assert_output --partial 'there is no queue FAR'
}

@test "a streaming queue gets a copy with the same ids, no expiry, and no further copy" {
	admin 'DEF QL(PAY) STREAMQ(AUDIT) DEFPRTY(4)' 'DEF QL(AUDIT) STREAMQ(PAY)' "DEF SUB(S) TOPICSTR('t') DEST(PAY)"
	printf 'a\nb\n' | qput PAY --correl-id order --expiry 1h
	qpub t -d c
	local format='{body} {msg_id} {correl_id} {priority} {put_time}\n'
	assert_depth PAY 3
	assert_equal "$(qbrowse AUDIT --printf "$format")" "$(qbrowse PAY --printf "$format")"
	assert_equal "$(qbrowse AUDIT --where 'expires IS NOT NULL')" ''
	run ! qput PAY -- sh -c 'echo d; exit 1'
	assert_depth AUDIT 3
}

@test "a best-effort stream takes what fits, and never refuses the original" {
	admin 'DEF QL(PAY) STREAMQ(AUDIT)' 'DEF QL(VAIN) STREAMQ(VAIN)'
	qput PAY -d early
	admin 'DEF QL(AUDIT) MAXDEPTH(2) MAXMSGL(3)'
	printf '%s\n' a toolong b c | qput PAY
	assert_depth PAY 5
	assert_equal "$(qget AUDIT)" $'a\nb'
	qput VAIN -d once
	assert_depth VAIN 1
}

@test "with MUSTDUP a message reaches both queues or neither" {
	admin 'DEF QL(PAY) STREAMQ(AUDIT) STRMQOS(MUSTDUP)' "DEF SUB(S) TOPICSTR('t') DEST(PAY)"
	fails_with 66 2085 qput PAY -d a
	admin 'DEF QL(AUDIT) MAXDEPTH(1) MAXMSGL(3)'
	fails_with 65 2030 qput PAY -d toolong
	qput PAY -d a
	fails_with 75 2053 qput PAY -d b
	assert_output --partial 'PAY must stream a copy to AUDIT'
	run qpub t -d published
	assert_equal "$(qget SYSTEM.DEAD.LETTER.QUEUE --printf '{reason}')" 2053
	background qput -w 30 PAY -d c
	assert_equal "$(qget AUDIT -n 1)" a
	assert_exit 0 $!
	assert_equal "$(qget PAY)" $'a\nc'
	assert_equal "$(qget AUDIT)" c
}

@test "dlqhandler forwards to a queue of another queue manager" {
	admin 'DEF QL(OSLO) USAGE(XMITQ)' 'DEF QL(WORK)'
	qput WORK -d bad
	run -1 qwork WORK -- sh -c 'exit 65'
	echo 'ACTION(FWD) FWDQ(REPAIRS) FWDQM(OSLO)' | dlqhandler
	assert_equal "$(qget OSLO --printf '{body} {remote_queue}')" 'bad REPAIRS'
}

@test "hundreds of queues that one script defines all have sound logs" {
	printf 'DEFINE QLOCAL(Q%d)\n' {1..300} | qadmin >/dev/null
	qput Q300 -d last
	qctl check
	assert_equal "$(qdepth --count 'Q*' | sort | uniq -c | xargs)" '299 0 1 1'
}
