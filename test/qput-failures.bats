# Whatever goes wrong with a put, its unit of work is whole or absent, and --once repeats nothing.
load helper

setup() {
	common_setup
	qput --create ORDERS -d earlier
}

assert_nothing_was_put() {
	assert_output --partial '; nothing was put'
	assert_untouched
}

assert_untouched() {
	assert_equal "$(qbrowse ORDERS)" earlier
	qctl check >/dev/null
}

# start_load ARGUMENT... - run qput in the background, reading what is written to descriptor 8.
start_load() {
	mkfifo pipe
	background qput ORDERS "$@" pipe
	exec 8>pipe
	rm pipe
}

@test "a load that is killed or interrupted before its input ends puts nothing" {
	for signal in KILL:137 TERM:143 INT:130; do
		start_load
		seq 300000 >&8 # far more than a pipe holds, so most of it has been put
		kill "-${signal%:*}" $!
		exec 8>&-
		assert_exit "${signal#*:}" $!
		assert_untouched
	done
}

@test "a load that is killed at any moment leaves whole units, and --once completes it exactly" {
	qget ORDERS >/dev/null
	seq 60000 >in
	RANDOM=7
	for _ in {1..25}; do
		timeout -s KILL "0.0$(printf %02d $((RANDOM % 20 + 1)))" \
			qput --once day --commit-every 500 ORDERS in || [[ $? == 137 ]]
		assert_equal $(($(qdepth --count ORDERS) % 500)) 0
	done
	qput --once day --commit-every 500 ORDERS in
	qctl check
	qget ORDERS | cmp - in
}

@test "gzip that is cut short anywhere, corrupt, or followed by other data puts nothing" {
	seq 100000 | gzip >whole.gz
	size=$(wc -c <whole.gz)
	for length in 2 9 $((size / 2)) $((size - 8)) $((size - 1)); do
		head -c "$length" whole.gz >bad.gz
		run -65 qput ORDERS whole.gz bad.gz
		assert_output 'qput: bad.gz: the gzip data is truncated; nothing was put'
	done
	run -65 qput ORDERS < <(cat whole.gz && head -c 1 whole.gz)
	assert_output --partial truncated
	run -65 qput ORDERS < <(head -c -8 whole.gz && printf 12345678)
	assert_output --partial 'corrupt (incorrect data check)'
	run -65 qput ORDERS < <(cat whole.gz && echo more)
	assert_output --partial 'other data follows'
	assert_nothing_was_put
}

@test "a command's output is put only if it exits 0" {
	run -69 qput ORDERS -- sh -c 'seq 100000; exit 3'
	assert_output 'qput: sh exited with status 3; nothing was put'
	run -69 qput ORDERS -- sh -c 'echo one; kill -KILL $$'
	assert_output --partial 'killed by signal 9'
	run -69 qput ORDERS -- no-such-command
	assert_nothing_was_put
	qput ORDERS -- echo '$HOME; *'
	assert_equal "$(qget ORDERS)" $'earlier\n$HOME; *'
}

@test "the half line of a command that died is never a message" {
	run -69 qput --commit-every 1 ORDERS -- sh -c 'printf "whole\nha"; exit 1'
	assert_output --partial '1 message was put'
	assert_equal "$(qget ORDERS)" $'earlier\nwhole'
}

@test "a command is stopped when its output is refused" {
	run -65 qput -f rdw ORDERS -- sh -c 'echo $$ >pid; echo nonsense; exec sleep 600'
	has_ended "$(cat pid)"
}

@test "line 900,000 is too long: the error names it, and nothing is put" {
	qadmin -c 'ALTER QLOCAL(ORDERS) MAXMSGL(20)'
	{ seq 899999 && echo 'twenty-one characters' && seq 100000; } >in
	run -65 qput ORDERS in
	assert_output --regexp '^qput: in: line 900000: .*21 bytes.*MAXMSGL 20.*2030 MQRC_MSG_TOO_BIG_FOR_Q'
	assert_nothing_was_put
}

@test "an input with no end is refused at the highest limit" {
	for format in lines raw; do
		run -65 qput -f "$format" ORDERS /dev/zero
		assert_output --partial 'longer than the limit of 100 MiB'
	done
	assert_nothing_was_put
}

