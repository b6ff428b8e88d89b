#!/usr/bin/env bats
# The commands given to sh are meant to be expanded there.
# shellcheck disable=SC2016

load helper

DLQ=SYSTEM.DEAD.LETTER.QUEUE

backouts() {
	qbrowse "$1" --printf '{body}:{backout_count} '
}

@test "each command gets the exact body, and its success removes the message" {
	printf 'one\0two\n' >body
	qput --create JOBS -f raw body
	qput JOBS -d three
	qwork JOBS -- cat >got
	cmp got <(cat body && printf three)
	assert_depth JOBS 0
	run -0 qwork JOBS -- false
	assert_output ''
	run -1 qwork -n 1 JOBS -- true
	assert_output --partial MQRC_NO_MSG_AVAILABLE
}

@test "the descriptor and properties arrive in variables, and nothing is run by a shell" {
	qput --create JOBS -d '$(touch body)' -p 7 --correl-id order-9 -P 'sender.name=`touch p`'
	QDECK_PROPERTY_stale=1 run -0 qwork JOBS -- env
	assert_line QDECK_QUEUE=JOBS
	assert_line QDECK_CORREL_ID=order-9
	assert_line QDECK_PRIORITY=7
	assert_line QDECK_BACKOUT_COUNT=0
	assert_line 'QDECK_PROPERTY_sender_name=`touch p`'
	refute_output --partial stale
	assert_equal "$(ls)" ''
}

@test "a property that the environment cannot hold does not stop the command" {
	printf '{"body":"x","properties":{"huge":"%0200000d","nul":"a\\u0000b","small":1}}\n' 0 |
		qput --create JOBS -f jsonl
	run -0 qwork JOBS -- sh -c 'env | grep ^QDECK_PROPERTY_'
	assert_output QDECK_PROPERTY_small=1
}

@test "a large body flows through a command that writes as it reads, or never reads" {
	admin 'DEFINE QLOCAL(JOBS)' 'DEFINE QLOCAL(OUT)'
	head -c 3000000 /dev/urandom >body
	qput JOBS -f raw body body
	qwork -n 1 JOBS --to OUT -f raw -- cat
	qwork JOBS -- true
	qget OUT -f raw | cmp - body
	assert_depth JOBS 0
}

@test "a poison message reaches its backout queue while the rest flow" {
	run -0 "$TESTDATA/poison-message"
	assert_line --partial '99 done, 1 set aside'
	assert_line --partial 'account 37 has no owner'
}

@test "without BOTHRESH a message has three attempts, and takes the end of stderr with it" {
	qput --create JOBS -d bad -P origin=web
	run -1 qwork JOBS -- sh -c 'echo "$QDECK_BACKOUT_COUNT" >>runs; seq 5000 >&2; printf "\033[2J" >&2; exit 3'
	assert_equal "$(xargs <runs)" '0 1 2'
	run -0 qbrowse $DLQ --printf '{reason} {dest} {body} {properties.origin} {properties.qdeck_failure}'
	assert_output '2362 JOBS bad web sh exited with status 3'
	qbrowse $DLQ --printf '{properties.qdeck_stderr}' >kept
	assert_equal "$(tail -n 2 kept)" $'5000\n\\x1b[2J'
	assert [ "$(wc -c <kept)" -lt 2100 ]
}

@test "exit 65 sets a message aside at once, and never opens the circuit" {
	seq 15 | qput --create JOBS
	run -1 qwork JOBS -- sh -c 'echo >>runs; exit 65'
	assert_equal "$(wc -l <runs)" 15
	assert_equal "$(qget $DLQ --where 'reason = 901')" "$(seq 15)"
}

@test "exit 75 leaves a message uncounted, and the rest flow" {
	seq 3 | qput --create JOBS
	run -75 qwork JOBS -- sh -c 'read -r n; echo "$n" >>runs; [ "$n" != 2 ] || exit 75'
	assert_equal "$(xargs <runs)" '1 2 3'
	assert_equal "$(backouts JOBS)" '2:0 '
}

@test "a run that waits comes back to what was put off" {
	qput --create JOBS -d x
	run -0 qwork JOBS -n 2 -w 30 -- sh -c '[ -e ready ] || { touch ready; exit 75; }'
	assert_depth JOBS 0
}

