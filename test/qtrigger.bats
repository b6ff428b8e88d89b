#!/usr/bin/env bats
# Triggers, and the monitor that starts their programs.
# shellcheck disable=SC2016

load helper

INITQ=SYSTEM.DEFAULT.INITIATION.QUEUE
DEADQ=SYSTEM.DEAD.LETTER.QUEUE

# triggered ATTRIBUTES SCRIPT - the queue JOBS, whose program notes its start and runs SCRIPT.
triggered() {
	printf '#!/bin/bash\necho "$QDECK_QUEUE" >>starts\n%s\n' "$2" >program
	chmod +x program
	: >starts
	admin "DEFINE PROCESS(RUNNER) APPLICID('./program')" \
		"DEFINE QLOCAL(JOBS) TRIGGER INITQ($INITQ) PROCESS(RUNNER) $1"
}

assert_starts() {
	assert_equal "$(wc -l <starts)" "$1"
}

assert_control() {
	run -0 qadmin -c 'DISPLAY QLOCAL(JOBS) TRIGGER'
	assert_output --regexp " $1( |"$'\n'")"
}

# ---- Trigger messages ----

@test "a trigger is an MQTM, and its program gets the MQTMC2 and variables" {
	triggered "TRIGDATA('\$(touch ran) \"x')" \
		'printf %s "$1" >argument; echo "${*:2}" >rest; env >variables; qget JOBS'
	admin "ALTER PROCESS(RUNNER) APPLTYPE(CICS) ENVRDATA('one two &') USERDATA('night shift')"
	qput JOBS -d job
	fields=(JOBS RUNNER '$(touch ran) "x')
	process=(./program 'one two &' 'night shift')
	printf 'TM  \1\0\0\0%-48s%-48s%-64s\1\0\0\0%-256s%-128s%-128s' "${fields[@]}" \
		"${process[@]}" | cmp - <(qbrowse -n 1 -f raw $INITQ)
	run -0 qbrowse $INITQ --printf '{format} {persistent} {put_appl_type}'
	assert_output 'MQTRIG false 7'

	run -0 qtrigger
	assert_output job
	printf 'TMC    2%-48s%-48s%-64s    %-256s%-128s%-128s%-48s' "${fields[@]}" "${process[@]}" \
		DEFAULT | cmp - argument
	assert_equal "$(cat rest)" 'one two'
	run -0 cat variables
	assert_line 'QDECK_TRIGDATA=$(touch ran) "x'
	assert_line 'QDECK_USERDATA=night shift'
	assert_line 'QDECK_PROCESS=RUNNER'
	assert [ ! -e ran ]
	assert_depth $INITQ 0
}

@test "a put that is backed out makes no trigger" {
	triggered '' :
	run ! qput JOBS -- sh -c 'echo job; exit 1'
	assert_depth $INITQ 0
}

@test "FIRST triggers on the first message, on a close that leaves some, and on an ALTER" {
	triggered '' :
	qput JOBS -d one
	qget -n 1 -f raw $INITQ >/dev/null
	qput JOBS -d two
	assert_depth $INITQ 0
	qget -n 1 JOBS
	qget -n 1 -f raw $INITQ >/dev/null
	admin 'ALTER QLOCAL(JOBS) NOTRIGGER'
	assert_depth $INITQ 0
	admin 'ALTER QLOCAL(JOBS) TRIGGER'
	assert_depth $INITQ 1
}

@test "FIRST makes no trigger while the queue has a reader" {
	triggered '' :
	background qget -w 30 --correl-id none JOBS
	wait_until has_reader JOBS
	qput JOBS -d job
	run -0 qtrigger
	assert_starts 0
	kill -KILL $!
	wait_until has_ended $!
	run -1 qtrigger
	assert_starts 1
}

@test "EVERY makes a trigger for each message, but only one while no monitor runs" {
	triggered 'TRIGTYPE(EVERY)' :
	seq 3 | qput JOBS
	seq 3 | qput JOBS
	assert_depth $INITQ 1
	background qget -w 30 --correl-id none $INITQ
	wait_until has_reader $INITQ
	seq 100 | qput JOBS
	assert_depth $INITQ 101
}

