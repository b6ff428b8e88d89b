#!/usr/bin/env bats
# events.bats - event messages, and qevent.

load helper

CONFIG=SYSTEM.ADMIN.CONFIG.EVENT
PERFORMANCE=SYSTEM.ADMIN.PERFM.EVENT

# with_config_events COMMAND... - run them, and then start from an empty event queue.
with_config_events() {
	admin "$@" 'ALTER QMGR CONFIGEV(ENABLED)' "CLEAR QLOCAL($CONFIG)"
}

# assert_events FILTER EXPECTED [ARGUMENT...] - take the events, and compare what jq makes of them.
assert_events() {
	qevent "${@:3}" >events.jsonl
	assert_equal "$(jq -c "$1" events.jsonl | paste -sd ' ')" "$2"
}

assert_reasons() {
	assert_events .eventReason.value "$*"
}

# assert_attributes QUEUE 'KEYWORD(value)'...
assert_attributes() {
	local attribute

	run -0 qadmin -c "DISPLAY QLOCAL($1) ALL"
	for attribute in "${@:2}"; do
		assert_output --partial "$attribute"
	done
}

# words COUNT - that many 32-bit words of standard input, on one line.
words() {
	od -An -v -t d4 -N $((4 * $1)) | xargs
}

@test "no event is raised until its kind is enabled" {
	admin 'DEFINE QLOCAL(FEES) MAXDEPTH(1) QDPHIEV(ENABLED)' 'DEFINE QLOCAL(SHUT) PUT(DISABLED)'
	qput FEES -d one
	run -75 qput FEES -d two
	run -75 qput SHUT -d one
	assert_reasons
	run -1 qevent -n 1
}

@test "define, alter and delete raise events with the user, the origin and every attribute" {
	with_config_events
	admin 'DEFINE QLOCAL(FEES)' "ALTER QLOCAL(FEES) DESCR('card fees') HISTORY(7d)" \
		'DELETE QLOCAL(FEES)'
	assert_events '[.eventReason.value, .objectState, .eventData.queueDesc, .eventData.history]' \
		'[2367,null,"","RECENT"] [2368,"Before Change","","RECENT"] [2368,"After Change","card fees","7d"] [2369,null,"card fees","7d"]'
	assert_equal "$(jq -c '[.eventType[], .eventSource[], .eventData[.eventData | keys_unsorted[:6][]]]' events.jsonl | uniq)" \
		'["Config Event",43,"'$CONFIG'","Queue","DEFAULT","'"$(id -un | cut -c 1-12)"'","Console","DEFAULT","Queue","FEES","Local"]'
	assert_equal "$(jq -c '.eventData | [.inhibitPut, .maxMsgLength, .triggerType]' events.jsonl | uniq)" \
		'["Put Allowed",4194304,"First"]'
}

@test "a change is two PCF messages with one correlation id" {
	with_config_events 'DEFINE QLOCAL(FEES)'
	admin 'ALTER QLOCAL(FEES) MAXDEPTH(7)'
	qbrowse -f jsonl $CONFIG >pair.jsonl
	assert_equal "$(jq -sc 'map([.format, .put_appl_type, .put_appl_name]) | unique' pair.jsonl)" \
		'[["MQEVENT",7,"DEFAULT"]]'
	assert_equal "$(jq -sc '[(map(.correl_id), map(.msg_id)) | unique | length]' pair.jsonl)" '[1,2]'
	qget -n 1 -f raw $CONFIG >before
	qget -n 1 -f raw $CONFIG >after
	assert_equal "$(words 8 <before)" '7 36 2 43 1 0 0 2368'
	assert_equal "$(words 8 <after)" '7 36 2 43 2 1 0 2368'
	# The user as an MQCFST of 12 bytes, and then the origin as an MQCFIN.
	assert_equal "$(tail -c +37 after | words 5)" '4 32 3045 0 12'
	assert_equal "$(tail -c +69 after | words 4)" '3 16 1011 1'
}

