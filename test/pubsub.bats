# qpub, qsub, and topics and subscriptions in MQSC.
load helper

DEAD=SYSTEM.DEAD.LETTER.QUEUE

setup() {
	common_setup
	qctl init
}

# shown KEYWORD COMMAND - the values that a DISPLAY shows for a keyword, with blanks between.
shown() {
	qadmin -c "$2" | grep -oP "(?<= )$1\(\K[^)]*" | paste -s -d ' '
}

# listen ARGUMENT... - start qsub into the file heard, and wait until it has subscribed.
listen() {
	: >listening
	background qsub -v "$@" >heard 2>>listening
	wait_until grep -q subscribed listening
}

dead_letters() {
	qget "$DEAD" --printf '{body} {reason} {dest} {topic}\n'
}

managed_logs() {
	find "$QDECK_HOME/DEFAULT/queues" -name '*MANAGED*' | wc -l
}

@test "each subscription gets the publications that its pattern matches" {
	patterns=('pay/eur/sent' 'pay/+/sent' 'pay/#' '#/sent' 'pay/+' 'pay/#/sent' 'Pay/#')
	expected=(1 12 1234 125 3 12 '')
	for i in "${!patterns[@]}"; do
		qsub --durable "s$i" "${patterns[i]}"
	done
	qpub pay/eur/sent -d 1
	qpub pay/usd/sent -d 2
	qpub pay/eur -d 3
	qpub pay -d 4
	qpub mail/sent -d 5
	for i in "${!patterns[@]}"; do
		assert_equal "${patterns[i]} $(qsub --durable "s$i" -f raw)" "${patterns[i]} ${expected[i]}"
	done
}

@test "publishing to nobody succeeds silently and keeps nothing" {
	run -0 qpub news -d lost
	assert_output ''
	run -1 qsub -n 1 -w 0 news
}

@test "a subscriber without a name follows, and leaves nothing behind after a signal" {
	listen 'news/#'
	seq 3 | qpub news/local
	wait_until grep -q 3 heard
	kill -TERM $!
	assert_exit 0 $!
	assert_equal "$(cat heard)" "$(seq 3)"
	assert_equal "$(managed_logs)" 0
}

@test "a killed subscriber vanishes with its queue, whoever comes next" {
	for next in 'qpub news -d late' 'qadmin -c DISPLAY\ SUB(*)' 'qsub -w 0 other' qdepth; do
		listen news
		assert_equal "$(shown DURABLE 'DISPLAY SBSTATUS(*) ALL')" NO
		kill -KILL $!
		assert_exit 137 $!
		# shellcheck disable=SC2162 # the backslash joins two words
		read -a words <<<"$next"
		"${words[@]}" >/dev/null
		assert_equal "$next: $(managed_logs)" "$next: 0"
	done
	assert_equal "$(shown SUBCOUNT "DISPLAY TPSTATUS('news')")" 0
	assert_depth "$DEAD" 0
}

@test "a durable subscription collects between runs, and keeps what was not delivered" {
	qsub --durable 'night shift' 'jobs/#'
	seq 2 | qpub jobs/a
	run -69 qsub --durable 'night shift' -- false
	run -0 qdepth
	assert_line --regexp '^SYSTEM.MANAGED.DURABLE.* 2 '
	run -2 qdepth-alert --warn 1 --crit 2
	run -0 qsub --durable 'night shift' 'jobs/#'
	assert_output "$(seq 2)"
	qpub jobs/b -d 3
	qsub --durable 'night shift' --delete
	assert_equal "$(managed_logs)" 0
	run -66 qsub --durable 'night shift'
	assert_output --partial MQRC_NO_SUBSCRIPTION
}

@test "resuming with another pattern, selector or destination is refused, and loses nothing" {
	qsub --durable audit --where 'priority > 1' 'a/#'
	qpub a -p 2 -d kept
	run -65 qsub --durable audit 'b/#'
	assert_output --partial "has the pattern 'a/#'"
	run -65 qsub --durable audit --where 'priority > 2'
	run -65 qsub --durable audit --dest ELSEWHERE
	run -65 qsub --durable audit --delete 'b/#'
	run -66 qsub --durable adit
	assert_output --partial 'did you mean audit'
	run -0 qsub --durable audit
	assert_output kept
}