@test "a signal or a timeout counts a backout, and a timeout ends the whole process group" {
	qput --create JOBS -d x
	run -1 qwork -n 1 JOBS -- sh -c 'kill -SEGV $$'
	assert_output --partial 'killed by signal 11'
	run -1 qwork -n 1 JOBS --timeout 500ms -- sh -c '(trap "" TERM; exec sleep 100) & echo $! >child; wait'
	assert_output --partial 'timed out after 500ms'
	wait_until has_ended "$(cat child)"
	assert_equal "$(backouts JOBS)" 'x:2 '
}

@test "a process that the command leaves behind does not hold up the run" {
	qput --create JOBS -d x
	qwork JOBS -- sh -c 'sleep 100 >/dev/null 3>&- & echo $! >child'
	track "$(cat child)"
	assert_depth JOBS 0
}

@test "a command that cannot start blames no message" {
	seq 2 | qput --create JOBS
	run -69 qwork -j 2 JOBS -- ./missing
	assert_output 'qwork: cannot run ./missing: No such file or directory'
	printf '#!/bin/sh\r\n' >script
	run -69 qwork JOBS -- ./script
	assert_output --partial 'chmod +x'
	chmod +x script
	run -69 qwork JOBS -- ./script
	assert_output --partial '#! line ends in CRLF'
	assert_equal "$(backouts JOBS)" '1:0 2:0 '
}

@test "killing qwork kills its command and counts a backout, until the message is set aside" {
	qput --create JOBS -d x
	for round in 1 2 3; do
		background qwork JOBS -- sh -c 'echo $$ >>commands; exec sleep 100'
		wait_until has_lines commands "$round"
		kill -KILL $!
		assert_exit 137 $!
		wait_until has_ended "$(tail -n 1 commands)"
	done
	run -1 qwork JOBS -- touch ran
	assert [ ! -e ran ]
	assert_equal "$(qget $DLQ)" x
}

@test "after SIGTERM a running command may finish, and no other starts" {
	seq 2 | qput --create JOBS
	background qwork --follow --grace 1m JOBS -- sh -c 'touch started; until [ -e go ]; do sleep 0.02; done'
	wait_until test -e started
	kill -TERM $!
	touch go
	assert_exit 0 $!
	assert_equal "$(backouts JOBS)" '2:0 '
}

@test "a command that outlasts the grace is stopped, and its message is not blamed" {
	qput --create JOBS -d x
	background qwork --grace 0 JOBS -- sh -c 'touch started; exec sleep 100'
	wait_until test -e started
	kill -TERM $!
	assert_exit 143 $!
	assert_equal "$(backouts JOBS)" 'x:0 '
}

@test "the retry delay doubles up to its limit, and holds across runs" {
	admin 'DEFINE QLOCAL(JOBS) BOTHRESH(9)'
	qput JOBS -d x
	for time in 00:00 00:59 01:01 03:00 03:02 06:01 06:03; do
		faketime "2024-07-01 $time" qwork JOBS --retry-delay 1h --max-retry-delay 3h -- \
			sh -c "echo $time >>runs; false" || true
	done
	assert_equal "$(xargs <runs)" '00:00 01:01 03:02 06:03'
}

@test "-j runs commands at once, and never more than it says" {
	seq 9 | qput --create JOBS
	mkdir running
	background qwork -j 3 JOBS -- sh -c 'mkdir running/$$; ls running | wc -l >>seen
		until [ -e go ]; do sleep 0.02; done; rmdir running/$$'
	wait_until has_lines seen 3
	touch go
	assert_exit 0 $!
	assert_equal "$(sort -n seen | tail -n 1) $(wc -l <seen)" '3 9'
}

@test "a slow command does not keep later messages from the other workers" {
	qput --create JOBS -d slow
	background qwork -j 2 JOBS -- sh -c 'touch "$(cat)"; until [ -e quick ]; do sleep 0.02; done'
	wait_until test -e slow
	qput JOBS -d quick
	assert_exit 0 $!
}

@test "a failed batch is retried singly, and only the message at fault is counted" {
	seq 8 | qput --create JOBS
	run -1 qwork --batch 4 JOBS -- sh -c 'xargs | tee -a runs | grep -qv 2'
	assert_equal "$(paste -s -d , runs)" '1 2 3 4,1,2,2,2,3,4,5 6 7 8'
	assert_equal "$(qget $DLQ)" 2
}