@test "publications, aliases, streamed copies, moves and dead letters trigger too" {
	triggered '' 'qget JOBS'
	admin "DEFINE SUB(ALL) TOPICSTR('jobs') DEST(JOBS)" 'DEFINE QLOCAL(OTHER) BOQNAME(JOBS)' \
		'DEFINE QALIAS(WORK) TARGET(JOBS)' 'DEFINE QLOCAL(MAIN) STREAMQ(JOBS)'
	for put in 'qpub jobs -d job' 'qput WORK -d job' 'qput MAIN -d job' \
		'qput OTHER -d job; qmove OTHER JOBS' \
		'qput OTHER -d job; qwork OTHER -- sh -c "exit 65"'; do
		run bash -c "$put"
		assert_depth $INITQ 1
		run -0 qtrigger
		assert_output job
	done
}

@test "messages below TRIGMPRI do not count" {
	triggered 'TRIGMPRI(5)' 'qget -n 1 JOBS'
	qput JOBS -p 4 -d low
	assert_depth $INITQ 0
	qput JOBS -p 5 -d high
	run -0 qtrigger
	assert_output high
	assert_starts 1
}

@test "NOTRIGGER, TRIGTYPE(NONE) and GET(DISABLED) hold back a trigger that was already made" {
	triggered '' 'qget JOBS'
	for off in NOTRIGGER 'TRIGTYPE(NONE)' 'GET(DISABLED)'; do
		qput JOBS -d job
		admin "ALTER QLOCAL(JOBS) $off"
		run -0 qtrigger
		refute_output
		admin 'ALTER QLOCAL(JOBS) TRIGGER TRIGTYPE(FIRST) GET(ENABLED)'
		run -0 qtrigger
		assert_output job
	done
}

@test "a trigger that cannot be made fails no put, is reported, and is made later" {
	triggered '' 'qget JOBS'
	admin 'ALTER QLOCAL(JOBS) PROCESS(RUNER)'
	qput JOBS -d one
	run -1 qtrigger
	assert_output --partial 'cannot trigger JOBS: there is no process RUNER'
	admin "ALTER QLOCAL($INITQ) PUT(DISABLED)" 'ALTER QLOCAL(JOBS) PROCESS(RUNNER)'
	qput JOBS -d two
	run -1 qtrigger
	assert_output --partial "cannot trigger JOBS: $INITQ has PUT DISABLED"
	admin "ALTER QLOCAL($INITQ) PUT(ENABLED)"
	run -0 qtrigger
	assert_output $'one\ntwo'
}

@test "queues take turns on an initiation queue that has room for one trigger" {
	triggered '' 'qget "$QDECK_QUEUE"'
	admin "ALTER QLOCAL($INITQ) MAXDEPTH(1)" 'DEFINE QLOCAL(B) LIKE(JOBS)' 'DEFINE QLOCAL(C) LIKE(JOBS)'
	for queue in JOBS B C; do qput $queue -d $queue; done
	run -0 qtrigger
	assert_equal "$(sort <<<"$output" | xargs)" 'B C JOBS'
}

@test "initiation queues in a ring do not trigger without end" {
	triggered 'TRIGTYPE(EVERY)' :
	admin "ALTER QLOCAL($INITQ) TRIGGER TRIGTYPE(EVERY) INITQ(JOBS) PROCESS(RUNNER)"
	qput JOBS -d job
	assert_depth JOBS 1
	assert_depth $INITQ 1
}

# ---- DEPTH ----

@test "DEPTH fires once at TRIGDPTH, and sets NOTRIGGER with its trigger" {
	triggered 'TRIGTYPE(DEPTH) TRIGDPTH(3)' 'qget JOBS -- wc -l'
	seq 2 | qput JOBS
	run -0 qtrigger
	assert_control TRIGGER
	qput JOBS -d 3
	assert_control NOTRIGGER
	run -0 qbrowse $INITQ --printf '{persistent}'
	assert_output true
	run -0 qtrigger
	assert_output 3
	assert_control NOTRIGGER

	seq 4 | qput JOBS
	assert_depth $INITQ 0
	admin 'ALTER QLOCAL(JOBS) TRIGGER'
	run -0 qtrigger --rearm
	assert_output 4
	assert_control TRIGGER
}