@test "a subscription has one subscriber, and outlives it if it is durable" {
	listen --durable audit --follow news
	assert_equal "$(shown ACTCONN "DISPLAY SBSTATUS('audit') ALL")" YES
	run -75 qsub --durable audit
	assert_output --partial MQRC_SUBSCRIPTION_IN_USE
	run -10 qadmin -c "DELETE SUB('audit')"
	kill -KILL $!
	assert_exit 137 $!
	qpub news -d later
	assert_equal "$(shown '(ACTCONN|NUMMSGS)' "DISPLAY SBSTATUS('audit') ALL")" 'NO 1'
	run -0 qsub --durable audit
	assert_output later
}

@test "--dest feeds a queue and never drains it" {
	qput --create INBOX </dev/null
	qsub --durable feed --dest INBOX news
	qpub news -d 1
	run -0 qsub --durable feed --dest INBOX news
	assert_output ''
	listen --dest INBOX news
	qpub news -d 2
	kill -INT $!
	assert_exit 0 $!
	qsub --durable feed --delete
	qpub news -d 3
	assert_equal "$(qget INBOX -f raw)" 122
}

@test "a selector keeps what it refuses off the queue, and a bad one makes no subscription" {
	qsub --durable big --where "body ->> '\$.cents' > 100
		AND region = 'north'" pay
	printf '%s\n' '{"cents":5}' '{"cents":500}' 'not JSON' | qpub pay -P region=north
	qpub pay -P region=south -d '{"cents":900}'
	assert_equal "$(shown NUMMSGS "DISPLAY SBSTATUS('big') ALL")" 1
	assert_equal "$(qsub --durable big)" '{"cents":500}'
	run -64 qsub --durable bad --where 'priority >' pay
	run -10 qadmin -c "DEFINE SUB(BAD) TOPICSTR('pay') DEST(Q) SELECTOR('priority >')"
	assert_equal "$(shown SUBCOUNT "DISPLAY TPSTATUS('pay')")" 1
}

@test "a queue that overflows takes what fits, the rest is dead-lettered, and others get it all" {
	admin 'DEFINE QLOCAL(SMALL) MAXDEPTH(5000)' 'DEFINE QLOCAL(LARGE)' \
		"DEFINE SUB(A) TOPICSTR('n') DEST(SMALL)" "DEFINE SUB(B) TOPICSTR('n') DEST(LARGE)"
	run -0 qpub n -- seq 20000
	assert_output 'qpub: 15000 copies dead-lettered; the last queue to refuse was SMALL [2053 MQRC_Q_FULL]'
	qget LARGE | cmp - <(seq 20000)
	qget SMALL | cmp - <(seq 5000)
	dead_letters | cmp - <(seq -f '%g 2053 SMALL n' 5001 20000)
}

@test "every refusal by a destination is a dead letter with its reason" {
	admin 'DEFINE QLOCAL(SHUT) PUT(DISABLED)' 'DEFINE QLOCAL(SHORT) MAXMSGL(2)' \
		"DEFINE SUB(A) TOPICSTR('t') DEST(SHUT)" "DEFINE SUB(B) TOPICSTR('t') DEST(SHORT)"
	run -0 qadmin -c "DEFINE SUB(C) TOPICSTR('t') DEST(LATER)" \
		-c "DEFINE SUB(D) TOPICSTR('t') DEST(SHORT) DESTQMGR(AFAR)"
	assert_line --regexp 'warning: .* there is no queue LATER'
	refute_output --partial 'has occurred'
	qpub t -d long
	run -0 dead_letters
	assert_output "$(printf 'long %s t\n' '2051 SHUT' '2030 SHORT' '2085 LATER' '2087 SHORT')"
	admin 'DEFINE QLOCAL(LATER)'
	qpub t -d ok
	assert_equal "$(qget SHORT) $(qget LATER)" 'ok ok'
}

@test "without a dead-letter queue the topic says whether a publication fails or a copy is dropped" {
	admin 'DEFINE QLOCAL(FULL) MAXDEPTH(0)' 'DEFINE QLOCAL(FINE)' \
		"DEFINE TOPIC(T) TOPICSTR('t') USEDLQ(NO)" \
		"DEFINE SUB(A) TOPICOBJ(T) DEST(FINE)" "DEFINE SUB(B) TOPICOBJ(T) DEST(FULL)"
	run -75 qpub t -d 1
	assert_output --regexp 'subscription B .* FULL \(MQRC_Q_FULL\).*USEDLQ.*2502'
	run -0 qpub t --non-persistent -d 2
	assert_output --partial '1 copy dropped'
	admin 'ALTER TOPIC(T) PMSGDLV(ALLAVAIL) NPMSGDLV(ALL)'
	run -0 qpub t -d 3
	run -75 qpub t --non-persistent -d 4
	assert_equal "$(qget FINE -f raw)" 23
	assert_depth "$DEAD" 0
}