@test "--diff prints what changed, and always both the date and the time" {
	with_config_events 'DEFINE QLOCAL(FEES)' 'DEFINE LISTENER(DOOR) TRPTYPE(TCP) BACKLOG(5)'
	admin 'ALTER QLOCAL(FEES) MAXDEPTH(7)' 'ALTER QLOCAL(FEES) MAXDEPTH(7)' \
		"ALTER LISTENER(DOOR) TRPTYPE(TCP) PORT(1500) BACKLOG(' ')" 'DEFINE QALIAS(DUES)'
	local stamps='"alterationDate","alterationTime"'
	local keys="[$stamps,\"maxQueueDepth\"] [$stamps] [$stamps,\"backlog\",\"port\"] []"

	assert_events '.changes // {} | keys' "$keys" --diff --browse
	assert_events '[.eventData.queueName, .changes.maxQueueDepth, .eventData.maxMsgLength]' \
		'["FEES",{"before":999999999,"after":7},null]' --diff -n 1
	assert_depth $CONFIG 5
	assert_events '.changes | values | [.port.before, .backlog.before, .port.after]' \
		'[null,null,null] [null,"5","1500"]' --diff --commit-every 1
	assert_depth $CONFIG 0
}

@test "--diff finds a partner that is not next, and prints a lone half in full" {
	with_config_events 'DEFINE QLOCAL(FEES)' 'DEFINE QLOCAL(MIXED)'
	admin 'ALTER QLOCAL(FEES) MAXDEPTH(1)' 'ALTER QLOCAL(FEES) MAXDEPTH(2)' \
		'ALTER QLOCAL(FEES) MAXDEPTH(3)'
	qget -f jsonl $CONFIG | jq -sc '.[0, 2, 4, 3, 1]' | qput -f jsonl MIXED
	for how in --browse --exclusive; do
		assert_events '.changes.maxQueueDepth.after // .objectState' '1 2 "Before Change"' \
			--diff $how MIXED
	done
}

@test "a command that fails raises no event, and does not disturb those around it" {
	with_config_events
	run -10 qadmin <<-'END'
		DEFINE QLOCAL(FEES)
		DEFINE QLOCAL(DUES) CLUSTER(A) CLUSNL(B)
		ALTER QLOCAL(NOWHERE) MAXDEPTH(1)
		DEFINE QLOCAL(FINES)
		DEFINE QLOCAL(FEES)
	END
	assert_events '[.eventReason.value, .eventData.queueName]' '[2367,"FEES"] [2367,"FINES"]'
}

@test "a script that is killed leaves an event for exactly the objects that it leaves" {
	with_config_events
	seq -f 'DEFINE QALIAS(BULK.%06g)' 200000 >script
	# An input that never ends follows the script, so that it cannot finish before the kill.
	mkfifo silence
	background qadmin script - <>silence >/dev/null
	wait_until eval "! depth_is $CONFIG 0"
	kill -KILL $!
	assert_exit 137 $!
	assert_equal "$(qevent | jq -r .eventData.queueName)" "$(qadmin --dump | grep -o 'BULK\.[0-9]*')"
}

@test "every type of object has events, and no password is in them" {
	with_config_events
	admin "DEFINE CHANNEL(TO.HUB) CHLTYPE(SDR) CONNAME('hub') XMITQ(HUB) PASSWORD('sesame')" \
		'DEFINE NAMELIST(BOTH) NAMES(FEES, DUES)' "DEFINE TOPIC(RATES) TOPICSTR('rates')" \
		"DEFINE SUB(WATCH) TOPICSTR('rates') DESTCLAS(MANAGED)" 'DELETE SUB(WATCH)' \
		"SET AUTHREC PROFILE(FEES) OBJTYPE(QUEUE) GROUP('$(id -gn)') AUTHADD(GET, PUT)" \
		'ALTER QMGR CONFIGEV(DISABLED)' 'DEFINE QLOCAL(UNSEEN)'
	run -1 eval "qbrowse -f jsonl $CONFIG | jq -r .body_base64 | base64 -d | grep -a sesame"
	assert_events '.eventData | .password // .names // .subName // .topicName // .authorizationList // .configurationEvent' \
		'"********" ["FEES","DUES"] "RATES" "WATCH" "WATCH" ["Input","Output"] "Enabled" "Disabled"'
}

@test "a temporary subscription is no configuration" {
	with_config_events
	qsub -w 0 'rates/#'
	admin 'DISPLAY QLOCAL(*)'
	assert_reasons
}

@test "a change whose event queue is full is made, and its event is a dead letter" {
	with_config_events
	admin "ALTER QLOCAL($CONFIG) MAXDEPTH(3)" 'DEFINE QLOCAL(FEES)' 'ALTER QLOCAL(FEES) MAXDEPTH(7)'
	assert_attributes FEES 'MAXDEPTH(7)'
	assert_reasons 2368 2368 2367
	assert_equal "$(qbrowse --printf '{reason} {dest}\n' SYSTEM.DEAD.LETTER.QUEUE | uniq)" \
		"2053 $CONFIG"
	assert_events .changes.maxQueueDepth.after 7 --diff SYSTEM.DEAD.LETTER.QUEUE
}

