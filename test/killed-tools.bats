# The tools themselves under kill -9 and SIGSTOP.  abuse/kills.c does far more through the library.
load helper

# Runs a command again and again, ending it a little later each time, until it has finished once.
persist() {
	local delay_ms=1 status=137

	while ((status == 137)); do
		"$@" &
		sleep "$((delay_ms / 1000)).$(printf %03d $((delay_ms % 1000)))"
		kill -STOP $! 2>/dev/null || true
		sleep 0.01
		kill -KILL $! 2>/dev/null || true
		status=0
		wait $! 2>/dev/null || status=$?
		delay_ms=$((delay_ms * 5 / 4 + 1 + RANDOM % 3))
	done
	return $status
}

produce() {
	persist qput --once "$1" --commit-every 7 INBOX "$1"
	touch "$1.done"
}

# until_produced COMMAND... - and once more after that.
until_produced() {
	until [[ -e odd.done && -e even.done ]]; do
		persist "$@"
	done
	persist "$@"
}

@test "loads, moves and compactions that are killed deliver each message once, in order" {
	local pid
	local -a pids=()

	RANDOM=1
	seq 1 2 600 >odd
	seq 2 2 600 >even
	qput --create INBOX </dev/null
	qput --create OUTBOX </dev/null
	for work in 'produce odd' 'produce even' 'until_produced qctl compact' \
		'until_produced qmove --commit-every 5 INBOX OUTBOX'; do
		# shellcheck disable=SC2086
		background $work
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		WAIT_SECONDS=120 assert_exit 0 "$pid"
	done
	qctl check
	assert_depth INBOX 0
	qget OUTBOX >got
	grep '[13579]$' got | cmp - odd
	grep '[02468]$' got | cmp - even
}
