# Channels on one server.  These tests go through most of the code, so the sanitizers need no more.
load helper
load nats
load channels
load one-channel

@test "what the servers lose is sent again, with no history kept" {
	mqsc HERE 'ALTER QLOCAL(THERE) HISTORY(NONE)'
	seq 1 200 | qput -m HERE OUT
	qchannel -m HERE
	qctl -m HERE compact
	stream DELETE
	cross
	assert_arrived "$(seq 1 200)"

	# From the middle: the receiver stops at the gap, and says so.
	seq 201 400 | qput -m HERE OUT
	qchannel -m HERE
	stream MSG.DELETE '{"seq":6}'
	qchannel -m THERE
	assert_arrived "$(seq 201 250)"
	seq 401 410 | qput -m HERE OUT
	cross
	assert_arrived "$(seq 251 410)"
}

@test "what cannot be delivered is dead-lettered at the receiver, and its reports come back" {
	sender THERE HERE "B$CHANNEL"
	receiver HERE "B$CHANNEL"
	mqsc HERE 'DEFINE QREMOTE(LOST) RNAME(NONE) RQMNAME(THERE)' \
		'DEFINE QREMOTE(FAR) RNAME(IN) RQMNAME(BEYOND) XMITQ(THERE)'
	mqsc THERE 'ALTER QLOCAL(IN) MAXDEPTH(2) MAXMSGL(5)' "ALTER CHANNEL($CHANNEL) CHLTYPE(RCVR) MRTMR(1)"
	qput -m HERE OUT -d fine --report coa,cod --reply-to IN
	printf '%s\n' 'too long' fits full | qput -m HERE OUT
	qput -m HERE LOST -d lost --report exception --reply-to IN
	qput -m HERE LOST -d dropped --report discard
	qput -m HERE FAR -d far
	qchannel -m HERE "$CHANNEL"
	run -1 qchannel -m THERE "$CHANNEL"
	assert_equal "$(dead_letters THERE)" "$(printf '%s\n' 'too long 2030 IN@THERE' \
		'full 2053 IN@THERE' 'lost 2085 NONE@THERE' 'far 2087 IN@BEYOND')"
	assert_arrived $'fine\nfits'
	qchannel -m THERE
	qchannel -m HERE
	assert_equal "$(qget -m HERE IN -f jsonl | jq .feedback | xargs)" '259 2085 260'
}

@test "nothing from a channel reaches the queue manager's own queues, nor does its reply or retry" {
	mqsc THERE 'DEFINE QLOCAL(STARTS)' 'DEFINE QLOCAL(WORK) INITQ(STARTS)' 'DEFINE QLOCAL(LETTERS)' \
		'DEFINE QALIAS(DEAD) TARGET(LETTERS)' 'ALTER QMGR DEADQ(DEAD)' \
		'DEFINE QALIAS(SIDE.DOOR) TARGET(SYSTEM.ADMIN.QMGR.EVENT)' \
		'DEFINE QREMOTE(BACK.DOOR) RNAME(STARTS) RQMNAME(THERE)' 'DEFINE QREMOTE(SELF) RQMNAME(THERE)'
	{
		printf '{"body":"own","remote_queue":"%s","remote_qmgr":"THERE"}\n' SYSTEM.QDECK.OBJECTS \
			SYSTEM.CHANNEL.INITQ SYSTEM.NOT.YET STARTS LETTERS SIDE.DOOR BACK.DOOR
		echo '{"body":"own","remote_queue":"STARTS","remote_qmgr":"SELF"}'
		echo '{"body":"echo","remote_queue":"IN","remote_qmgr":"THERE","reply_to":"STARTS","reply_to_qmgr":"SELF"}'
	} | qput -m HERE THERE -f jsonl
	run -1 cross
	assert_equal "$(qbrowse -m THERE LETTERS --printf '{reason}\n' | uniq -c | xargs)" '9 2035'
	echo 'ACTION(RETRY)' | dlqhandler -m THERE || true
	qwork -m THERE IN --reply -- cat || true
	assert_equal "$(qbrowse -m THERE LETTERS | grep -c own)" 8
	assert_equal "$(qdepth -m THERE --count STARTS)" 0
}

