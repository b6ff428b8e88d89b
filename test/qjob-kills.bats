# Sagas side by side, killed at random and recovered at once.  `make torture-jobs` runs it long.
# passes: plain, for speed
# shellcheck disable=SC2154 # the helper has tracked_pids
load helper
load qjob

# Kills each transfer, and the first attempts to recover it, after a random time.
transfer_and_kill() {
	local turn destinations=(DAIRY DAIRY FORGE)

	RANDOM=$1
	for ((turn = 0; turn < ${JOB_KILLS:-4}; turn++)); do
		timeout --foreground -s KILL "0.$(printf %03d $((RANDOM % 150 + 1)))" \
			qjob transfer.jcl --run-id "$1.$turn" --set FROM=MILL --set CENTS=10 \
			--set "TO=${destinations[RANDOM % 3]}" || true
		timeout --foreground -s KILL "0.$(printf %03d $((RANDOM % 100 + 1)))" qjob --recover || true
	done 2>"log.$1"
}

@test "every transfer is made whole or undone whole, once" {
	cp "$TESTDATA"/transfer/* .
	./open-bank
	echo FORGE >>reachable.txt
	qjob transfer.jcl --set FROM=MILL --set TO=DAIRY --set CENTS=10 2>log
	for seed in 1 2 3; do
		background transfer_and_kill $seed
	done
	wait "${tracked_pids[@]}"
	run qjob --recover
	qjob --list --json | jq -r .state >states
	made=$(grep -c COMPLETED states)
	undone=$(grep -c COMPENSATED states) || true
	assert_equal "$(wc -l <states)" $((made + undone))
	assert_equal "$(sqlite3 bank.db 'SELECT cents FROM accounts' | xargs)" \
		"$((1000000 - 10 * made)) $((10 * made))"
	assert_equal "$(qdepth --count ANNOUNCED CLEARING BOOKED | xargs)" \
		"$made $((made + 2 * undone)) $((2 * made + 2 * undone))"
	echo "# $made made, $undone undone, $(cat log.* | grep -c resumes) resumes" >&3
}
