#!/usr/bin/env bats

load helper

# at TIME COMMAND... - run a command at that time of a day in July 2024, in UTC.
at() {
	faketime "2024-07-01 $1" "${@:2}"
}

kept_logs() {
	find "$QDECK_HOME/DEFAULT/history/$1" -type f | sort
}

has_depth_of_at_least() {
	(($(qdepth --count "${@:2}") >= $1))
}

# Three generations of 100 messages, two of them consumed, and then 100 in the live log.
make_history() {
	admin "DEFINE QLOCAL(EVENTS) ${1:-HISTORY(FOREVER)}" 'DEFINE QLOCAL(OUT)'
	for start in 1 101 201; do
		seq "$start" $((start + 99)) | qput EVENTS
		qget -n 70 EVENTS >/dev/null
		qctl compact EVENTS
	done
	seq 301 400 | qput EVENTS
}

@test "history and present come each once, in commit order, and nothing changes" {
	make_history
	qput EVENTS -p 9 -d 401
	assert_equal "$(qreplay EVENTS)" "$(seq 401)"
	assert_depth EVENTS 191
	assert_equal "$(qreplay EVENTS --from-seq 100 --until-seq 103 | xargs)" '100 101 102'
	assert_equal "$(qreplay EVENTS --where 'seq > 150' -n 2 | xargs)" '151 152'
	run -0 qreplay EVENTS --from-seq 402
	assert_output ''
	run -1 qreplay EVENTS -n 1 --correl-id nobody
}

@test "a two-hour window in a named zone is replayed into another queue manager at a speed" {
	run -0 "$TESTDATA/replay-window"
	assert_line 'qreplay: 4 messages (72 bytes) replayed'
}

@test "compact gzips history, and zcat yields the log byte for byte" {
	admin 'DEFINE QLOCAL(EVENTS) HISTORY(FOREVER)'
	seq -f '%0100g' 30000 >input
	qput EVENTS input
	ln "$QDECK_HOME/DEFAULT/queues/EVENTS.qlog" plain
	qget EVENTS >/dev/null
	qctl compact EVENTS
	zcat "$(kept_logs EVENTS)" | cmp - plain
	qreplay EVENTS | cmp - input
	qreplay EVENTS --from-seq 29999 | cmp - <(tail -n 2 input)
}

@test "a rotation gzips every kept log but the newest" {
	admin 'DEFINE QLOCAL(EVENTS) HISTORY(FOREVER)'
	for _ in 1 2; do
		head -c 18000000 /dev/zero | qput EVENTS -f fixed:1000000
		qget EVENTS -f raw >/dev/null
	done
	assert_equal "$(kept_logs EVENTS | sed 's/.*\.qlog/qlog/' | xargs)" 'qlog.gz qlog'
	assert_equal "$(qreplay EVENTS -f raw | wc -c)" 36000000
}

@test "a window that HISTORY has cut is refused, with what is left, unless partial is allowed" {
	make_history 'HISTORY(RECENT)'
	run -66 qreplay EVENTS --to OUT
	assert_output --partial 'EVENTS is whole only from seq 141 '
	assert_depth OUT 0
	assert_equal "$(qreplay EVENTS --from-seq 141)" "$(seq 141 400)"
	run -0 --separate-stderr qreplay EVENTS --allow-partial
	assert_output "$(seq 141 400)"
}

@test "without history, what is still on the queue is whole" {
	admin 'DEFINE QLOCAL(EVENTS) HISTORY(NONE)'
	seq 3 | qput EVENTS
	qctl compact EVENTS
	assert_equal "$(qreplay EVENTS | xargs)" '1 2 3'
}

@test "compact applies a changed HISTORY and HISTSIZE at once" {
	make_history
	admin "ALTER QLOCAL(EVENTS) HISTSIZE($(kept_logs EVENTS | xargs cat | wc -c))"
	qctl compact EVENTS
	assert [ "$(kept_logs EVENTS | wc -l)" -lt 4 ]
	run -66 qreplay EVENTS
	admin 'ALTER QLOCAL(EVENTS) HISTORY(1h)'
	qctl compact EVENTS
	assert [ -n "$(kept_logs EVENTS)" ]
	faketime -f +2h qctl compact EVENTS
	assert_equal "$(kept_logs EVENTS)" ''
}

@test "damage in the history is reported after what lies before it, and a seek passes it" {
	make_history
	printf 'spoilt' | dd of="$(kept_logs EVENTS | sed -n 2p)" bs=1 seek=100 conv=notrunc status=none
	run -74 --separate-stderr qreplay EVENTS
	assert_output "$(seq 100)"
	# shellcheck disable=SC2154
	assert_regex "$stderr" 'history/EVENTS/.*\.qlog\.gz is damaged'
	assert_equal "$(qreplay EVENTS --from-seq 201)" "$(seq 201 400)"
	truncate -s -5 "$(kept_logs EVENTS | sed -n 1p)"
	run -74 qreplay EVENTS
}