@test "a body that the format cannot carry is set aside, not split" {
	printf 'a\0b\nc\0d\0' | qput --create JOBS -f nul
	qwork --batch 9 JOBS -- cat >got 2>notes || assert_equal $? 1
	assert_equal "$(xargs <got)" 'a d'
	assert_equal "$(qget -n 1 $DLQ)" $'b\nc'
}

@test "--to keeps the correlation id and properties, and drops the output of a failure" {
	admin 'DEFINE QLOCAL(JOBS)' 'DEFINE QLOCAL(OUT)'
	printf '%s\n' good bad silent | qput JOBS --correl-id c-1 -P region=north -p 6
	run -1 qwork JOBS --to OUT -- sh -c 'read -r word; [ "$word" = silent ] || echo "<$word>"; [ "$word" != bad ]'
	run -0 qget OUT --printf '{body} {correl_id} {properties.region} {priority};'
	assert_output '<good> c-1 north 6;'
}

@test "the results of a batch are matched with its messages" {
	admin 'DEFINE QLOCAL(JOBS)' 'DEFINE QLOCAL(OUT)'
	printf '{"body":"%s","correl_id":"%s"}\n' a 1 b 2 c 3 d 4 | qput JOBS -f jsonl
	qwork -n 2 --batch 2 JOBS --to OUT -- tr a-z A-Z
	qwork --batch 2 JOBS --to OUT -- tail -n 1
	assert_equal "$(qget OUT --printf '{body}:{correl_id} ')" 'A:1 B:2 d: '
}

@test "output that is partly malformed puts nothing, and counts as a failure" {
	admin 'DEFINE QLOCAL(JOBS)' 'DEFINE QLOCAL(OUT)'
	qput JOBS -d x
	run -1 qwork JOBS --to OUT -f jsonl -- sh -c 'cat; echo "{oops"'
	assert_output --partial 'its output was refused'
	assert_depth OUT 0
	assert_equal "$(qget $DLQ)" x
}

@test "a full --to queue blames no message, and a run that waits goes on when there is room" {
	admin 'DEFINE QLOCAL(JOBS)' 'DEFINE QLOCAL(OUT) MAXDEPTH(1)'
	seq 2 | qput JOBS
	run -75 qwork JOBS --to OUT -- cat
	assert_equal "$(backouts JOBS)" '2:0 '
	background qwork -n 1 -w 30 JOBS --to OUT -- tee started
	wait_until test -s started
	assert_equal "$(qget -n 2 -w 30 OUT | xargs)" '1 2'
	assert_exit 0 $!
}

@test "through kills, --to puts each result exactly once" {
	admin 'DEFINE QLOCAL(JOBS) BOTHRESH(99)' 'DEFINE QLOCAL(OUT)'
	seq 200 | qput JOBS
	for count in 20 60 100; do
		background qwork --follow -j 4 JOBS --to OUT -- sh -c 'cat; echo >>runs'
		wait_until has_lines runs "$count"
		kill -KILL $!
		assert_exit 137 $!
	done
	qwork -j 4 JOBS --to OUT -- cat
	assert_equal "$(qget OUT | sort -n)" "$(seq 200)"
}

@test "a message that no queue will take stays, and the rest flow" {
	admin "ALTER QLOCAL($DLQ) PUT(DISABLED)" 'DEFINE QLOCAL(JOBS)'
	seq 3 | qput JOBS
	run -75 qwork JOBS -- grep -v 1
	assert_output --partial 'cannot set aside'
	assert_equal "$(qget JOBS)" 1
}

@test "the circuit opens after ten failures, stays open between runs, and closes after a trial" {
	seq 50 | qput --create JOBS
	run -75 qwork JOBS -- sh -c 'echo >>runs; false'
	assert_output --partial 'the circuit of JOBS is open after 10 failures in a row'
	run -75 qwork JOBS -- sh -c 'echo >>runs'
	assert_equal "$(wc -l <runs)" 10
	assert_depth $DLQ 3
	run -0 --separate-stderr faketime -f +6m qwork JOBS --batch 99 -- cat
	assert_output "$(seq 4 50)"
}

@test "failures add up across runs, and a success forgets them" {
	admin 'DEFINE QLOCAL(JOBS) BOTHRESH(99)'
	seq 3 | qput JOBS
	run -1 qwork -n 2 --breaker 3 JOBS -- false
	run -0 qwork -n 1 --breaker 3 JOBS -- true
	run -1 qwork -n 2 --breaker 3 JOBS -- false
	run -75 qwork --breaker 3 JOBS -- sh -c 'echo >>runs; false'
	assert_equal "$(wc -l <runs)" 1
	run -0 qwork --breaker 0 JOBS -- true
	assert_depth JOBS 0
}