@test "a service carries a request and its reply, and obeys STOP, START and new definitions" {
	background qchannel -m HERE --follow
	local here=$!
	background qchannel -m THERE --follow
	local there=$!
	background qwork -m THERE IN --follow --reply -- tr a-z A-Z
	sender THERE HERE "B$CHANNEL"
	receiver HERE "B$CHANNEL"
	assert_equal "$(qrequest -m HERE OUT -d ping -w 30)" PING
	status_is HERE status RUNNING
	run -75 qchannel -m HERE "$CHANNEL"
	assert_output --partial 'is being run by another process'

	mqsc HERE "STOP CHANNEL($CHANNEL)"
	wait_until status_is HERE status STOPPED
	qput -m HERE OUT -d held --reply-to IN
	run -75 qchannel -m HERE "$CHANNEL"
	run -2 qdepth-alert -m HERE "channel:$CHANNEL"
	assert_output --partial "channel $CHANNEL is STOPPED with 1 waiting"
	mqsc HERE "START CHANNEL($CHANNEL)"
	assert_equal "$(qget -m HERE IN -n 1 -w 30)" HELD
	wait_until status_is HERE curmsgs 0
	run -0 qdepth-alert -m HERE 'channel:*'
	assert_output --partial '2 channels checked'

	kill -TERM $here
	assert_exit 0 $here
	status_is HERE status INACTIVE
	qctl -m THERE quiesce
	assert_exit 75 $there
}

@test "a sender with unconfirmed messages is resolved before it is deleted" {
	seq 70 | qput -m HERE OUT
	qchannel -m HERE
	run -10 qadmin -m HERE -c "DELETE CHANNEL($CHANNEL)"
	assert_output --partial 'has not confirmed (70)'
	stream PURGE
	mqsc HERE "RESOLVE CHANNEL($CHANNEL) ACTION(BACKOUT)"
	assert_equal "$(qdepth -m HERE --count THERE)" 70
	cross
	assert_arrived "$(seq 70)"
	mqsc HERE "RESOLVE CHANNEL($CHANNEL) ACTION(COMMIT)" "DELETE CHANNEL($CHANNEL)"
	assert_equal "$(qdepth -m HERE --count THERE)" 0
}

@test "a message over the payload limit is split, and one over the channel's MAXMSGL stays behind" {
	head -c 5000000 /dev/urandom >large
	mqsc HERE 'ALTER QMGR MAXMSGL(9000000)' 'ALTER QLOCAL(THERE) MAXMSGL(9000000)'
	mqsc THERE 'ALTER QMGR MAXMSGL(9000000)' 'ALTER QLOCAL(IN) MAXMSGL(9000000)' \
		"ALTER CHANNEL($CHANNEL) CHLTYPE(RCVR) MAXMSGL(0)"
	qput -m HERE OUT -f raw large
	qput -m HERE THERE -d 'no address'
	run -1 qchannel -m HERE
	assert_output --partial 'too long for the channel (MAXMSGL 4194304)'
	run qbrowse -m HERE SYSTEM.DEAD.LETTER.QUEUE -f jsonl --count-by reason
	assert_output --regexp '2218|MSG_TOO_BIG_FOR_CHANNEL'
	assert_output --regexp '271|XMIT_Q_MSG_ERROR'

	mqsc HERE "ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) MAXMSGL(9000000)"
	echo 'REASON(MQRC_MSG_TOO_BIG_FOR_CHANNEL) ACTION(RETRY)' | dlqhandler -m HERE || true
	cross
	qget -m THERE IN -f raw | cmp - large
	cross
	status_is HERE curmsgs 0
}