@test "--consumed-since and --consumed-by tell when and how messages left" {
	admin 'DEFINE QLOCAL(EVENTS) HISTORY(FOREVER)'
	seq 6 | at 08:00 qput EVENTS
	at 09:00 qget -n 1 EVENTS >/dev/null
	at 09:30 qctl compact EVENTS
	at 10:00 qget -n 2 EVENTS >/dev/null
	run -1 at 11:00 qwork -n 1 EVENTS -- sh -c 'exit 65'
	assert_equal "$(qreplay EVENTS --consumed-since '2024-07-01 09:45' | xargs)" '2 3 4'
	qadmin -c 'CLEAR QLOCAL(EVENTS)' >/dev/null
	assert_equal "$(qreplay EVENTS --consumed-by set-aside,clear | xargs)" '4 5 6'
	assert_equal "$(qreplay EVENTS --consumed-by get --consumed-since 2024-07-01 | xargs)" '1 2 3'
}

@test "a copy has a new id, names its original, lives afresh, and keeps the rest" {
	admin 'DEFINE QLOCAL(EVENTS)' 'DEFINE QLOCAL(OUT)'
	at 08:00 qput EVENTS -d x --msg-id first --correl-id c -p 7 -P k=v --reply-to BACK --expiry 1h
	qreplay EVENTS --to OUT
	qreplay EVENTS --to OUT --clear-reply-to
	run -0 qbrowse OUT --where "msg_id <> 'first'" \
		--printf '{properties.qdeck_replay_of} {correl_id} {priority} {properties.k} <{reply_to}>\n'
	assert_output $'first c 7 v <BACK>\nfirst c 7 v <>'
	assert_equal "$(faketime -f +61m qbrowse OUT)" ''
}

@test "copies are all or nothing without a cursor" {
	admin 'DEFINE QLOCAL(EVENTS)' 'DEFINE QLOCAL(OUT) MAXDEPTH(40000)'
	seq 40001 | qput EVENTS
	run -75 qreplay EVENTS --to OUT
	assert_depth OUT 0
}

@test "--to-topic publishes the copies" {
	make_history
	admin "DEFINE SUB(AUDIT) TOPICSTR('again/#') DEST(OUT)"
	qreplay EVENTS --until-seq 4 --to-topic again/events
	assert_equal "$(qget OUT | xargs)" '1 2 3'
}

@test "replaying into the source needs --force, and stops at the starting end" {
	seq 3 | qput --create EVENTS
	run -64 qreplay EVENTS --to EVENTS
	run -64 qreplay EVENTS --to-qmgr "$QDECK_HOME/./DEFAULT"
	run -64 qreplay EVENTS --to EVENTS --force --follow
	qreplay EVENTS --to EVENTS --force --commit-every 1
	assert_equal "$(qget EVENTS | xargs)" '1 2 3 1 2 3'
}

@test "a cursor resumes, and does not move for a dry run or output that failed" {
	make_history
	assert_equal "$(qreplay EVENTS --cursor a -n 150)" "$(seq 150)"
	run -0 qreplay EVENTS --cursor a --dry-run
	assert_line 'messages  250'
	run -74 bash -c 'qreplay EVENTS --cursor a >/dev/full'
	run -69 qreplay EVENTS --cursor a -- false
	assert_equal "$(qreplay EVENTS --cursor a)" "$(seq 151 400)"
	assert_equal "$(qreplay EVENTS --cursor a)" ''
	assert_equal "$(qreplay EVENTS --cursor b -n 1)" 1
}

@test "a cursor passes what it refused, so dropping that is no gap" {
	admin 'DEFINE QLOCAL(EVENTS) HISTORY(NONE)'
	seq 3 | qput EVENTS
	qreplay EVENTS --cursor a --where 'priority = 9'
	qget EVENTS >/dev/null
	qctl compact EVENTS
	qput EVENTS -p 9 -d urgent
	assert_equal "$(qreplay EVENTS --cursor a --where 'priority = 9')" urgent
}

@test "a cursor is refused for a queue that was defined again" {
	seq 3 | qput --create EVENTS
	qreplay EVENTS --cursor a >/dev/null
	admin 'DELETE QLOCAL(EVENTS) PURGE'
	seq 5 | qput --create EVENTS
	run -65 qreplay EVENTS --cursor a
}

