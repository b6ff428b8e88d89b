# Channels on one server: what arrives, what does not, and what the servers may lose.
# passes: plain, for speed
load helper
load nats
load channels
load one-channel

@test "messages arrive once and in order with all that they have, though the ends are never up together" {
	local fields='del(.seq, .commit_time, .remote_queue, .remote_qmgr)'

	seq 120 | qput -m HERE OUT
	qput -m HERE OUT -d '' --msg-id one --correl-id two --expiry 1h -P region=north --ccsid 500 \
		--reply-to BACK --non-persistent
	printf 'a\0b\n\377' | qput -m HERE OUT -f raw --group-id three
	qbrowse -m HERE THERE -f jsonl | jq -c "$fields" >sent
	cross
	cross
	qget -m THERE IN -f jsonl | jq -c 'del(.seq, .commit_time)' | diff sent -
	assert_equal "$(wc -l <sent) $(qdepth -m HERE --count THERE)" '122 0'
	assert_equal "$(status_of HERE '"curmsgs", .batches, .rqmname' | xargs)" '0 3 THERE'
	assert_equal "$(status_of THERE '"curseqno", .msgs, .rqmname' | xargs)" '122 122 HERE'
	assert_equal "$(stream INFO | jq .state.messages)" 0
}

@test "a gap that is being filled is not taken for a new one" {
	limit_stream '"max_msg_size":1000'
	seq 51 | qput -m HERE OUT
	run ! qchannel -m HERE
	qchannel -m THERE
	assert_arrived ''
	limit_stream '"max_msg_size":-1' UPDATE
	run -0 cross
	refute_output --partial 'have lost batches'
	assert_arrived "$(seq 51)"
}

@test "properties count towards the size of a batch" {
	local note

	printf -v note '%030000d' 0
	printf "{\"body\":\"\",\"feedback\":%d,\"properties\":{\"note\":\"$note\"}}\n" {65536..65575} |
		qput -m HERE OUT -f jsonl
	cross
	assert_equal "$(qdepth -m THERE --count IN)" 40
	status_is HERE batches 2
}

@test "what is sent again after a receipt is lost arrives no second time" {
	seq 100 | qput -m HERE OUT
	cross
	nats_request 1 '$JS.API.STREAM.PURGE.QDECK_RECEIPTS' "{\"filter\":\"qdeck.receipt.$CHANNEL.*\"}"
	run -0 qchannel -m HERE
	assert_output --partial 'sending 100 unconfirmed messages again'
	qchannel -m THERE
	qchannel -m HERE
	assert_arrived "$(seq 100)"
	status_is HERE indoubt NO
}

@test "what is no batch is dropped from the stream, with a warning" {
	qput -m HERE OUT -d real
	qchannel -m HERE
	nats_request 1 "qdeck.channel.$CHANNEL.0" "$(printf 'QDP\1%080d' 0)"
	run -1 qchannel -m THERE
	assert_output --partial 'dropping from its stream'
	assert_arrived real
	qchannel -m THERE
}

@test "a restored sender stops rather than have new messages taken for old, until it is reset" {
	qput -m HERE OUT -d one
	cross
	qctl -m HERE backup saved
	qput -m HERE OUT -d two
	cross
	rm -r "${QDECK_HOME:?}/HERE"
	qctl -m HERE restore saved
	qput -m HERE OUT -d three
	run -65 qchannel -m HERE
	assert_output --partial 'RESET CHANNEL'
	mqsc HERE "RESET CHANNEL($CHANNEL) SEQNUM(70)"
	cross
	# The backup had not yet heard that the first had arrived.
	assert_arrived $'one\ntwo\none\nthree'
	status_is THERE curseqno 70
}

@test "a restored receiver is not skipped past, and a needless reset doubles nothing" {
	qput -m HERE OUT -d one
	qchannel -m HERE
	mqsc HERE "RESET CHANNEL($CHANNEL)"
	cross
	assert_arrived one
	qctl -m THERE backup saved
	qput -m HERE OUT -d two
	cross
	rm -r "${QDECK_HOME:?}/THERE"
	qctl -m THERE restore saved
	qput -m HERE OUT -d three
	cross
	assert_arrived ''
	run -65 qchannel -m HERE
	assert_output --partial 'lacks batches that it has confirmed'
	mqsc HERE "RESET CHANNEL($CHANNEL)"
	cross
	assert_arrived three
}

@test "several senders feed one receiver, and a second receiver is refused" {
	member OTHER
	sender OTHER THERE "$CHANNEL"
	seq -f 'a%g' 300 | qput -m HERE OUT
	seq -f 'b%050000g' 9 | qput -m OTHER OUT
	background qchannel -m OTHER --commit-every 2
	qchannel -m HERE --commit-every 7
	assert_exit 0 $!
	qchannel -m THERE
	qget -m THERE IN >got
	assert_equal "$(grep ^a got)" "$(seq -f 'a%g' 300)"
	assert_equal "$(grep ^b got | cksum)" "$(seq -f 'b%050000g' 9 | cksum)"

	member RIVAL
	receiver RIVAL "$CHANNEL"
	run -75 qchannel -m RIVAL
	assert_output --partial 'another queue manager, named THERE'
	mqsc RIVAL "RESET CHANNEL($CHANNEL)"
	qchannel -m RIVAL
	run -75 qchannel -m THERE
}

