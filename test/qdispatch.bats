# qdispatch: setting and displaying destinations, commands and files, and when a run ends.
# passes: plain, for speed
# shellcheck disable=SC2016,SC2154
load helper
load dispatch

@test "set defines only the default queue unasked, and changes only what it is given" {
	run -66 qdispatch set --file out
	qctl init
	run -66 qdispatch run
	assert_output --partial 'has no dispatch queue; qdispatch set makes one'
	run -66 qdispatch set ORDERS --file out
	assert_output --partial '--create defines it'
	qdispatch set --file out -f jsonl --timeout 5s
	qdispatch set --max 3
	assert_equal "$(shown '*' '[.queue, .state, .ordered, .max_workers, .file, .format, .timeout_ms]')" \
		'["IBEV.UNORDERED.DISPATCH.QUEUE","stopped",false,3,"'"$PWD"'/out","jsonl",5000]'
	qdispatch set --command cat
	assert_equal "$(shown '*' '[.max_workers, .command, .file, .format]')" '[3,"cat",null,null]'

	run -0 qdispatch set ORDERS --create --command $'cat\e[2J' --max 4
	assert_output --partial '--max has no effect'
	run -0 qdispatch display ORDERS
	assert_line --index 1 --regexp '^ORDERS +stopped +0 +0 +1 +0 +0 +command cat\\x1b\[2J +-$'
	run -66 qdispatch display ORDRES
	assert_output --partial 'did you mean ORDERS?'
}

@test "a setting that cannot work is refused, and creates nothing" {
	qadmin -c 'DEFINE QALIAS(OTHER) TARGET(SYSTEM.DEAD.LETTER.QUEUE)' >/dev/null
	while IFS='|' read -r status words cause; do
		read -r -a arguments <<<"$words"
		run "-$status" qdispatch "${arguments[@]}"
		assert_output --partial "$cause"
	done <<-'END'
		64|set Q --create --file a --command b|one destination
		64|set Q --create --command=|it is empty
		64|set Q --create --file a -f rdw|lines, nul or jsonl
		64|set Q --create --file /dev/null|not a regular file
		66|set Q --create --file no/such|No such file
		64|set Q --create --file a --header=A:b|only for a destination that is a URL
		64|set Q --create --url ftp://127.0.0.1/|http:// or https://
		64|set Q --create --max 251|from 1 to 250
		64|set Q --create --follow|an option of run was given to set
		64|set OTHER --file a|not a local queue
		64|set Q|say what to set
		64|rnu|did you mean run?
		66|unset Q|not a dispatch queue
	END
	run -66 qdepth Q
}

@test "a command gets the exact body and the variables, and exit 65 dead-letters the event" {
	qdispatch set ORDERS --create --command '
		[ "$QDECK_PROPERTY_kind" != bad ] || { echo "no such account" >&2; exit 65; }
		cat >"$QDECK_MSG_ID"'
	printf '$(touch ran)\n\0' >body
	qput ORDERS -d refused -P kind=bad
	qput ORDERS -f raw --msg-id first body
	run -1 qdispatch run -v
	assert_line 'qdispatch: 1 delivered, 1 set aside, 0 transmission errors'
	cmp body first
	assert [ ! -e ran ]
	assert_equal "$(qget "$DLQ" --printf '{body}|{properties.qdeck_failure}|{properties.qdeck_stderr}')" \
		'refused|the command exited with status 65|no such account'
	assert_equal "$(shown ORDERS '[.depth, .errors, .refused]')" '[0,0,1]'
}

@test "a command that fails or times out is an outage, whatever BOTHRESH is" {
	qadmin -c 'DEFINE QLOCAL(ORDERS) BOTHRESH(1)' >/dev/null
	seq 3 | qput ORDERS
	qdispatch set ORDERS --command 'cat >>tried; exit 3'
	run -75 qdispatch run "${QUICKLY[@]}"
	assert_line 'qdispatch: ORDERS: 3 events are left for a later run'
	assert_equal "$(cat tried)" 11
	qdispatch set ORDERS --command 'exec sleep 60' --timeout 20ms
	run -75 qdispatch run "${QUICKLY[@]}"
	assert_equal "$(shown ORDERS '[.errors, .last_error]')" '[4,"the command timed out after 20ms"]'
	assert_no_blame ORDERS
}

