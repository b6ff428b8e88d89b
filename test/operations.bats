# qctl backup, restore, quiesce and resume.
load helper
load dlq

# flip FILE OFFSET - spoil one byte.
flip() {
	local byte

	byte=$(od -An -tu1 -j "$2" -N 1 "$1")
	printf '%b' "\\x$(printf %02x $((byte ^ 1)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

refuses_backup() {
	run -65 qctl restore "$1" ./copy
	assert_output --regexp 'the backup is damaged|is not a backup'
	assert [ ! -e copy ]
}

is_open_by() {
	qadmin -c "DISPLAY QSTATUS($1) $2" | grep -q "$2($3)"
}

@test "a restored copy has the definitions, the messages and the history, and goes on from there" {
	qadmin -c "DEFINE QLOCAL('odd/name%') HISTORY(FOREVER) MAXDEPTH(7000)"
	for round in 1 2 3; do
		seq -f "$round-%g" 2000 | qput odd/name%
		qget -n 1500 odd/name% >/dev/null
		qctl compact odd/name%
	done
	qput PAY -p 7 -P kind=card -d kept
	qput PAY --non-persistent -d fleeting
	run -0 qctl -v backup copy.gz
	assert_output --regexp '^qctl: backed up DEFAULT as of 20.*Z: [0-9]+ files'
	assert_equal "$(stat -c %a copy.gz)" 600
	gzip -t copy.gz

	qctl restore copy.gz COPY
	qctl -m COPY check
	diff <(qadmin --dump | grep -v '^\*') <(qadmin -m COPY --dump | grep -v '^\*')
	diff <(qbrowse -f jsonl odd/name%) <(qbrowse -m COPY -f jsonl odd/name%)
	assert_equal "$(qreplay -m COPY --from-seq 1 odd/name% | wc -l)" 6000
	assert_equal "$(qbrowse -m COPY -f jsonl PAY)" "$(qbrowse -n 1 -f jsonl PAY)"
	qput -m COPY PAY -d later
	assert_equal "$(qget -m COPY PAY | paste -sd ' ')" 'kept later'
	assert_depth PAY 2
}

@test "non-persistent messages of an earlier boot do not come back in a copy" {
	for boot in 1 2 3; do
		qput PAY --non-persistent -d "boot $boot"
		rm -r "$QDECK_HOME/DEFAULT/run"
	done
	qctl backup - | qctl restore - COPY
	for _ in 1 2 3; do
		assert_equal "$(qdepth -m COPY --count PAY)" 0
		rm -r "$QDECK_HOME/COPY/run"
	done
}

puts_to_pay() {
	qdepth --json PAY | grep -o '"enqueued":[0-9]*'
}

has_moved_since() {
	[[ $(puts_to_pay) != "$1" ]]
}

@test "every backup made amid moves and rotations has each message exactly once" {
	seq 300 | qput PAY
	background qmove --follow --commit-every 3 PAY FEES
	background qmove --follow --commit-every 5 FEES PARKED
	background qmove --follow --commit-every 2 PARKED PAY
	background bash -c 'while :; do qctl compact PAY FEES PARKED; done'
	for round in $(seq 8); do
		qctl backup "$round.gz"
		((round != 4)) || wait_until has_moved_since "$(puts_to_pay)"
	done
	# shellcheck disable=SC2154 # the helper has tracked_pids
	for pid in "${tracked_pids[@]}"; do
		kill_tree "$pid"
	done
	for round in $(seq 8); do
		qctl restore "$round.gz" ./copy
		qctl -m ./copy check PAY FEES PARKED
		for queue in PAY FEES PARKED; do
			qbrowse -m ./copy "$queue" --printf "{body} $queue {seq}\n"
		done >state
		cut -d ' ' -f 1 state | sort -n | diff - <(seq 300)
		qreplay -m ./copy --from-seq 1 --allow-partial FEES >/dev/null || (($? == 1))
		cksum <state >>states
		rm -r copy
	done
	assert [ "$(sort -u states | wc -l)" -gt 1 ]
}

@test "the ledger in a backup agrees with its queues, while both change" {
	seq 20000 | letters PAY
	rules 'ACTION(RETRY)'
	background dlqhandler --rules rules --commit-every 3
	wait_until eval '! depth_is PAY 0'
	for round in 1 2 3 4 5; do
		qctl backup "$round.gz"
	done
	kill_tree $!
	for round in 1 2 3 4 5; do
		qctl restore "$round.gz" ./copy
		moved=$(qdepth -m ./copy --count PAY)
		assert_equal "$(sqlite3 copy/ledger.db 'SELECT count(*) FROM dlq_audit')" "$moved"
		assert_equal "$(qdepth -m ./copy --count "$DEAD")" $((20000 - moved))
		assert_equal "$(sqlite3 copy/ledger.db 'PRAGMA journal_mode')" wal
		rm -r copy
	done
	assert_equal "$(find "$QDECK_HOME" -name '.ledger.copy*')" ''
}

@test "a backup whose reader stalls holds nobody up, and shows the moment at which it began" {
	head -c 2000000 /dev/urandom | base64 >before
	qput PAY <before
	mkfifo pipe
	background sh -c 'exec qctl backup - >pipe'
	exec 4<pipe
	dd bs=1 count=1 status=none <&4 >copy.gz
	qget PAY >/dev/null
	qctl compact
	qadmin -c 'DELETE QLOCAL(PAY)'
	cat <&4 >>copy.gz
	assert_exit 0 $!
	qctl restore copy.gz COPY
	qget -m COPY PAY | cmp - before
}

@test "a backup that is cut short, changed or added to is refused, and leaves nothing" {
	seq 2000 | qput PAY
	qctl backup good.gz
	size=$(stat -c %s good.gz)
	for length in 0 1 20 $((size / 2)) $((size - 9)) $((size - 1)); do
		head -c "$length" good.gz >bad
		refuses_backup bad
	done
	for at in 0 12 $((size / 3)) $((size - 6)) $((size - 1)); do
		cp good.gz bad
		flip bad "$at"
		# Now and then the bit only points gzip at another copy of the same bytes.
		while gzip -t bad 2>/dev/null; do
			flip bad $((++at))
		done
		refuses_backup bad
	done
	cat good.gz good.gz >bad
	refuses_backup bad
	echo words | gzip >bad
	refuses_backup bad

	# Gzipped again, so that only the backup's own checksums can tell.
	size=$(zcat good.gz | wc -c)
	for at in 3 17 50 110 120 400 $((size / 2)) $((size - 1)); do
		zcat good.gz >plain
		flip plain "$at"
		gzip <plain >bad
		refuses_backup bad
	done
	zcat good.gz | head -c -4 | gzip >bad
	refuses_backup bad
	run -66 qctl restore missing.gz ./copy
}

@test "neither backup nor restore replaces anything" {
	qctl backup copy.gz
	qput PAY -d newer
	cp copy.gz first.gz
	run -65 qctl backup copy.gz
	cmp copy.gz first.gz
	run -65 qctl restore copy.gz
	assert_output --partial 'already holds a queue manager'
	assert_depth PAY 1
	mkdir -p other/queues
	run -64 qctl restore copy.gz ./other
	assert_equal "$(ls -A other)" queues
}

@test "a backup that cannot be written, or of a log that is cut short, fails and leaves no file" {
	head -c 300000 /dev/urandom | base64 | qput PAY
	run -74 sh -c 'qctl backup - >/dev/full'
	run ! bash -c 'qctl check && ulimit -f 64 && qctl backup copy.gz'
	qctl compact
	truncate -s -100 "$QDECK_HOME/DEFAULT/queues/PAY.qlog"
	run -74 qctl backup copy.gz
	assert_output --partial 'PAY is damaged'
	assert_equal "$(ls)" ''
}

@test "a restore that is killed leaves no queue manager, and can be run again" {
	head -c 1000000 /dev/urandom | base64 >lines
	qput PAY <lines
	qctl backup copy.gz
	mkfifo pipe
	background qctl restore pipe ./copy
	exec 4>pipe
	head -c -100 copy.gz >&4
	wait_until test -e copy/.qdeck-restoring/queues/PAY.qlog
	kill -KILL $!
	assert_exit 137 $!
	run -66 qdepth -m ./copy PAY
	run -64 qctl init ./copy

	# As if it had come as far as moving its first parts into place.
	mv copy/.qdeck-restoring/{queues,journal} copy
	qctl restore copy.gz ./copy
	qget -m ./copy PAY | cmp - lines
	assert [ ! -e copy/.qdeck-restoring ]
}

@test "quiesce refuses new work with 2161 until resume, even after a restart" {
	qput PAY -d early
	qctl quiesce
	qctl quiesce
	rm -r "$QDECK_HOME/DEFAULT/run"
	rules 'ACTION(RETRY)'
	for command in 'qput PAY -d late' 'qget PAY' 'qmove PAY FEES' 'qwork PAY -- true' \
		'qpub news -d late' 'qsub -w 0 news' 'dlqhandler -r rules'; do
		# shellcheck disable=SC2086
		run -75 $command
		assert_output --partial 2161
	done
	assert_equal "$(qbrowse PAY)" early
	assert_depth PAY 1
	run -0 qadmin -c 'DISPLAY QMSTATUS'
	assert_output --partial 'STATUS(QUIESCING)'
	qctl compact
	qctl resume
	qctl resume
	assert_equal "$(qget PAY)" early
}

@test "quiesce ends every kind of wait" {
	alter PARKED 'MAXDEPTH(1)'
	qput PARKED -d first
	qpub --retain news -d first
	pids=()
	for command in 'qget --follow PAY' 'qwork -j 2 --follow FEES -- true' \
		'qput -w 60 PARKED -d second' 'qsub news' 'qreplay --from-seq 1 --follow PARKED' \
		'qbrowse --follow PARKED' 'qtrigger --follow'; do
		# shellcheck disable=SC2086
		background $command >"${command%% *}.out" 2>"${command%% *}.errors"
		pids+=($!)
	done
	background qsub --dest "$DEAD" news 2>routing.errors
	pids+=($!)
	wait_until depth_is "$DEAD" 1
	wait_until is_open_by SYSTEM.DEFAULT.INITIATION.QUEUE IPPROCS 1
	wait_until is_open_by PAY IPPROCS 1
	wait_until is_open_by FEES IPPROCS 1
	wait_until is_open_by PARKED OPPROCS 1
	for tool in qsub qreplay qbrowse; do
		wait_until test -s $tool.out
	done
	qctl quiesce
	for pid in "${pids[@]}"; do
		assert_exit 75 "$pid"
	done
	assert_equal "$(grep -L 2161 ./*.errors)" ''
	assert_depth PARKED 1
}

@test "a worker finishes the message that it has, and takes no other" {
	seq 3 | qput PAY
	run -75 qwork PAY --to FEES -- sh -c 'qctl quiesce && cat'
	assert_equal "$(bodies FEES)" 1
	assert_equal "$(bodies PAY)" '2 3'
	assert_equal "$(qbrowse PAY --where 'backout_count > 0')" ''
}

@test "a busy worker is left to finish when an idle one meets the quiesce" {
	qput PAY -d slow
	mkfifo go
	background qwork -j 2 --follow PAY --to FEES -- sh -c 'touch begun; cat go'
	wait_until test -e begun
	wait_until is_open_by PAY IPPROCS 2
	qctl quiesce
	echo finished >go
	assert_exit 75 $!
	assert_equal "$(bodies FEES)" finished
	assert_depth PAY 0
}