@test "a receiver waits for a full queue that is being drained, and USEDLQ(NO) holds messages back" {
	mqsc THERE 'ALTER QLOCAL(IN) MAXDEPTH(7)' "ALTER CHANNEL($CHANNEL) CHLTYPE(RCVR) MRRTY(0) USEDLQ(NO)"
	seq 60 | qput -m HERE OUT
	run -75 cross
	assert_output --partial 'IN is full (MAXDEPTH 7); with USEDLQ(NO) the message waits'
	mqsc THERE "ALTER CHANNEL($CHANNEL) CHLTYPE(RCVR) MRRTY(60) USEDLQ(YES)"
	background qchannel -m THERE
	assert_equal "$(qget -m THERE IN -n 60 -w 30)" "$(seq 60)"
	assert_exit 0 $!

	mqsc HERE "ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) USEDLQ(NO) MAXMSGL(5)"
	printf '%s\n' short 'too long' later | qput -m HERE OUT
	run -65 qchannel -m HERE
	qchannel -m THERE
	assert_arrived short
	assert_equal "$(qbrowse -m HERE THERE)" $'too long\nlater'
}

@test "a receiver puts, and has reports put, only where its MCAUSER may" {
	mqsc THERE 'DEFINE QLOCAL(VAULT)' "ALTER CHANNEL($CHANNEL) CHLTYPE(RCVR) MCAUSER('61001')" \
		"SET AUTHREC PROFILE('VAULT*') OBJTYPE(QUEUE) PRINCIPAL('61002') AUTHADD(PUT)" \
		"SET AUTHREC PROFILE(IN) OBJTYPE(QUEUE) PRINCIPAL('61001') AUTHADD(PUT)"
	qput -m HERE THERE -f jsonl <<-END
		{"body":"allowed","remote_queue":"IN","remote_qmgr":"THERE"}
		{"body":"direct","remote_queue":"VAULT","remote_qmgr":"THERE"}
		{"body":"by report","remote_queue":"IN","remote_qmgr":"THERE","report":117442304,"reply_to":"VAULT","reply_to_qmgr":"THERE"}
		{"body":"one day","remote_queue":"IN","remote_qmgr":"THERE","report":14336,"reply_to":"VAULT2","reply_to_qmgr":"THERE"}
		{"body":"no name","remote_queue":"*","remote_qmgr":"THERE"}
	END
	run -1 cross
	assert_equal "$(dead_letters THERE)" "$(printf '%s\n' 'direct 2035 VAULT@THERE' \
		'by report 2035 IN@THERE' 'one day 2035 IN@THERE' 'no name 2152 *@THERE')"
	assert_arrived allowed
	assert_equal "$(qdepth -m THERE --count VAULT)" 0

	mqsc THERE "ALTER CHANNEL($CHANNEL) CHLTYPE(RCVR) PUTAUT(CTX)"
	qput -m HERE THERE -f jsonl <<-END
		{"body":"own user","remote_queue":"IN","remote_qmgr":"THERE","user":"61001"}
		{"body":"other user","remote_queue":"IN","remote_qmgr":"THERE","user":"61002"}
	END
	run -1 cross
	assert_arrived 'own user'
}

@test "CONNAME overrides NATSURL, and a server that is away is retried while the messages wait" {
	local away

	away="127.0.0.1($(nats_free_port))"
	mqsc HERE "ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) CONNAME('$away')"
	qput -m HERE OUT -d patient
	run -69 qchannel -m HERE
	assert_output --partial '[2538 MQRC_HOST_NOT_AVAILABLE]'
	run -10 qadmin -m HERE -c "PING CHANNEL($CHANNEL)"
	run -2 qdepth-alert -m HERE
	assert_output --partial 'with 1 waiting and 0 unconfirmed; it last failed with: cannot connect'

	background qchannel -m HERE --follow
	wait_until status_is HERE status RETRYING
	mqsc HERE "ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) SHORTRTY(1) SHORTTMR(0) LONGRTY(1) LONGTMR(0)"
	wait_until status_is HERE status STOPPED
	mqsc HERE "ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) CONNAME('127.0.0.1($(nats_port 1 client))')" \
		"ALTER QMGR NATSURL('$away')" "START CHANNEL($CHANNEL)"
	background qchannel -m THERE --follow
	wait_until holds THERE IN 1
	assert_arrived patient
	wait_until status_is HERE lstrc 0
	run -0 qadmin -m HERE -c "PING CHANNEL($CHANNEL)"
	assert_output --partial 'its receiver is THERE'
}

