# qjob.bash - what the tests of qjob share.
# shellcheck shell=bash
# shellcheck disable=SC2154 # bats sets status and stderr

# job STATUS [OPTION...] <TEXT - save a job as job.jcl, and run it.  $stderr is the job log.
job() {
	cat >job.jcl
	again "$@"
}

# again STATUS [OPTION...]
again() {
	run --separate-stderr qjob job.jcl "${@:2}"
	((status == $1)) || fail "status $status, not $1:"$'\n'"$stderr"
}

assert_log() {
	[[ $stderr == *"$1"* ]] || fail "the job log lacks '$1':"$'\n'"$stderr"
}

# states ID - "RUN'S-STATE STEP=STATE ..."
states() {
	sqlite3 -cmd '.timeout 10000' "$QDECK_HOME/DEFAULT/ledger.db" "
		SELECT r.state || ' ' || group_concat(name || '=' || s.state, ' ')
		FROM job_runs r JOIN job_steps s USING (run) WHERE run_id = '$1'"
}

define_queues() {
	printf 'DEFINE QLOCAL(%s)\n' "$@" | qadmin >/dev/null
}

# A program that stops until the test lets it go on: `gate` makes the file waiting, and ends once
# there is a file open.
make_gate() {
	printf '%s\n' '#!/bin/sh' ': >waiting' 'until [ -e open ]; do sleep 0.01; done' >gate
	chmod +x gate
}

# kill_at_gate [OPTION...] - start job.jcl, kill qjob when a step is at the gate.
kill_at_gate() {
	rm -f open waiting
	background qjob job.jcl "$@" 2>killed.log
	wait_until test -e waiting
	kill -KILL $!
	assert_exit 137 $!
}

# killed_at N ARGUMENT... - run qjob, and say whether it lasted until kill-at.c's Nth moment.
killed_at() {
	local status=0 library=$BATS_FILE_TMPDIR/kill-at.so

	[[ -e $library ]] || cc -shared -fPIC -o "$library" "$TESTDATA/kill-at.c"
	{ KILL_AT=$1 LD_PRELOAD=$library qjob "${@:2}" >killed.out || status=$?; } 2>killed.log
	((status == 137))
}