@test "a change event triggers, and neither firing nor rearming raises another" {
	triggered '' 'qevent >/dev/null "$QDECK_QUEUE"'
	admin "ALTER QLOCAL(SYSTEM.ADMIN.CONFIG.EVENT) TRIGGER TRIGTYPE(DEPTH) INITQ($INITQ) PROCESS(RUNNER)" \
		'ALTER QMGR CONFIGEV(ENABLED)'
	assert_depth $INITQ 1
	run -0 qtrigger --rearm --max-time 30s
	assert_starts 1
}

@test "putters that reach TRIGDPTH together all succeed, and make one trigger" {
	triggered 'TRIGTYPE(DEPTH) TRIGDPTH(16)' :
	seq 16 | xargs -P 16 -n 1 qput JOBS -d
	assert_depth JOBS 16
	assert_depth $INITQ 1
}

@test "a DEPTH program that dies, or leaves a full batch, does not leave NOTRIGGER" {
	triggered 'TRIGTYPE(DEPTH) TRIGDPTH(3)' 'qget -n 1 JOBS; (($(wc -l <starts) < 3)) || kill -9 $$'
	seq 5 | qput JOBS
	run -0 qtrigger
	assert_starts 3
	assert_control TRIGGER
}

# ---- Nothing is stranded ----

@test "a program that takes one message is started until none is left" {
	triggered '' 'qget -n 1 JOBS'
	seq 20 | qput JOBS
	run -0 qtrigger
	assert_output "$(seq 20)"
	assert_starts 20
}

@test "a message that arrives as the program exits gets a new one" {
	triggered '' 'qget JOBS; [[ -e again ]] || { touch again; qput JOBS -d late; }'
	qput JOBS -d early
	run -0 qtrigger
	assert_output $'early\nlate'
}

@test "a message left by a killed program gets a new one" {
	triggered '' '[[ -e again ]] || { touch again; exec qget JOBS -- sh -c "kill -9 \$PPID"; }
		qget JOBS >got'
	qput JOBS -d job
	run -0 qtrigger
	assert_output --partial 'starting it again'
	assert_equal "$(cat got)" job
}

@test "a killed monitor leaves its trigger to the next, however often" {
	triggered 'TRIGTYPE(DEPTH)' '[[ -e go ]] || exec sleep 600; qget JOBS'
	admin "ALTER PROCESS(RUNNER) APPLICID('exec ./program')"
	qput JOBS -d job
	for round in 1 2 3 4; do
		background qtrigger
		wait_until has_lines starts $round
		kill -KILL $!
		assert_exit 137 $!
	done
	touch go
	run -0 qtrigger
	assert_output job
}

@test "messages whose trigger was lost are found when a monitor starts" {
	triggered '' 'qget JOBS'
	qput JOBS -d job
	admin "CLEAR QLOCAL($INITQ)"
	run -0 qtrigger
	assert_output job
}

@test "a following monitor finds new queues and delayed messages, and ends on SIGTERM" {
	triggered '' 'qget "$QDECK_QUEUE" >>got'
	background qtrigger --follow
	wait_until has_reader $INITQ
	admin 'DEFINE QLOCAL(LATER) LIKE(JOBS)'
	qput LATER --delay 300ms -d job
	wait_until depth_is LATER 0
	kill $!
	assert_exit 0 $!
	assert_equal "$(cat got)" job
}

@test "racing putters and two monitors: one FIRST program at a time, and all is taken" {
	triggered '' 'mkdir alone || touch overlap; qget -n 2 JOBS >>got; rmdir alone'
	background qtrigger --follow
	background qtrigger --follow
	count=120
	if is_sanitized; then count=24; fi
	seq $count | xargs -P 4 -n 1 qput JOBS -d
	wait_until depth_is JOBS 0
	assert_equal "$(sort -n got)" "$(seq $count)"
	assert [ ! -e overlap ]
}

@test "with no sweeps, puts and closes alone leave a trigger for whatever remains" {
	triggered '' :
	rounds=25
	if is_sanitized; then rounds=5; fi
	for round in $(seq $rounds); do
		qput JOBS -d first
		qget -f jsonl $INITQ >/dev/null
		qget JOBS >/dev/null &
		seq 2 | xargs -P 2 -n 1 qput JOBS -d
		wait $!
		depth_is JOBS 0 || assert_depth $INITQ 1
		qget JOBS >/dev/null
	done
}

