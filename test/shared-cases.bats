# Shared queues on one server: what they keep, refuse and hand on.
# passes: plain, for speed
load helper
load nats
load shared
load one-server

@test "what one member puts another browses, counts and gets, with every field" {
	share PAY.IN/1 'MSGDLVSQ(FIFO)'
	sed -E 's/"(msg_flags|not_before)": *[^,]*,//g' "$TESTDATA/every-field.jsonl" >given
	seq -f '{"body": "%g"}' 3000 >>given
	qput --create PLAIN -f jsonl given
	qbrowse PLAIN -f jsonl >expected
	qmove PLAIN PAY.IN/1
	export QDECK_QMGR=WEST
	assert_depth PAY.IN/1 "$(wc -l <expected)"
	qbrowse PAY.IN/1 -f jsonl | without_read_only | cmp - <(without_read_only <expected)
	qget PAY.IN/1 -f jsonl | without_read_only | cmp - <(without_read_only <expected)
	assert_depth PAY.IN/1 0
	run -1 qget -m EAST -n 1 PAY.IN/1
}

@test "a waiting get and a waiting selection are served, and a signal ends a wait" {
	share Q
	background qget -m WEST -n 1 -w 60 --correl-id mine Q >chosen
	chooser=$!
	qput Q -d other
	qput Q -d wanted --correl-id mine
	assert_exit 0 $chooser
	background qget -m WEST --follow Q >got
	qput Q -d later
	wait_until depth_is Q 0
	kill $!
	assert_exit 0 $!
	assert_equal "$(cat chosen got)" $'wanted\nother\nlater'
}

@test "a load goes in once or not at all, and a get that fails leaves it in order and uncounted" {
	share Q
	run -65 qput Q --expect-count 4 <<<$'1\n2\n3'
	assert_depth Q 0
	seq 500 | qput Q --once day-1
	seq 500 | qput Q --once day-1
	run ! bash -c 'qget Q >/dev/full'
	run ! bash -c 'qget Q >&-'
	assert_equal "$(qget -m WEST Q --printf '{body} {backout_count}\n')" "$(seq -f '%g 0' 500)"
}

@test "backouts add up over the members, and BOTHRESH moves the message" {
	share Q 'BOTHRESH(3) BOQNAME(FAILED)'
	share FAILED
	qput Q -d bad -d good
	run -69 qget -m EAST -n 1 Q -- false
	run -69 qget -m WEST -n 1 Q -- false
	assert_equal "$(fields Q '{body}:{backout_count}')" 'bad:2 good:0'
	run -69 qget -m EAST -n 1 Q -- false
	assert_equal "$(qget -m WEST FAILED --printf '{body} {reason} {dest}')" 'bad 2362 Q'
	assert_equal "$(qget Q)" good
	wait_until side_holds Q 0
}

@test "moves, publications and copies reach a shared queue, and MAXDEPTH counts all members" {
	share Q 'MAXDEPTH(4)'
	admin "DEFINE SUB(S) TOPICSTR('t') DEST(Q)" 'DEFINE QLOCAL(HERE)' 'DEFINE QLOCAL(TAP) STREAMQ(Q)'
	qput HERE -d moved
	qmove HERE Q
	qpub t -d published
	qput TAP -d copied
	qput -m WEST Q -d last
	fails_with 75 2053 qput -m WEST Q -d 'one too many'
	background qput -m WEST Q -w 60 -d waited
	qmove -n 1 Q HERE
	assert_exit 0 $!
	assert_equal "$(qget HERE) $(fields Q '{body}')" 'moved published copied last waited'
}

@test "what cannot be honoured is refused with its reason" {
	share Q
	fails_with 65 2050 qput Q -d x --priority 5
	fails_with 64 2298 qput Q -d x --delay 1h
	fails_with 65 2249 qput Q -d x --group-id g
	fails_with 64 2045 qget Q --exclusive
	fails_with 64 2298 qreplay Q
	assert_depth Q 0
	admin 'ALTER QMGR PERFMEV(ENABLED)'
	for attributes in 'TRIGGER INITQ(SYSTEM.CHANNEL.INITQ)' 'USAGE(XMITQ)' 'QDPHIEV(ENABLED)'; do
		admin "DEFINE QLOCAL(Q) REPLACE QSGDISP(SHARED) $attributes"
		fails_with 64 2298 qput Q -d x
	done
}