@test "a trigger runs the sender, and runs it again until all is confirmed" {
	mqsc HERE "ALTER QLOCAL(THERE) TRIGGER INITQ(SYSTEM.CHANNEL.INITQ) TRIGDATA($CHANNEL)" \
		"ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) HBINT(1)"
	qput -m HERE OUT -d triggered
	qtrigger -m HERE SYSTEM.CHANNEL.INITQ
	status_is HERE curmsgs 1
	run -1 qdepth-alert -m HERE "channel:$CHANNEL" --oldest 1ms

	qchannel -m THERE
	background qtrigger -m HERE SYSTEM.CHANNEL.INITQ --follow
	wait_until status_is HERE curmsgs 0
	assert_arrived triggered
}

@test "a batch that the servers refuse is kept, and a monitor sends it though its queue is empty" {
	mqsc HERE 'ALTER QLOCAL(THERE) TRIGGER INITQ(SYSTEM.CHANNEL.INITQ)'
	limit_stream '"max_msgs":1'
	seq 100 | qput -m HERE OUT
	run -75 qchannel -m HERE
	assert_output --regexp 'refuses a batch: .*maximum messages exceeded'
	qchannel -m THERE
	assert_equal "$(qdepth -m HERE --count THERE)" 0
	qget -m HERE SYSTEM.CHANNEL.INITQ -f raw >/dev/null
	qtrigger -m HERE SYSTEM.CHANNEL.INITQ
	qchannel -m THERE
	assert_arrived "$(seq 100)"
}

@test "--rate and --max-time stop in the middle of a batch, and the next run goes on from there" {
	seq 40 | qput -m HERE OUT
	qchannel -m HERE
	background qchannel -m THERE --rate 0.01
	wait_until holds THERE IN 1
	kill -TERM $!
	assert_exit 143 $!
	qchannel -m THERE --rate 0.01 --max-time 100ms
	(($(qdepth -m THERE --count IN) <= 2))
	qchannel -m THERE -w 10ms --commit-every 3
	assert_arrived "$(seq 40)"
}

@test "a receiver delivers to a shared queue, and to a third queue manager's transmission queue" {
	mqsc THERE "DEFINE QLOCAL($CHANNEL) QSGDISP(SHARED)" 'DEFINE QLOCAL(BEYOND) USAGE(XMITQ)'
	mqsc HERE "DEFINE QLOCAL($CHANNEL) QSGDISP(SHARED)" "ALTER QREMOTE(OUT) RNAME($CHANNEL)" \
		'DEFINE QREMOTE(FAR) RNAME(IN) RQMNAME(BEYOND) XMITQ(THERE)'
	seq 70 | qput -m HERE OUT
	qput -m HERE FAR -d onward
	cross
	assert_equal "$(qget -m HERE "$CHANNEL")" "$(seq 70)"
	assert_equal "$(qget -m THERE BEYOND --printf '{body} {remote_queue}@{remote_qmgr}')" 'onward IN@BEYOND'
}

@test "a server that cannot sync is warned of when it is first met, and after that on request" {
	local version warning='sync_interval: always'

	version=$(nats_monitor 1 /varz | jq -r .version)
	printf '%s\n' "$version" 2.10.22 | sort -CV || skip 'this server can sync'
	receiver HERE "B$CHANNEL"
	assert_equal "$(qchannel -m HERE 2>&1 | grep -c "$warning")" 1
	run -0 qchannel -m HERE
	assert_output ''
	run -0 qchannel -m HERE -v
	assert_output --partial "$warning"
	run -0 qadmin -m HERE -c "DISPLAY CHSTATUS($CHANNEL)"
	assert_output --partial "NATSVER($version)"
	assert_output --partial "$warning"
}

@test "a channel that cannot run says why" {
	mqsc HERE 'DEFINE CHANNEL(BARE) CHLTYPE(SDR)' 'DEFINE QLOCAL(PLAIN)' \
		'DEFINE CHANNEL(WRONG) CHLTYPE(SDR) XMITQ(PLAIN)' 'DEFINE CHANNEL(APPS) CHLTYPE(SVRCONN)' 2>/dev/null
	run -66 qchannel -m HERE BARE
	assert_output --partial 'channel BARE: it has no XMITQ'
	run -66 qchannel -m HERE WRONG
	assert_output --partial 'PLAIN, needs USAGE(XMITQ)'
	run ! qchannel -m HERE APPS
	assert_output --partial 'neither an SDR nor an RCVR'
	run -66 qchannel -m HERE NONE
	run -66 qchannel -m HERE 'X*'
	mqsc HERE "ALTER QMGR NATSURL('')"
	run -69 qchannel -m HERE "$CHANNEL"
	assert_output --partial 'ALTER QMGR NATSURL'
}

@test "a split batch whose end is lost is sent again, and its start does not clog a small stream" {
	limit_stream '"max_msgs":3'
	printf '%0150000d\n' 7 | tee long | qput -m HERE OUT
	qchannel -m HERE
	stream MSG.DELETE '{"seq":3}'
	qchannel -m THERE
	cross
	assert_arrived "$(cat long)"
}