@test "a load that does not fit puts nothing, and does not wait for room that cannot come" {
	qadmin -c 'ALTER QLOCAL(ORDERS) MAXDEPTH(5000)'
	run -75 qput ORDERS < <(seq 5000)
	assert_output 'qput: ORDERS is full (MAXDEPTH 5000); nothing was put [2053 MQRC_Q_FULL]'
	run -75 qput -w 1h ORDERS < <(seq 9000)
	assert_nothing_was_put
	seq 4999 | qput ORDERS
	run -75 qput -w 10ms ORDERS -d more
	assert_depth ORDERS 5000
}

@test "an inhibited queue takes nothing" {
	qadmin -c 'ALTER QLOCAL(ORDERS) PUT(DISABLED)'
	run -75 qput ORDERS -d more
	assert_output --partial MQRC_PUT_INHIBITED
	assert_nothing_was_put
}

@test "a mistyped queue, queue manager or file creates nothing and puts nothing" {
	before=$(find "$QDECK_HOME" -name run -prune -o -print | sort)
	run -66 qput ORDRES -d x
	assert_output --partial 'did you mean ORDERS?'
	run -66 qput REFUNDS -d x
	assert_output --partial '--create would define it'
	run -66 qput -m DEFUALT ORDERS -d x
	seq 3 >in
	run -66 qput --commit-every 1 ORDERS in absent
	assert_output 'qput: cannot read absent: No such file or directory'
	run -66 qput ORDERS .
	assert_equal "$(find "$QDECK_HOME" -name run -prune -o -print | sort)" "$before"
	assert_untouched
}

@test "several --once loads of one name at the same time put the messages once" {
	seq 20000 >in
	for units in --commit-every=1000 --commit-every=20000; do
		qget ORDERS >/dev/null
		pids=()
		for _ in 1 2 3 4; do
			background qput --once "$units" "$units" ORDERS in
			pids+=($!)
		done
		for pid in "${pids[@]}"; do
			assert_exit 0 "$pid"
		done
		qget ORDERS | cmp - in
	done
}

@test "a second run of a load waits for the first, and takes over if that dies" {
	seq 10 >in
	start_load --once day --commit-every 4
	first=$!
	seq 6 >&8
	wait_until depth_is ORDERS 5
	background qput --once day ORDERS in
	kill -KILL "$first"
	assert_exit 0 $!
	assert_equal "$(qget ORDERS | xargs)" "earlier $(xargs <in)"
}

@test "a finished load is a no-op, after its messages have gone and however it is packed" {
	seq 3 | qput --once day ORDERS
	qget ORDERS >/dev/null
	qctl compact
	run -0 qput --once day --print-ids ORDERS < <(seq 3 | sed 's/$/\r/' | gzip)
	assert_output ''
	assert_depth ORDERS 0
	seq 3 | qput --once day --create REFUNDS
	assert_depth REFUNDS 3
}

@test "a finished load refuses other content: changed, reordered, split otherwise, shorter, longer" {
	printf 'ab\nc\n' | qput --once day ORDERS
	for other in 'ab\nd\n' 'c\nab\n' 'a\nbc\n' 'ab\n' '' 'ab\nc\n\n'; do
		run -65 qput --once day ORDERS < <(printf '%b' "$other")
		assert_output --partial "the load 'day' was finished with other content"
	done
	assert_depth ORDERS 3
}

@test "an interrupted load resumes once its bad line is mended, but not with another beginning" {
	printf '{"body":"%s"}\n' 1 2 3 4 5 >in
	run -65 qput -f jsonl --once day --commit-every 2 ORDERS < <(sed '4s/}//' in)
	assert_output --regexp 'line 4: .*; 2 messages were put$'
	run -65 qput -f jsonl --once day ORDERS < <(sed 's/2/9/' in)
	assert_output --partial "the load 'day' was begun with other content"
	run -0 qput -v -f jsonl --once day --expect-count 5 ORDERS in
	assert_line --index 0 --partial '2 messages skipped'
	assert_equal "$(qget ORDERS | xargs)" 'earlier 1 2 3 4 5'
}

@test "a load that failed before any commit leaves its name free" {
	run -69 qput --once day ORDERS -- sh -c 'echo one; false'
	qput --once day ORDERS -d two
	assert_depth ORDERS 2
}
