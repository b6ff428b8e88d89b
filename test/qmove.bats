# qmove: every message is on exactly one of the two queues.
load helper

setup() {
	common_setup
	seq 10 | qput --create FROM
	qput --create TO </dev/null
}

describe() {
	qbrowse -f jsonl "$1" | without_read_only
}

@test "a move keeps the order and every field, and a copy leaves the source alone" {
	qput -f jsonl FROM "$TESTDATA/every-field.jsonl"
	describe FROM >before
	qmove --copy --create FROM COPY
	run -0 qmove -v FROM TO
	assert_output 'qmove: 12 messages (15 bytes) moved'
	describe TO | diff - before
	describe COPY | diff - before
	assert_depth FROM 0
}

@test "only the selected messages move, and -n exits 1 if there is none" {
	qmove --where "body LIKE '1%'" FROM TO
	qmove -n 2 FROM TO
	assert_equal "$(qget TO | xargs)" '1 10 2 3'
	run -1 qmove -n 1 --correl-id none FROM TO
	assert_depth FROM 6
}

@test "a move resets the backout count, and can make a dead letter a plain message" {
	run -69 qget -n 1 FROM -- false
	echo '{"body":"dead","dead_letter":{"reason":2053,"dest":"TO"}}' | qput -f jsonl FROM
	qmove --clear-dead-letter FROM TO
	assert_equal "$(qbrowse --printf '{backout_count}{reason}{dest}\n' TO | uniq -c | xargs)" '11 0'
}

@test "a target that fills up gets nothing, unless whole units were committed before" {
	seq 11 40000 | qput FROM
	qadmin -c 'ALTER QLOCAL(TO) MAXDEPTH(39999)'
	run -75 qmove FROM TO
	assert_output --partial 'nothing was moved [2053 MQRC_Q_FULL]'
	run -75 qmove --copy FROM TO
	assert_depth TO 0
	run -75 qmove --commit-every 15000 FROM TO
	assert_output --partial 'only 30000 messages were moved'
	cat <(qbrowse TO) <(qbrowse FROM) | cmp - <(seq 40000)
}

@test "a target that is missing, the same or too narrow moves nothing" {
	run -66 qmove FROM OTHER
	run -64 qmove FROM FROM
	qadmin -c 'ALTER QLOCAL(TO) MAXMSGL(1)'
	run -65 qmove FROM TO
	assert_depth FROM 10
	assert_depth TO 0
}

@test "--follow moves what arrives, and ends with 0 on a signal" {
	background qmove --follow FROM TO
	wait_until depth_is TO 10
	qput FROM -d 11
	wait_until depth_is TO 11
	kill -INT $!
	assert_exit 0 $!
}

@test "kill -9 at any moment neither loses nor doubles a message" {
	seq 11 200000 | qput FROM
	RANDOM=3
	for size in 999999 999999 999999 700 700 700 700 700 9000 9000; do
		background qmove --commit-every $size FROM TO
		sleep "0.0$((RANDOM % 2))$((RANDOM % 10))"
		kill -KILL $! 2>/dev/null || true
		wait $! 2>/dev/null || true
		cat <(qbrowse TO) <(qbrowse FROM) | cmp - <(seq 200000)
	done
}

@test "--accept sets aside other versions in the unit that moves the rest" {
	echo '{"type": "integer"}' >order.json
	qschema add --create order@1 order.json
	qput --create NEW --schema order -d 1
	qput NEW -d unstamped
	qput NEW --schema order -d 3
	admin 'DEFINE QLOCAL(KNOWN) MAXDEPTH(1)'
	run -64 qmove NEW KNOWN --accept order@1 --copy
	run -75 qmove NEW KNOWN --accept order@1
	assert_depth NEW 3
	admin 'ALTER QLOCAL(KNOWN) MAXDEPTH(2)'
	run -1 qmove NEW KNOWN --accept order@1
	assert_equal "$(qget KNOWN) $(qget SYSTEM.DEAD.LETTER.QUEUE)" $'1\n3 unstamped'
	assert_depth NEW 0
}
