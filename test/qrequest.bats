# qrequest.bats - requests, their replies from qwork --reply, and the queues that carry them.

load helper

DEAD=SYSTEM.DEAD.LETTER.QUEUE

setup() {
	common_setup
	qadmin -c 'DEFINE QLOCAL(ASK); DEFINE QLOCAL(ANSWERS)' >/dev/null
}

# Looks at the files, since a listing of queues would itself clear up.
assert_no_reply_queue() {
	assert_equal "$(find "$QDECK_HOME" -name 'QREQUEST.*')" ''
}

# fifty_ask OPTION...
fifty_ask() {
	local pids=() i

	for i in {1..50}; do
		background qrequest ASK -d "question $i" -w 5m "$@" >"answer.$i"
		pids+=($!)
	done
	WAIT_SECONDS=120 wait_until depth_is ASK 50
	qwork ASK --reply -j 4 -- sed s/question/answer/
	for i in {1..50}; do
		assert_exit 0 "${pids[i - 1]}"
		assert_equal "$(<"answer.$i")" "answer $i"
	done
}

@test "50 requesters at once each get their own reply, and leave no queue behind" {
	fifty_ask
	assert_no_reply_queue
}

@test "so they do on one queue that they share, where others' messages are left alone" {
	qput ANSWERS -d 'for somebody else'
	fifty_ask --reply-to ANSWERS
	assert_equal "$(qget ANSWERS)" 'for somebody else'
}

@test "replies are printed in the order of the requests, and a missing one is named" {
	background qrequest ASK -d a -d b -d c -w 5m >got
	wait_until depth_is ASK 3
	for body in c a b; do
		qwork ASK --reply --where "body = '$body'" -- tr a-z A-Z
	done
	assert_exit 0 $!
	assert_equal "$(<got)" $'A\nB\nC'
	qput ANSWERS -d second --correl-id two
	printf '{"body":"","msg_id":"%s"}\n' one two >requests
	run -1 qrequest ASK requests -f jsonl --printf '{body}\n' --reply-to ANSWERS -w 10ms
	assert_line --index 0 --partial 'no reply to request 1 on ASK came within 10ms'
	assert_line --index 1 second
}

@test "a request expires when its requester gives up, unless it is told to stay" {
	run -1 qrequest ASK -d brief --timeout 20ms
	assert_no_reply_queue
	run -1 qrequest ASK -d lasting -w 20ms --expiry 1h
	assert_equal "$(qbrowse ASK --printf '{body} {msg_type} {persistent}')" 'lasting 1 false'
	run -0 qwork ASK --reply -- cat
	assert_output --partial 'a reply was dropped'
	assert_depth ASK 0
	assert_depth $DEAD 0
}

@test "a report is not taken for the reply" {
	echo '{"body":"report","correl_id":"one","msg_type":4}' | qput ANSWERS -f jsonl
	qput ANSWERS -d reply --correl-id one
	assert_equal "$(qrequest ASK -d x --msg-id one --reply-to ANSWERS)" reply
}

@test "the queue of a requester that is killed goes, even across a restart" {
	local restart name

	for restart in no yes; do
		background qrequest ASK -d x -w 5m --persistent
		wait_until depth_is ASK 1
		name=$(qget ASK --printf '{reply_to}')
		qput "$name" -d 'not the reply'
		kill -KILL $!
		assert_exit 137 $!
		[[ $restart == no ]] || rm -r "$QDECK_HOME/DEFAULT/run"
		run -66 qput "$name" -d late
		assert_no_reply_queue
	done
}

@test "a reply queue that has gone, though a writer still has it, fails no report on all queues" {
	background qrequest ASK -d x -w 5m
	local requester=$! name
	wait_until depth_is ASK 1
	name=$(qget ASK --printf '{reply_to}')
	background qmove --follow ANSWERS "$name"
	qput ANSWERS -d 'not the reply' --non-persistent
	wait_until depth_is "$name" 1
	kill -KILL "$requester"
	assert_exit 137 "$requester"
	run -0 qdepth
	refute_output --partial "$name"
	qdepth-alert
	qctl check
	run -66 qdepth "$name"
}

@test "a queue made from a permanent model goes at the end of the run too" {
	qadmin -c 'DEFINE QMODEL(LASTING) DEFTYPE(PERMDYN)' >/dev/null
	background qwork ASK --reply -n 1 -w 5m -- cat
	assert_equal "$(qrequest ASK -d x --reply-to LASTING --printf '{body} {persistent}')" 'x true'
	assert_no_reply_queue
}

@test "a reply bears the ids that its request asks for, and no output is an empty reply" {
	qput ASK -f jsonl <<-'END'
		{"body":"a","msg_id":"m1","correl_id":"c1","reply_to":"ANSWERS","priority":6}
		{"body":"b","msg_id":"m2","correl_id":"c2","reply_to":"ANSWERS","report":192}
	END
	qwork ASK --reply -- true
	assert_equal "$(qget ANSWERS --correl-id m1 --printf '[{body}] {msg_type} {priority} [{reply_to}]')" '[] 2 6 []'
	assert_equal "$(qget ANSWERS --correl-id c2 --msg-id m2 --printf '{report}')" 0
}

@test "a batch is answered request by request, or fails" {
	qput ASK -d a --reply-to ANSWERS --msg-id one
	qput ASK -d b --reply-to ANSWERS --msg-id two
	qwork ASK --reply --batch 2 -- tr a-z A-Z
	assert_equal "$(qget ANSWERS --correl-id two)" B
	qput ASK -d c --reply-to ANSWERS
	run -1 qwork ASK --reply -f lines -- sed p
	assert_output --partial 'each request needs one reply'
	assert_equal "$(qget ANSWERS)" A
}

@test "a persistent reply that is refused is dead-lettered, and the work is not done again" {
	qadmin -c 'ALTER QLOCAL(ANSWERS) MAXDEPTH(0)' >/dev/null
	qput ASK -d a --reply-to ANSWERS
	qput ASK -d b --reply-to ANSWERS@OSLO
	qput ASK -d c --reply-to SYSTEM.QDECK.OBJECTS
	run -0 qwork ASK --reply -- tee -a ran
	assert_equal "$(<ran)" abc
	assert_equal "$(qget $DEAD --printf '{body} {reason} {dest_qmgr};')" 'a 2053 DEFAULT;b 2087 OSLO;c 2035 DEFAULT;'
	qadmin -c "ALTER QMGR DEADQ(' ')" >/dev/null
	qput ASK -d d --reply-to ANSWERS
	run -66 qwork ASK --reply -- cat
	assert_depth ASK 1
}

@test "a reply to another queue manager waits on its transmission queue" {
	qadmin -c 'DEFINE QLOCAL(OSLO) USAGE(XMITQ)' >/dev/null
	qput ASK -d a --reply-to THEIRS@OSLO
	qwork ASK --reply -- cat
	assert_equal "$(qget OSLO --printf '{body} {remote_queue}')" 'a THEIRS'
}

@test "a message with no reply-to queue is set aside, and its command is not run" {
	qput ASK -d datagram
	run -1 qwork ASK --reply -- touch ran
	[[ ! -e ran ]]
	assert_equal "$(qget $DEAD)" datagram
}

@test "a queue is not its own destination under another name" {
	qadmin -c 'DEFINE QALIAS(SAME) TARGET(ASK)' >/dev/null
	run -64 qwork ASK --to SAME -- cat
	run -64 qmove ASK SAME
	run -64 qrequest ASK -d x --reply-to SAME
	run -64 qwork ASK --to ANSWERS --reply -- cat
}