@test "failed trials set nothing aside, and a poison message cannot hold the circuit open" {
	printf '%s\n' bad good | qput --create JOBS
	run -75 qwork --breaker 1 JOBS -- grep good
	for _ in 1 2 3; do
		run -75 qwork --cooldown 0 JOBS -- grep good
		assert_equal "$(backouts JOBS)" 'bad:1 good:0 '
	done
	run -1 qwork --cooldown 0 JOBS -- grep good
	assert_line good
	assert_equal "$(qget $DLQ)" bad
}

@test "only one run makes a trial" {
	seq 3 | qput --create JOBS
	run -75 qwork --breaker 1 JOBS -- false
	background qwork --cooldown 0 -j 3 JOBS -- sh -c 'echo >>runs; until [ -e go ]; do sleep 0.02; done'
	wait_until test -e runs
	run -75 qwork --cooldown 0 JOBS -- true
	assert_equal "$(wc -l <runs)" 1
	touch go
	assert_exit 0 $!
	assert_depth JOBS 0
}

@test "a run that follows waits out the cooldown" {
	seq 3 | qput --create JOBS
	background qwork --follow --breaker 1 --cooldown 50ms JOBS -- test -e up 2>notes
	wait_until grep -q 'left for later' notes
	touch up
	wait_until depth_is JOBS 0
	kill -TERM $!
	assert_exit 0 $!
	assert_depth $DLQ 0
}

@test "a run that is waiting heeds a circuit that another run has opened" {
	qput --create JOBS --correl-id other -d x
	background qwork -w 4m JOBS --correl-id mine -- touch ran
	wait_until sh -c "qadmin -c 'DISPLAY QLOCAL(JOBS) IPPROCS' | grep -q 'IPPROCS(1)'"
	run -75 qwork --breaker 1 JOBS -- false
	qput JOBS --correl-id mine -d y
	assert_exit 75 $!
	assert [ ! -e ran ]
}

# On a busy machine the time may be up before the first message.
works_in_time() {
	qwork JOBS --rate 0.01 --max-time 100ms --follow -- cat >got || echo "status $?" >>got
	[[ -s got ]]
}

@test "selection and stopping options apply" {
	printf '{"n":%d}\n' 1 2 3 4 5 | qput --create JOBS
	run -0 qwork -n 2 -j 4 JOBS --where "body ->> '$.n' > 2" -- true
	assert_equal "$(qbrowse JOBS | xargs)" '{n:1} {n:2} {n:5}'
	wait_until works_in_time
	assert_equal "$(cat got)" '{"n":1}'
	assert_depth JOBS 2
	qput --create SLOW -d x
	timeout 30 qwork SLOW --rate 0.0001 -- true
	run -0 qwork -n 1 JOBS --single-run a -- qwork JOBS --single-run a -- false
	assert_output ''
	run -75 qwork JOBS --exclusive -- qget JOBS
	assert_output --partial MQRC_OBJECT_IN_USE
}

@test "a command line that makes no sense is refused before anything runs" {
	qput --create JOBS -d x
	run -64 qwork JOBS
	for options in '--to JOBS' '-j 0' '-j 251' '--batch 2 -f raw' '-j 2 --exclusive' '--commit-every 5'; do
		# shellcheck disable=SC2086
		run -64 qwork JOBS $options -- touch ran
	done
	run -66 qwork JOBS --to NOWHERE -- touch ran
	assert [ ! -e ran ]
}

@test "the note on a message that is set aside says where it went" {
	admin 'DEFINE QLOCAL(NARROW) MAXDEPTH(1)' 'DEFINE QLOCAL(JOBS) BOQNAME(NARROW)'
	seq 2 | qput JOBS
	qput JOBS -d 3 --report discard
	run -1 qwork JOBS -- sh -c 'exit 65'
	assert_line --index 0 --regexp '; set aside on NARROW$'
	assert_line --index 1 --regexp '; set aside on SYSTEM.DEAD.LETTER.QUEUE$'
	assert_line --index 2 --regexp '; discarded, as its report options ask$'
	assert_depth NARROW 1
	assert_depth SYSTEM.DEAD.LETTER.QUEUE 1
}