@test "with a cursor, kills neither lose nor double a copy in another queue manager" {
	qput -m OTHER --create EVENTS </dev/null
	total=0
	for more in 10 200 400; do
		# Each round has messages of its own, however far the last one got before its kill.
		seq $((total + 1)) $((total + 1000)) | qput --create EVENTS
		total=$((total + 1000))
		depth=$(qdepth -m OTHER --count EVENTS)
		background qreplay EVENTS --to-qmgr OTHER --cursor a --commit-every 7 --rate 2000 --follow
		wait_until has_depth_of_at_least $((depth + more)) -m OTHER EVENTS
		run -75 qreplay EVENTS --to-qmgr OTHER --cursor a
		kill -KILL $!
		assert_exit 137 $!
	done
	qreplay EVENTS --to-qmgr OTHER --cursor a
	assert_equal "$(qget -m OTHER EVENTS)" "$(seq 3000)"
}

# On a busy machine the time may be up before the first message.
replays_in_time() {
	qreplay EVENTS --speed 1x --max-time 100ms >got || echo "status $?" >>got
	[[ -s got ]]
}

@test "a paced replay commits before it pauses, and --max-gap shortens the pause" {
	admin 'DEFINE QLOCAL(EVENTS)' 'DEFINE QLOCAL(OUT)'
	at 08:00 qput EVENTS -d early
	at 10:00 qput EVENTS -d late
	background qreplay EVENTS --to OUT --speed 1x --cursor a
	wait_until depth_is OUT 1
	kill -TERM $!
	assert_exit 143 $!
	qreplay EVENTS --to OUT --speed 1x --cursor a
	assert_equal "$(qget OUT | xargs)" 'early late'
	assert_equal "$(qreplay EVENTS --speed 1x --max-gap 10ms | xargs)" 'early late'
	wait_until replays_in_time
	assert_equal "$(cat got)" early
}

@test "the schedule scales the gaps, and a clock that went back adds none" {
	printf '{"body":"x","put_time":"2024-07-01T%s:00Z"}\n' 10:00 11:00 09:00 09:30 >saved.jsonl
	run -0 qreplay --file saved.jsonl --speed 10x --dry-run
	assert_line 'duration  9m'
	run -0 qreplay --file saved.jsonl --speed 0.5 --max-gap 90m --dry-run
	assert_line 'duration  2h30m'
}

@test "--follow shows what a consumer takes first, across rotations, until its window ends" {
	admin 'DEFINE QLOCAL(EVENTS) HISTORY(NONE)'
	background qreplay EVENTS --follow --until-seq 5 >got
	for n in 1 2 3 4; do
		qput EVENTS -d "$n"
		wait_until grep -qx "$n" got
		qget EVENTS >/dev/null
		qctl compact EVENTS
	done
	assert_exit 0 $!
	assert_equal "$(xargs <got)" '1 2 3 4'
}

@test "an export replays as its queue did, gzipped or as an editor saved it" {
	make_history
	qreplay EVENTS -f jsonl --from-seq 11 >saved.jsonl
	qreplay --file saved.jsonl -f jsonl | cmp - saved.jsonl
	assert_equal "$(gzip <saved.jsonl | qreplay --file - --until-seq 13 | xargs)" '11 12'
	{ printf '\357\273\277\r\n' && sed 's/^/\t/; s/$/\r\n/' saved.jsonl; } >edited
	qreplay --file edited --to OUT
	assert_equal "$(qget OUT)" "$(seq 11 400)"
}

@test "a cursor follows a file that grows, and refuses another" {
	qctl init
	printf '{"body":"%s"}\n' {1..300} >saved.jsonl
	assert_equal "$(qreplay --file saved.jsonl --cursor a -n 200 | tail -n 1)" 200
	echo '{"body":"301"}' >>saved.jsonl
	assert_equal "$(qreplay --file saved.jsonl --cursor a)" "$(seq 201 301)"
	run -65 qreplay --file <(head -n 5 saved.jsonl) --cursor a
	run -65 qreplay --file <(tac saved.jsonl) --cursor a
}

@test "a bad line of an export is named, and nothing is copied" {
	qput --create OUT </dev/null
	printf '%s\n' '{"body":"a"}' '' '{"bodi":"b"}' >saved.jsonl
	run -65 qreplay --file saved.jsonl --to OUT
	assert_output --partial 'saved.jsonl: line 3: '
	assert_depth OUT 0
	run -65 qreplay --file saved.jsonl --speed 2x
	assert_output --partial 'line 1: it has neither "commit_time" nor "put_time"'
}

@test "a command line that makes no sense is refused" {
	qput --create EVENTS -d x
	while read -r options; do
		eval "run -64 qreplay EVENTS $options"
	done <<-'END'
		--speed 0
		--speed fast
		--speed 1e3
		--max-gap 1s
		--from yesterdayish
		--from 2024-07-02 --until 2024-07-01
		--from '2024-11-03 01:30' --tz America/New_York
		--from 2024-07-01 --tz Mars/Olympus
		--from-seq 5 --until-seq 4
		--consumed-by theft
		--consumed-by get --follow
		--to A --to-topic b
		--to A -f jsonl
		--clear-reply-to
		--file saved.jsonl
	END
	run -66 qreplay EVENTS --to NOWHERE --dry-run
}