@test "-w waits for a slow subscriber instead of dead-lettering" {
	admin 'DEFINE QLOCAL(SLOW) MAXDEPTH(4)' "DEFINE SUB(A) TOPICSTR('t') DEST(SLOW)"
	background qget -n 40 -w 30 SLOW >got
	seq 40 | qpub -w 30 --commit-every 2 t
	assert_exit 0 $!
	assert_equal "$(cat got)" "$(seq 40)"
}

@test "a publisher that fails or is killed reaches no subscriber" {
	admin 'DEFINE QLOCAL(A)' 'DEFINE QLOCAL(B)' \
		"DEFINE SUB(A) TOPICSTR('t') DEST(A)" "DEFINE SUB(B) TOPICSTR('t') DEST(B)"
	run -69 qpub --retain t -- sh -c 'seq 20000; exit 1'
	# shellcheck disable=SC2016 # the command's own shell expands it
	run -137 qpub --retain t -- sh -c 'seq 200000; kill -KILL $PPID'
	assert_depth A 0
	assert_depth B 0
	run -1 qsub -n 1 -w 0 t
}

@test "--once publishes a load once" {
	qsub --durable all t
	seq 3 | qpub --once monday t
	seq 3 | qpub --once monday t
	assert_equal "$(qsub --durable all -f raw)" 123
}

@test "a new subscription starts with the last retained publication of each topic" {
	seq 10000 | qpub --retain rates/eur
	qpub --retain rates/gbp -d pound
	qpub rates/gbp -d passing
	qpub --retain other -d other
	assert_depth SYSTEM.QDECK.RETAINED 3
	run -0 qsub --durable late 'rates/+' --where 'MQIsRetained = TRUE'
	assert_output $'10000\npound'
	assert_equal "$(qsub --durable late)" ''
	assert_equal "$(qsub -w 0 --new-only '#')" ''
	admin "CLEAR TOPICSTR('rates/eur') CLTRTYPE(RETAINED)"
	assert_equal "$(shown RETAINED "DISPLAY TPSTATUS('rates/gbp')")" YES
	assert_equal "$(qsub -w 0 '#' -f raw)" poundother
	admin "CLEAR TOPICSTR('#')"
	run -10 qadmin -c "CLEAR TOPICSTR('other')"
}

@test "a retained publication that can go nowhere makes no subscription" {
	qpub --retain t -d state
	admin "ALTER QMGR DEADQ(' ')"
	run -75 qsub --durable feed --dest MISSING t
	assert_output --partial MQRC_RETAINED_NOT_DELIVERED
	run -66 qsub --durable feed
}

@test "a topic inherits each attribute from the nearest object above it" {
	admin "DEFINE TOPIC(TOP) TOPICSTR('a') PUB(DISABLED) DEFPRTY(4) DEFPSIST(NO) DURSUB(NO)" \
		"DEFINE TOPIC(LOW) TOPICSTR('a/b/c') PUB(ENABLED) SUB(DISABLED)"
	qsub --durable all '#'
	run -75 qpub a/b -d 1
	qpub ab -d 2
	qpub --topic-object LOW d -d 3
	run -0 qsub --durable all --printf '{topic} {priority} {persistent}\n'
	assert_output $'a/b/c/d 4 false\nab 0 true'
	run -77 qsub --durable more 'a/+'
	run -0 qsub -w 0 'a/+'
	run -75 qsub -w 0 --topic-object LOW
	assert_output --partial MQRC_SUB_INHIBITED
	assert_equal "$(shown TOPICSTR "DISPLAY TPSTATUS('a/#')")" 'a a/b a/b/c'
	assert_equal "$(shown '(ADMIN|DURSUB|PUB)' "DISPLAY TPSTATUS('a/b/c')")" 'LOW NO ENABLED'
	admin 'DELETE TOPIC(TOP)'
	qpub a/b -d 4
}

@test "WILDCARD(BLOCK) hides a branch from wider patterns, retained publications included" {
	admin "DEFINE TOPIC(PRIVATE) TOPICSTR('staff/pay') WILDCARD(BLOCK)"
	qpub --retain staff/pay/june -d 1
	qsub --durable wide 'staff/#' >got
	qpub staff/pay/july -d 2
	qpub staff/leave -d 3
	qsub --durable wide >>got
	assert_equal "$(cat got) $(qsub -w 0 'staff/pay/#')" '3 1'
}