# ---- Limits and failures ----

@test "47,000 messages on an EVERY queue run eight programs at once, and no more" {
	triggered 'TRIGTYPE(EVERY)' 'touch running/$$; ls running | wc -l >>counts
		until [[ -e go ]]; do sleep 0.02; done
		qget -n 2000 JOBS >/dev/null; rm running/$$'
	mkdir running
	background qtrigger --follow
	wait_until has_reader $INITQ
	seq 47000 | qput JOBS
	wait_until has_lines counts 8
	touch go
	wait_until depth_is JOBS 0
	wait_until depth_is $INITQ 0
	assert_equal "$(sort -n counts | tail -n 1)" 8
	assert [ "$(wc -l <starts)" -le 40 ]
}

@test "an EVERY backlog that built up with no monitor is worked off in parallel" {
	triggered 'TRIGTYPE(EVERY)' 'until (($(wc -l <starts) >= 3)); do sleep 0.02; done
		qget -n 1 JOBS >>got'
	seq 12 | qput JOBS
	run -0 qtrigger --max-running 3 --timeout 30s
	assert_equal "$(sort -n got)" "$(seq 12)"
	refute_output --partial 'timed out'
}

@test "a program that makes no progress is left for the next run, and others go on" {
	triggered 'TRIGTYPE(EVERY)' '[[ $QDECK_QUEUE == JOBS ]] || qget GOOD'
	admin 'DEFINE QLOCAL(GOOD) LIKE(JOBS)'
	seq 500 | qput JOBS
	qput GOOD -d job
	run -1 qtrigger -j 1
	assert_line 'qtrigger: JOBS: process RUNNER exited with status 0 and took no message; left for the next run'
	assert_line job
	assert_starts 2
	run -1 qtrigger -j 1
	assert_starts 3
}

@test "the back-off doubles, and ends when the process is redefined" {
	triggered '' 'exit 3'
	qput JOBS -d job
	background qtrigger --follow --retry-delay 10ms --max-retry-delay 30ms 2>notes
	wait_until has_lines notes 3
	kill $!
	assert_exit 0 $!
	assert_equal "$(head -n 3 notes | sed 's/.*backing off for //' | xargs)" '10ms 20ms 30ms'

	: >starts
	background qtrigger --follow --retry-delay 1h 2>slow
	wait_until has_lines slow 1
	qput JOBS -d another
	admin "ALTER PROCESS(RUNNER) APPLICID('qget JOBS #')"
	wait_until depth_is JOBS 0
	assert_starts 1
}

@test "a program that cannot start dead-letters one trigger, and its messages stay" {
	triggered 'TRIGTYPE(EVERY)' 'qget JOBS'
	chmod -x program
	seq 50 | qput JOBS
	run -1 qtrigger
	assert_output --partial 'process RUNNER could not start'
	run -0 qbrowse $DEADQ --printf '{dead_letter.reason} {format} {properties.qdeck_stderr}'
	assert_output --regexp '^265 MQTRIG .*Permission denied'
	assert_depth $DEADQ 1
	assert_depth JOBS 50
	chmod +x program
	run -0 qtrigger
	assert_depth JOBS 0
}

@test "what is no trigger is dead-lettered, and no command comes from a message" {
	triggered '' 'qget JOBS'
	qput $INITQ -d 'not a trigger'
	for queue in NOWHERE JOBS; do
		printf 'TM  \1\0\0\0%-48s%-112s\6\0\0\0%-512s' $queue RUNNER 'touch ran' | qput -f raw $INITQ
	done
	qput JOBS -d job
	run -1 qtrigger
	assert_line job
	assert [ ! -e ran ]
	run -0 qbrowse $DEADQ --printf '{dead_letter.reason}\n'
	assert_output $'266\n266'
}

@test "--timeout stops a program" {
	triggered '' 'sleep 600'
	qput JOBS -d job
	run -1 qtrigger -q $INITQ --timeout 100ms
	assert_output --partial 'timed out after 100ms and took no message'
}

@test "mistakes on the command line" {
	qctl init
	run -64 qtrigger A B
	run -64 qtrigger -j 0
	run -64 qtrigger --exclusive
	run -66 qtrigger NOWHERE
	run -0 qtrigger SYSTEM.CICS.INITIATION.QUEUE
}