@test "the event queue can be replaced by an alias, and its target deleted" {
	with_config_events 'DEFINE QLOCAL(AUDIT)'
	admin "DELETE QLOCAL($CONFIG)" "DEFINE QALIAS($CONFIG) TARGET(AUDIT)" 'DEFINE QLOCAL(FEES)'
	assert_events .eventData.queueName '"FEES"' AUDIT
	admin 'DELETE QLOCAL(AUDIT)'
}

@test "depth events take turns, and count what happened between them" {
	admin 'ALTER QMGR PERFMEV(ENABLED) CONFIGEV(ENABLED)' \
		'DEFINE QLOCAL(FEES) MAXDEPTH(10) QDPHIEV(ENABLED)' "CLEAR QLOCAL($CONFIG)"
	local filter='[.eventReason.name, (.eventData | .baseObjectName, .highQueueDepth, .msgEnqCount, .msgDeqCount)]'

	seq 7 | qput FEES
	assert_reasons
	qput FEES -d 8
	assert_events "$filter" '["Queue Depth High","FEES",8,8,0]'
	assert_attributes FEES 'QDPHIEV(DISABLED)' 'QDPLOEV(ENABLED)'
	qput FEES -d 9
	qget -n 6 FEES >/dev/null
	assert_reasons
	qget -n 1 FEES >/dev/null
	assert_events "$filter" '["Queue Depth Low","FEES",8,1,7]'
	assert_attributes FEES 'QDPHIEV(ENABLED)' 'QDPLOEV(DISABLED)'
	seq 8 | qput FEES
	run -75 qput FEES -d 11
	run -75 qput FEES -d 11
	assert_events "$filter" '["Queue Depth High","FEES",10,8,0] ["Queue Full","FEES",10,0,0]'
	qget FEES >/dev/null
	assert_reasons 2225
	assert_attributes FEES 'QDPMAXEV(ENABLED)'
}

@test "an event's switches leave the time of alteration alone" {
	admin 'ALTER QMGR PERFMEV(ENABLED)'
	is_sanitized && skip 'faketime and the sanitizers do not mix'
	faketime '2020-02-02 12:00' qadmin -c 'DEFINE QLOCAL(FEES) MAXDEPTH(1) QDPHIEV(ENABLED)'
	qput FEES -d one
	assert_attributes FEES 'QDPHIEV(DISABLED)' 'ALTDATE(2020-02-02)'
}

@test "work that is backed out raises no depth event" {
	admin 'ALTER QMGR PERFMEV(ENABLED)' 'DEFINE QLOCAL(FEES) MAXDEPTH(10) QDPHIEV(ENABLED)'
	run ! qput FEES -- sh -c 'seq 9; exit 3'
	assert_reasons
	seq 9 | qput FEES
	run ! qget FEES -- sh -c 'cat; exit 3'
	assert_reasons 2224
}

@test "of many who cross a limit at once, one tells of it and none fails" {
	local pids=() pid

	admin 'ALTER QMGR PERFMEV(ENABLED)' 'DEFINE QLOCAL(FEES) MAXDEPTH(160) QDPHIEV(ENABLED)'
	seq 20 >lines
	for _ in {1..8}; do
		background qput --commit-every 1 FEES lines
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		assert_exit 0 "$pid"
	done
	assert_reasons 2224
}

@test "publications, moves and puts through an alias are watched too" {
	admin 'ALTER QMGR PERFMEV(ENABLED)' 'DEFINE QLOCAL(FEES) MAXDEPTH(5) QDPHIEV(ENABLED)' \
		'DEFINE QLOCAL(DUES) LIKE(FEES)' 'DEFINE QALIAS(OWED) TARGET(DUES)' \
		"DEFINE SUB(ALL) TOPICSTR('fees') DEST(FEES)"
	seq 4 | qpub fees
	qmove FEES OWED
	assert_events '[.eventReason.value, .eventData.baseObjectName]' \
		'[2224,"FEES"] [2225,"FEES"] [2224,"DUES"]'
}

@test "one put can raise a depth event and a depth trigger" {
	admin 'ALTER QMGR PERFMEV(ENABLED)' 'DEFINE QLOCAL(START)' "DEFINE PROCESS(RUN) APPLICID('true')" \
		'DEFINE QLOCAL(FEES) MAXDEPTH(5) QDPHIEV(ENABLED) TRIGGER TRIGTYPE(DEPTH) TRIGDPTH(4) INITQ(START) PROCESS(RUN)'
	seq 4 | qput FEES
	assert_events '[.eventReason.value, .eventData.msgEnqCount]' '[2224,4]'
	assert_depth START 1
	assert_attributes FEES NOTRIGGER 'QDPHIEV(DISABLED)'
}