@test "a file gets events in order and synced, and sets aside what its format cannot carry" {
	qdispatch set ORDERS --create --file out
	seq 10000 | qput ORDERS
	mkdir elsewhere
	(cd elsewhere && qdispatch run)
	seq 10000 | cmp - out
	mv out out.1
	qput ORDERS -d one -d $'two\nlines' -d three
	run -1 qdispatch run
	assert_equal "$(cat out)" $'one\nthree'
	assert_equal "$(shown ORDERS .refused)" 1
	qdispatch set ORDERS --file out.json -f jsonl
	qmove "$DLQ" ORDERS
	qdispatch run
	assert_equal "$(jq -r .body out.json)" $'two\nlines'
}

@test "a record that a crash cut short spoils no other, and a failed append leaves nothing" {
	qdispatch set ORDERS --create --file out
	printf 'whole\ncut sh' >out
	qput ORDERS -d next
	qdispatch run
	assert_equal "$(cat out)" $'whole\ncut sh\nnext'
	# The limit is on any file's length, so it must be above those of the queue manager.
	truncate -s $((64 * 1024 * 1024 - 100)) out
	seq 1000 | qput ORDERS
	run -75 bash -c 'ulimit -f 65536 && qdispatch run --retry-delay 10ms'
	assert_output --partial 'File too large'
	assert_equal "$(stat -c %s out)" $((64 * 1024 * 1024 - 100))
	assert_depth ORDERS 1000
}

@test "queues that share a file take turns at it" {
	qdispatch set ORDERS --create --file out
	qdispatch set "$FAST" --create --file out
	seq 1 2 200 | qput ORDERS
	seq 2 2 200 | qput "$FAST"
	qdispatch run --commit-every 7
	assert_all_once out 200
	qput ORDERS -d late
	qdispatch set ORDERS --timeout 20ms
	run -75 flock out qdispatch run "${QUICKLY[@]}"
	assert_output --partial 'another process keeps'
}

has_open() {
	[[ $(readlink "/proc/$1/fd/"*) == *"$2"* ]]
}

@test "events that wait for a file's lock do not go into one that is collected meanwhile" {
	qdispatch set ORDERS --create --file spool.txt
	qput ORDERS -d late
	background flock spool.txt sh -c 'touch locked; until [ -e go ]; do sleep 0.01; done; rm spool.txt'
	wait_until test -e locked
	background qdispatch run
	wait_until has_open $! /spool.txt
	touch go
	assert_exit 0 $!
	assert_equal "$(cat spool.txt)" late
}

@test "a run goes on until all of its queues are dry, and serves only those named" {
	qdispatch set A --create --file out
	qdispatch set B --create --command 'until [ -e out ]; do sleep 0.01; done; qput A'
	qdispatch set C --create --file other
	qput A -d 1
	qput B -d 2 -d 3
	qput C -d 4
	qdispatch run A 'B*'
	assert_equal "$(cat out)" "$(seq 3)"
	assert_depth C 1
}

@test "a run sees queues come, change and go" {
	qctl init
	follow
	qdispatch set ORDERS --create --max 1
	qput ORDERS -d 1
	wait_until grep -q 'ORDERS has events but no destination' notes
	assert_equal "$(shown ORDERS .state)" unset
	qdispatch set ORDERS --file first
	wait_until depth_is ORDERS 0
	assert_equal "$(shown ORDERS '[.state, .workers]')" '["running",1]'
	qdispatch set ORDERS --command 'cat >>second'
	qput ORDERS -d 2 -d 3
	wait_until depth_is ORDERS 0
	qdispatch unset ORDERS
	qput ORDERS -d 4
	wait_until eval 'qdepth --json ORDERS | grep -q input_handles.:0'
	stop_following
	assert_equal "$(cat first second) $(qget ORDERS)" $'1\n23 4'
	assert_equal "$(qdispatch display --json)" ''
}