@test "a subscription can set the correlation id and priority, match by characters, and expire" {
	admin 'DEFINE QLOCAL(Q) DEFPRTY(2)' \
		"DEFINE SUB(A) TOPICSTR('x/pa*t?') WSCHEMA(CHAR) DEST(Q) DESTCORL(6869) PUBPRTY(7)" \
		"DEFINE SUB(B) TOPICSTR('x/#') DEST(Q) PUBPRTY(ASQDEF)" \
		"DEFINE SUB(C) TOPICSTR('x/#') DEST(Q) EXPIRY(0)"
	qpub x/pay/nets -p 5 --correl-id mine --msg-id one -d 1
	qpub x/paid --correl-id mine --msg-id two -d 2
	run -0 qget Q --printf '{msg_id} {correl_id} {priority}\n'
	assert_output $'one hi 7\none mine 2\ntwo mine 2'
	assert_equal "$(shown SUBNAME "DISPLAY TPSTATUS('x/paid') TYPE(SUB)")" B
	run -10 qadmin -c 'DISPLAY SUB(C)'
}

@test "--print-ids prints the id that every copy has" {
	qsub --durable a t
	qsub --durable b t
	id=$(qpub --print-ids t -d 1)
	assert_equal "$(qsub --durable a --msg-id "$id") $(qsub --durable b --msg-id "$id")" '1 1'
}

@test "a definition that could not work is refused with its cause" {
	admin "DEFINE TOPIC(T) TOPICSTR('t')" "DEFINE SUB(S) TOPICSTR('t') DESTCLAS(MANAGED)"
	while IFS='|' read -r command cause; do
		run -10 qadmin -c "$command"
		assert_output --partial "$cause"
	done <<-'END'
		DEFINE TOPIC(U)|needs a TOPICSTR
		DEFINE TOPIC(U) TOPICSTR('t')|T already has
		DEFINE TOPIC(U) TOPICSTR('t/#')|cannot have + or #
		ALTER TOPIC(T) TOPICSTR('u')|cannot change
		ALTER TOPIC(SYSTEM.BASE.TOPIC) PUB(ASPARENT)|has no parent
		DELETE TOPIC(SYSTEM.BASE.TOPIC)|cannot be deleted
		DEFINE SUB(R) DEST(Q)|needs a TOPICSTR
		DEFINE SUB(R) TOPICSTR('t')|needs a DEST
		DEFINE SUB(R) TOPICOBJ(NONE) DEST(Q)|there is no topic NONE
		DEFINE SUB(R) TOPICSTR('t') DEST(SYSTEM.QDECK.OBJECTS)|cannot be a destination
		DEFINE SUB(R) TOPICSTR('t') DEST(Q) DESTCORL(XYZ)|hexadecimal
		ALTER SUB(S) TOPICSTR('u')|cannot change
	END
	run -64 qpub '' -d 1
	run -64 qpub $'t\r' -d 1
	run -64 qpub "$(printf 'a/%.0s' {1..255})a" -d 1
	run -64 qsub -w 0 "$(printf '%10241s' a)"
}

@test "ALTER and REPLACE keep a managed queue, and LIKE does not share it" {
	admin "DEFINE SUB(S) TOPICSTR('t') DESTCLAS(MANAGED)"
	qpub t -d 1
	admin "DEFINE SUB(S) TOPICSTR('t') DESTCLAS(MANAGED) REPLACE" 'DEFINE SUB(TWIN) LIKE(S)' \
		"ALTER SUB(S) SELECTOR('priority = 3')"
	qpub t -d 2
	qpub t -p 3 -d 3
	assert_equal "$(qsub --durable S -f raw) $(qsub --durable TWIN -f raw)" '31 32'
}

@test "a dump recreates topics and durable subscriptions, and no others" {
	admin "DEFINE TOPIC(T) TOPICSTR('t') DEFPRTY(6)" \
		"DEFINE SUB(S) TOPICOBJ(T) TOPICSTR('+') DESTCLAS(MANAGED)"
	listen t/x
	qadmin --dump >dump.mqsc
	export QDECK_QMGR=COPY
	qctl init
	qadmin dump.mqsc >/dev/null
	qpub t/x -d 1
	assert_equal "$(shown SUBCOUNT "DISPLAY TPSTATUS('t/x')")" 1
	assert_equal "$(qdepth --count 'SYSTEM.MANAGED.*')" 1
	assert_equal "$(qsub --durable S --printf '{priority}')" 6
}
