# The whole system in testdata/bank: its README, its crontab, and its books after random kills.
# passes: plain
#
# `make torture-bank` runs the kills long.  BANK_SEED chooses the payments, steps and victims.
load helper
load mqi
load nats

setup_file() {
	install_mqi
}

setup() {
	common_setup
	cp -r "$TESTDATA"/bank/* .
}

teardown() {
	# The server of the README removes this file when it stops.
	! compgen -G 'nats/*.ports' >/dev/null || kill "$(cat nats/pid)" 2>/dev/null || true
	common_teardown
	nats_stop
}

open_bank() {
	nats_start 1
	./open-bank "$NATS_URL"
	export QDECK_QMGR=./HARBOUR
}

@test "the README runs as printed" {
	# run-examples works in a directory of its own, and this one is where teardown looks.
	printf '```console\n$ cd %q\n```\n' "$PWD" | cat - README.md >tour.md
	FRAUD_SECONDS=10 "$ROOT/test/run-examples" tour.md
}

# cron PATTERN - run the crontab's commands that match, with no more than cron would give them.
cron() {
	local line

	while read -r line; do
		env -i HOME="$PWD" PATH="$PREFIX/bin:/usr/bin:/bin" "$(grep ^QDECK_QMGR= crontab)" \
			FRAUD_SECONDS=60 sh -c "${line//\\%/%}" </dev/null || true
	done < <(grep "^[0-9*].*$1" crontab | cut -f 2)
}

@test "the crontab runs the day, redrives dead letters, and pages once for each trouble" {
	open_bank
	# cron goes by the machine's own time zone, and midnight may come before it runs.
	today=$(env -u TZ date +%F)
	grep -E 'P001|P008' payments.txt | tee "$today.txt" >"$(date +%F -d "$today + 1 day").txt"
	qadmin -c 'ALTER QLOCAL(NOTICES) PUT(DISABLED)' >/dev/null
	sed -i 's/RETRYINT(30)/RETRYINT(1ms)/; s/RETRY(10) BACKOFF(2)/RETRY(1)/' dead.rules
	nats_kill 1
	cron qjob
	assert grep -q 'SEND .* RC=0069' day.log
	cron qdepth-alert
	cron qdepth-alert
	run cut -d ' ' -f 1-3 pages.log
	assert_output $'raise: REVIEW has\nraise: SYSTEM.DEAD.LETTER.QUEUE has\nraise: channel HARBOUR.UPLAND'

	nats_restart 1
	qadmin -c 'ALTER QLOCAL(NOTICES) PUT(ENABLED)' >/dev/null
	cron dlqhandler
	assert grep -q P001 mail/MILL/*
	qmove REVIEW APPROVED
	run -0 qjob day.jcl --set PAYMENTS=/dev/null
	cron qdepth-alert
	assert_equal "$(cut -d : -f 1 pages.log | xargs)" 'raise raise raise clear clear clear'
}

@test "bad lines are rejected, and the proof fails over one cent in any of the books" {
	open_bank
	grep P003 payments.txt >good
	for change in s/{P003,MILL}/'    '/ 's/UPLAND/      /' "s/MILL/M'LL/" 's/ 0/ -/' 's/0$//' 's/$/1/'; do
		sed "$change" good
	done >bad
	sed 's/$/\r/' bad good >one.txt
	FRAUD_SECONDS=60 run -0 qjob day.jcl --set PAYMENTS=one.txt
	assert_equal "$(qbrowse REJECTED)" "$(cat bad)"
	for place in harbour:accounts harbour:habits view:balances rebuilt:balances upland:balances; do
		sqlite3 "${place%:*}.db" "UPDATE ${place#*:} SET cents = cents + 1"
		run -8 bin/reconcile
		sqlite3 "${place%:*}.db" "UPDATE ${place#*:} SET cents = cents - 1"
	done
	run -0 bin/reconcile
}

# ---- Kills ----

# Writes the next day's file.  Each payment's fate is the same in any order, and is added to a list.
write_payments() {
	local count payer payee cents fate line payers=(MILL DAIRY ORCHARD) payees=(MILL DAIRY ORCHARD UPLAND)

	day=$((day + 1))
	for ((count = 0; count < 10; count++)); do
		payer=${payers[RANDOM % 3]} payee=${payees[RANDOM % 4]} cents=$((RANDOM % 99 + 1)) fate=paid
		case $((RANDOM % 20)) in
		0) cents=0 fate=rejected ;;
		1) payer=DAIRY cents=900000 fate=returned ;;
		2 | 3) payee=QUARRY fate=returned ;;
		4 | 5) payer=VAULT payee=UPLAND cents=$((100000 + RANDOM * 8)) ;;
		6) payer=VAULT payee=ORCHARD cents=$((800000 + RANDOM * 8)) ;;
		esac
		printf -v line '%04X %-8s %-8s %07d.%02d' $((day * 10 + count)) "$payer" "$payee" \
			$((cents / 100)) $((cents % 100))
		echo "$line" >>"day-$day.txt"
		echo "${line:0:4} $payer $payee $cents" >>"$fate"
	done
}

family() {
	local child children

	echo "$1"
	children=$(cat /proc/"$1"/task/*/children) || true
	for child in $children; do
		family "$child"
	done
}