@test "a depth event that its queue refuses is raised by a later put" {
	admin 'ALTER QMGR PERFMEV(ENABLED)' 'DEFINE QLOCAL(FEES) MAXDEPTH(10) QDPHIEV(ENABLED)' \
		"ALTER QLOCAL($PERFORMANCE) PUT(DISABLED)"
	seq 8 | qput FEES
	admin "ALTER QLOCAL($PERFORMANCE) PUT(ENABLED)"
	assert_reasons
	qput FEES -d 9
	assert_reasons 2224
}

@test "the service interval is high when messages wait, and ok when a get is prompt" {
	admin 'ALTER QMGR PERFMEV(ENABLED)' 'DEFINE QLOCAL(FEES) QSVCIEV(HIGH) QSVCINT(0)'
	qput FEES -d one
	assert_reasons
	qput FEES -d two
	qget -n 1 FEES
	assert_reasons 2226
	admin 'ALTER QLOCAL(FEES) QSVCINT(600000)'
	qput FEES -d three
	assert_reasons
	qget FEES
	assert_reasons 2227
	admin 'ALTER QLOCAL(FEES) QSVCINT(0)'
	qput FEES -d 'the timer had stopped'
	assert_reasons
	qget FEES
	assert_reasons 2226
}

@test "inhibited puts and gets name the program and the queue" {
	admin 'ALTER QMGR INHIBTEV(ENABLED)' 'DEFINE QLOCAL(FEES) PUT(DISABLED) GET(DISABLED)' \
		'DEFINE QALIAS(DUES) TARGET(FEES)' "DEFINE TOPIC(RATES) TOPICSTR('rates') PUB(DISABLED)"
	run -75 qput DUES -d one
	run -75 qget FEES
	run -75 qpub rates -d one
	assert_events '[.eventReason.name, (.eventData | .applName, .queueName // .topicString, .baseObjectName)]' \
		'["Put Inhibited","qput","DUES","FEES"] ["Get Inhibited","qget","FEES",null] ["Put Inhibited","qpub","rates",null]'
}

@test "qevent follows every event queue" {
	admin 'ALTER QMGR INHIBTEV(ENABLED)' 'DEFINE QLOCAL(FEES) PUT(DISABLED)'
	background qevent --follow --diff >log
	run -75 qput FEES -d one
	wait_until grep -q 'Put Inhibited' log
	admin 'ALTER QMGR CONFIGEV(ENABLED)'
	wait_until grep -q configurationEvent log
	kill $!
	assert_exit 0 $!
	assert_reasons
}

@test "what is no event, or does not arrive, stays on its queue" {
	with_config_events
	qput $CONFIG -d 'these are the words of a person, and no event'
	admin 'DEFINE QLOCAL(FEES)'
	run -74 eval 'qevent >/dev/full'
	run -69 qevent -- false
	assert_depth $CONFIG 2
	run -65 --separate-stderr qevent
	assert_equal "$(jq .eventReason.value <<<"$output")" 2367
	# shellcheck disable=SC2154
	assert_regex "$stderr" 'is kept on the queue: its body does not start with a PCF header'
	assert_depth $CONFIG 1
}

@test "indented output is the same JSON" {
	with_config_events
	admin "DEFINE NAMELIST(ODD) DESCR('a \"{[,:\\')"
	assert_equal "$(qevent -b -o json | jq -c .)" "$(qevent -b | jq -c .)"
	run -0 qevent -o json
	assert_line '    "namelistName" : "ODD",'
	run -64 qevent -o yaml
}

@test "an event from a mainframe is read: highest byte first, EBCDIC, and a group" {
	local zeros='\0\0\0' header group name count

	header="$zeros\7$zeros\44$zeros\1$zeros\143$zeros\1$zeros\1$zeros\0\0\0\11\154$zeros\2"
	group="$zeros\24$zeros\20\0\0\37\102$zeros\1"
	name="$zeros\4$zeros\30\0\0\7\340\0\0\1\364$zeros\4\306\305\305\100"
	count="$zeros\27$zeros\30\0\0\4\322$zeros\0$zeros\1$zeros\0"
	# shellcheck disable=SC2059
	printf "$header$group$name$count" | qput --create -f raw FOREIGN
	assert_events '[.eventType.name, .eventData]' \
		'["Command Event",{"commandData":{"queueName":"FEE"},"parameter1234":4294967296}]' FOREIGN
}