@test "a database commits as one with puts, and gets are refused" {
	share Q
	sqlite3 bank.db "CREATE TABLE due (name); INSERT INTO due VALUES ('rent')"
	qsql Q --db bank.db --query 'DELETE FROM due RETURNING *'
	assert_equal "$(qbrowse -m WEST Q)" '{"name":"rent"}'
	fails_with 64 2298 qsql Q --db bank.db --sql 'INSERT INTO due VALUES (:body)'
	assert_equal "$(sqlite3 bank.db 'SELECT count(*) FROM due')" 0
	assert_equal "$(fields Q '{backout_count}')" 0
}

@test "the MQI uses a shared queue as it does any other" {
	run -0 "$BUILD/test/mqi/programs/shared"
	assert_line --regexp '^ok 5 '
}

@test "a search that is too long says so, and not that there is no message" {
	share Q
	seq 10300 | qput Q
	qput Q -d far --correl-id far
	run ! qget Q -n 1 --correl-id far
	assert_output --partial '[2551 '
	assert_equal "$(qget Q -n 2)" $'1\n2'
}

@test "a queue that becomes shared brings its messages; CLEAR and DELETE act for all" {
	share Q
	admin 'ALTER QLOCAL(Q) QSGDISP(QMGR)'
	qput Q -d old
	admin 'ALTER QLOCAL(Q) QSGDISP(SHARED)'
	run -0 qadmin -c 'DISPLAY QLOCAL(Q) CURDEPTH'
	assert_output --partial 'CURDEPTH(1)'
	assert_equal "$(qbrowse -m WEST Q)" old
	run -10 qadmin -c 'DELETE QLOCAL(Q)'
	assert_output --partial 'messages of all members'
	admin 'CLEAR QLOCAL(Q)'
	qput Q -d new
	assert_equal "$(qbrowse -m WEST Q)" new
	admin 'DELETE QLOCAL(Q) PURGE'
	QDECK_QMGR=WEST assert_depth Q 0
}

@test "a message that has lost a piece becomes a dead letter, and its other pieces stay" {
	share Q
	printf '%0200000d' 7 | qput Q
	nats_request 1 '$JS.API.STREAM.MSG.DELETE.QDECK_SIDE_Q' '{"seq":1}'
	run -1 qget -n 1 Q
	assert_equal "$(qget SYSTEM.DEAD.LETTER.QUEUE --printf '{reason}')" 2101
	side_holds Q 2
}

# All at once, so that there is one wait.
@test "the dead and the stopped are taken over, a lone message's death counts, and the slow are not" {
	local queue dead stopped slow rival

	for queue in DEAD STOPPED SLOW; do
		share $queue 'TAKEOVER(4)'
		qput $queue -d alone
	done
	hold SLOW
	slow=$!
	background qget -m WEST -n 1 -w 4500ms SLOW
	rival=$!
	hold STOPPED
	stopped=$!
	kill -STOP $stopped
	qput DEAD -d one -d two
	hold DEAD
	dead=$!
	background qget DEAD -- sh -c 'head -n 2 >batch; exec sleep 60'
	wait_until test -s batch
	kill_tree $dead
	kill_tree $!

	assert_equal "$(qget -m WEST DEAD -n 3 -w 60 --printf '{body}:{backout_count}\n' | sort | xargs)" \
		'alone:1 one:0 two:0'
	assert_equal "$(qget -m WEST -n 1 -w 60 STOPPED)" alone
	assert_exit 1 $rival
	touch go
	kill -CONT $stopped
	assert_exit 75 $stopped
	assert_exit 0 $slow
}

@test "a commit that the servers miss is kept, and is sent on once by the next user" {
	share Q
	admin 'ALTER QLOCAL(Q) TAKEOVER(1)'
	mkfifo input
	background qput Q input 2>errors
	exec 4>input
	seq 3 >&4
	nats_kill 1
	exec 4>&-
	assert_exit 74 $!
	assert_regex "$(cat errors)" 'safe on EAST.*do not put it again.*2009'
	fails_with 69 2538 qput Q -d refused
	nats_restart 1
	admin 'ALTER QLOCAL(Q) TAKEOVER(60)'
	assert_depth Q 3
	assert_equal "$(qget -m WEST Q)" "$(seq 3)"
}