# strike JOB STEP - kill the job with all that it has started, the job alone, or one of the others.
strike() {
	local members

	case $2.$((RANDOM % 4)) in
	SEND.0 | RECEIVE.0) nats_kill 1 && nats_restart 1 ;;
	*.0) kill_tree "$1" ;;
	*.1) kill -KILL "$1" ;;
	*)
		mapfile -t members < <(family "$1")
		kill -KILL "${members[RANDOM % ${#members[@]}]}"
		;;
	esac 2>/dev/null || return 0
	echo "$2" >>struck
}

# Runs the job, and may strike once, soon after a step starts.  The busiest steps are struck most.
run_and_strike() {
	local log job line step odds span_ms

	exec {log}< <(exec qjob -v day.jcl --run-id "$day.$attempt" --set "PAYMENTS=day-$day.txt" 2>&1 3>&-)
	job=$!
	track $job
	while read -r line <&"$log"; do
		echo "$line" >>day.log
		[[ $line =~ ^qjob:\ ([A-Z]+)\ .*starts && ${BASH_REMATCH[1]} != DAY ]] || continue
		step=${BASH_REMATCH[1]} odds=12 span_ms=15
		[[ $step != @(INTAKE|TRANSFER) ]] || odds=2 span_ms=300
		((RANDOM % odds == 0)) || continue
		printf -v line '0.%03d' $((RANDOM % span_ms))
		sleep "$line"
		strike $job "$step"
		break
	done
	# What the job has left running is not waited for: the next run must cope with it.
	background cat <&"$log" >>day.log
	exec {log}<&-
	WAIT_SECONDS=120 wait_until has_ended $job
}

# Does what the README tells an operator to do.
carry_on() {
	case $(qjob --list --run-id "$day.$attempt" DAY 2>/dev/null) in
	*COMPLETED*) qmove REVIEW APPROVED && write_payments ;;
	*ENDED*) attempt=$((attempt + 1)) ;;
	esac
}

# assert_same EXPECTED-FILE <ACTUAL - the same lines, in any order.
assert_same() {
	assert_equal "$(sort | diff <(sort "$1") -)" ''
}

as_payments() {
	jq -r '"\(.ref) \(.payer) \(.payee) \(.cents)"' "$@"
}

# Prints each account that is not empty, after the payments in some files.
balances() {
	awk '{ cents[$2] -= $4; cents[$3] += $4 }
		END { for (name in cents) if (cents[name]) printf "%s|%.0f\n", name, cents[name] }' "$@"
}

@test "every cent is in its place after random kills" {
	local day=0 attempt=0

	open_bank
	export FRAUD_SECONDS=1
	qbrowse AUDIT | as_payments >deposits
	touch struck paid returned rejected
	RANDOM=${BANK_SEED:-1}
	write_payments
	while (($(wc -l <struck) < ${BANK_KILLS:-8})); do
		run_and_strike
		carry_on
	done
	# The first finishes the day, and the second pays what it left for review.
	for id in "$day.$attempt" finish reviewed; do
		qmove REVIEW APPROVED
		run qjob day.jcl --run-id "$id" --set "PAYMENTS=day-$day.txt"
	done
	assert_line --partial 'reviewed COMPLETED'
	refute grep -B 30 WRONG day.log

	qbrowse REJECTED | cut -c 1-4 | assert_same <(cut -c 1-4 rejected)
	qbrowse RETURNED | assert_same returned
	as_payments audit.jsonl | assert_same <(cat deposits paid)
	as_payments compliance.jsonl | assert_same <(awk '$4 >= 100000' paid)
	qbrowse LETTERS | as_payments - mail/*/* | assert_same paid
	for place in harbour:accounts view:balances rebuilt:balances; do
		sqlite3 "${place%:*}.db" "SELECT * FROM ${place#*:} WHERE cents" |
			assert_same <(balances deposits paid)
	done
	sqlite3 upland.db 'SELECT * FROM balances' | assert_same <(awk '$3 == "UPLAND"' paid | balances)
	assert_depth SYSTEM.DEAD.LETTER.QUEUE 0
	qctl check
	qctl check -m ./UPLAND
	echo "# $((day * 10)) payments; kills: $(sort struck | uniq -c | xargs)" >&3
}
