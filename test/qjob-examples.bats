# The nightly job and the transfer saga of testdata/, with a failure and a kill at every step.
# passes: plain, for speed
#
# The kills come at each of qjob's syncs in turn, and as each program has done its work.
load helper
load qjob

# Prints the step that the killed run was in, if it was in one.
step_in_flight() {
	states "$1" | grep -oE '\w+=(RUNNING|UNDOING)' || true
}

# ---- The nightly job ----

nightly() {
	cp "$TESTDATA"/nightly/* .
	cobc -x post.cob
	define_queues FULL
	qadmin -c "DEFINE SUB(S) TOPICSTR('t') DEST(GONE)" &>/dev/null
	qpub t -d stray 2>/dev/null || true
}

# assert_nights COUNT - each has posted every payment once.
assert_nights() {
	local expected

	expected=$(for ((i = 0; i < $1; i++)); do grep -v QUARRY payments.txt; done)
	assert_equal "$(cat posted.*)" "$expected"
	assert_equal "$(find . -name 'posted.*' | wc -l)" "$1"
	assert_equal "$(uniq -c totals.txt* | xargs)" "$1 cents 000000100000 rejected 000001"
	assert_equal "$(qdepth --count PAY.DUE PAY.POSTED PAY.REJECTED PAY.PARKED | xargs)" "0 0 $1 1"
}

# fail_in STEP STATUS [OPTION...] - the night fails there, for the reason that the caller has made.
fail_in() {
	run "-$2" qjob nightly.jcl --run-id "$1" "${@:3}"
	assert_equal "$(qjob --list --run-id "$1" | awk 'NR == 2 { print $5 }')" "$1"
}

restart() {
	run qjob nightly.jcl --run-id "$1" --restart "$1"
	assert_line --partial 'COMPLETED with code 4'
}

# The program does its work, and then fails.
spoil() {
	printf '%s\n' '#!/bin/sh' "$2 \"\$@\"" 'exit 8' >"$1"
	chmod +x "$1"
}

@test "the nightly job can fail at any step, and be restarted there" {
	nightly
	mkdir spoilt

	qadmin -c 'DEFINE QALIAS(PAY.POSTED)' >/dev/null
	fail_in DEFINE 8
	qadmin -c 'DELETE QALIAS(PAY.POSTED)' >/dev/null
	restart DEFINE

	fail_in LOAD 66 --set INPUT=missing
	restart LOAD

	mv post real-post
	spoil post ./real-post
	fail_in POST 8
	assert_equal "$(qdepth --count PAY.DUE PAY.POSTED | xargs)" '4 0'
	mv real-post post
	restart POST

	sed -i 's/(PAY.POSTED)/& GET(DISABLED)/' nightly.jcl
	fail_in DRAIN 75
	cp "$TESTDATA/nightly/nightly.jcl" .
	qadmin -c 'ALTER QLOCAL(PAY.POSTED) GET(ENABLED)' >/dev/null
	restart DRAIN

	for case in DEAD:dlqhandler ALERT:qdepth-alert; do
		spoil "spoilt/${case#*:}" "$(command -v "${case#*:}")"
		PATH=$PWD/spoilt:$PATH fail_in "${case%:*}" 8
		rm spoilt/*
		restart "${case%:*}"
	done
	assert_nights 6
}

@test "the nightly job can be killed at any moment, and posts each payment once" {
	nightly
	run -4 qjob nightly.jcl
	assert_line --partial 'WARNING'
	for ((night = 1; ; night++)); do
		killed_at $night nightly.jcl --run-id $night || break
		step_in_flight $night >>steps
		run -4 qjob nightly.jcl --run-id $night
	done
	assert_nights $((night + 1))
	assert_equal "$(uniq steps | cut -d= -f1 | xargs)" 'DEFINE LOAD POST DRAIN DEAD ALERT'
}

@test "a COPY and an EMPTY, or a move from a file that is then deleted, can be killed at any moment" {
	define_queues Q
	cat >job.jcl <<-'END'
		//PUT EXEC PGM=IEBGENER
		//SYSUT1 DD DSN=input,DISP=(OLD,DELETE)
		//SYSUT2 DD QUEUE=Q
		//SAVE EXEC PGM=CSQUTIL
		//CSQUOUT DD DSN=saved,DISP=(MOD,KEEP),FORMAT=lines
		//SYSIN DD *
		COPY QUEUE(Q)
		EMPTY QUEUE(Q)
	END
	for ((turn = 1; ; turn++)); do
		echo $turn >input
		killed_at $turn job.jcl --run-id $turn || break
		# A file that arrives after the old one has gone is not the step's to delete.
		[[ -e input ]] || { echo next >input && touch arrived; }
		run -0 qjob job.jcl --run-id $turn
		[[ ! -e arrived ]] || rm input arrived
		assert [ ! -e input ]
	done
	assert_equal "$(cat saved)" "$(seq $turn)"
	assert_depth Q 0
}

# ---- The transfer saga ----

bank() {
	cp "$TESTDATA"/transfer/* .
	./open-bank
	transfer=(transfer.jcl --set FROM=MILL --set TO=DAIRY --set CENTS=100)
}

# assert_bank DONE CANCELLED ENTRIES - counts of transfers, and of entries in the books.
assert_bank() {
	assert_equal "$(sqlite3 bank.db 'SELECT cents FROM accounts' | xargs)" \
		"$((1000000 - 100 * $1)) $((100 * $1))"
	assert_equal "$(qbrowse CLEARING | sort | uniq -d)" ''
	assert_equal "$(qdepth --count ANNOUNCED CLEARING BOOKED | xargs)" "$1 $(($1 + 2 * $2)) $3"
}

# undone STATUS STATES [OPTION...]
undone() {
	run "-$1" qjob "${transfer[@]}" --run-id "$((++number))" "${@:3}"
	assert_equal "$(states "$number" | sed -E 's/\w+=//g')" "COMPENSATED $2"
}

@test "the transfer saga can fail at any step, and leaves the balances as they were" {
	bank
	run -0 qjob "${transfer[@]}"
	undone 65 FAILED --set CENTS=99999999
	qadmin -c 'ALTER QLOCAL(CLEARING) PUT(DISABLED)' >/dev/null
	undone 75 'UNDONE FAILED'
	qadmin -c 'ALTER QLOCAL(CLEARING) PUT(ENABLED)' >/dev/null
	undone 1 'UNDONE UNDONE FAILED' --set TO=FORGE
	assert_line --partial 'retry 2 of 2'
	echo FORGE >>reachable.txt
	undone 65 'UNDONE UNDONE SUCCEEDED FAILED' --set TO=FORGE
	qadmin -c 'ALTER TOPIC(TRANSFERS) PUB(DISABLED)' >/dev/null
	undone 75 'UNDONE UNDONE SUCCEEDED UNDONE FAILED'
	assert_bank 1 3 12
}

# Kills a transfer at each moment from the given one, and recovers it.  Sets count.
kill_transfers() {
	for ((count = 1; ; count++)); do
		killed_at $(($1 + count)) "${transfer[@]}" --run-id "t$count" || break
		step_in_flight "t$count" >>steps
		run qjob --recover
		# The ledger may have had no word of it yet.
		[[ $(states "t$count") ]] || run qjob "${transfer[@]}" --run-id "t$count"
	done
}

@test "the transfer saga can be killed at any moment, and is carried forward" {
	bank
	qjob "${transfer[@]}" 2>log
	kill_transfers 0
	assert_bank $((count + 1)) 0 $((2 * count + 2))
	assert_equal "$(uniq steps | cut -d= -f1 | xargs)" 'DEBIT SUBMIT CONFIRM CREDIT ANNOUNCE'
}

@test "the transfer saga can be killed at any moment of its compensation, which is then finished" {
	bank
	qjob "${transfer[@]}" 2>log
	qadmin -c 'ALTER TOPIC(TRANSFERS) PUB(DISABLED)' >/dev/null
	# The test before has been through the first moments.
	kill_transfers 15
	assert_bank 1 "$count" $((4 * count + 2))
	assert_equal "$(uniq steps | tail -n 4 | xargs)" \
		'ANNOUNCE=RUNNING CREDIT=UNDOING SUBMIT=UNDOING DEBIT=UNDOING'
}