@test "trouble with one queue stops no other, and a run that follows comes back to it" {
	for queue in A B C; do
		qdispatch set $queue --create --file $queue.out
	done
	qput A -d 1
	qput B -d 2
	qadmin -c 'ALTER QLOCAL(A) GET(DISABLED)' -c 'DELETE QLOCAL(C)' >/dev/null
	run -75 qdispatch run A B
	assert_output --partial 'gets from A are inhibited'
	assert_equal "$(cat B.out)" 2
	assert_equal "$(shown C .state)" broken
	qdispatch unset C
	follow
	wait_until grep -q inhibited notes
	qadmin -c 'ALTER QLOCAL(A) GET(ENABLED)' >/dev/null
	wait_until depth_is A 0
	qctl quiesce
	assert_exit 75 "$dispatcher"
	assert_equal "$(grep -c inhibited notes) $(grep -c quiesced notes)" '1 1'
}

@test "the consumers' options bound a run" {
	qdispatch set "$FAST" --create --file out
	seq 100 | qput "$FAST"
	qdispatch run --rate 0.01 --max-time 300ms --commit-every 1
	assert [ "$(qdepth --count "$FAST")" -ge 99 ]
	qdispatch run -w 10ms
	assert_all_once out 100

	follow --single-run events --exclusive
	wait_until shows "$FAST" '.state == "running"'
	run -0 qdispatch run --single-run events
	assert_output ''
	run -75 qdispatch run
	assert_output --partial "another run of qdispatch serves $FAST"
	run -75 qget "$FAST"
	stop_following
}

@test "a queue that cannot be shared gets one worker" {
	qadmin -c "DEFINE QLOCAL($FAST) NOSHARE" >/dev/null
	qdispatch set "$FAST" --command 'sleep 0.01; awk 1 >>out'
	seq 5 | qput "$FAST"
	run -0 qdispatch run
	assert_equal "$(cat out)" "$(seq 5)"
}

@test "--accept sets aside the versions that a destination does not know" {
	echo '{"type": "integer"}' >1.json
	echo '{"type": "string"}' >2.json
	qdispatch set ORDERS --create --file out
	qschema add order@1 1.json
	qschema add order@2 2.json
	qput ORDERS --schema order@1 -d 1
	qput ORDERS --schema order@2 -d '"two"'
	qput ORDERS --schema order@1 -d 3
	run -66 qdispatch run --accept ordre@1
	run -1 qdispatch run -v --accept order@1
	assert_line --regexp "^qdispatch: ORDERS: message 2 .*order@2.0.0 is not accepted; set aside on $DLQ"
	assert_line --partial '2 delivered, 1 set aside'
	assert_equal "$(cat out) $(qget "$DLQ")" $'1\n3 "two"'
	assert_equal "$(qschema consumers order@1 --json | jq -r .consumer)" ORDERS
}

@test "dump prints commands that set the same destinations elsewhere, and runs none of their text" {
	echo 'X-Token: 7' >token
	command=$'echo "it\'s $(touch ran)" \\\n\t>>`echo said`\e'
	qdispatch set BY.COMMAND --create --command "$command" --timeout 1m30s
	qdispatch set BY.FILE --create --file "it's a log" -f jsonl
	qdispatch set "$FAST" --create --url 'http://a:b@127.0.0.1:1/in?key=c' --max 3 \
		--header "X-One: it's" --header 'X-Two: 2' --header-file token --ca-file token
	qdispatch set "$SLOW" --create --max 2
	qdispatch set DELETED --create --file out
	admin 'DELETE QLOCAL(DELETED)'
	qadmin --dump >definitions
	qdispatch dump >destinations
	qdispatch display --json 'BY.*' 'IBEV.*' >before
	assert grep -F "'http://a:b@127.0.0.1:1/in?key=c'" destinations

	export QDECK_QMGR=STANDBY
	qdispatch set BY.COMMAND --create --command cat -f nul
	qadmin definitions >/dev/null
	sh -e destinations
	assert_equal "$(qdispatch display --json)" "$(cat before)"
	assert_equal "$(shown BY.COMMAND .command)" "$command"
	assert_equal "$(qdispatch dump)" "$(cat destinations)"
	assert [ ! -e ran ]
}
