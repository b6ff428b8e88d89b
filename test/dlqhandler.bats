# What dlqhandler does with dead letters, and what it writes down.
# shellcheck disable=SC2016 # commands in rules are expanded by the handler's shell
load helper
load dlq

attempts_are() {
	handle && [[ $(audit 'max(attempt)') == "$1" ]]
}

@test "one table pages, retries, forwards and discards, and the totals reconcile" {
	echo severe | letters PAY '"properties":{"severity":"high"}'
	seq 2 | letters PAY
	echo trace | letters TRACE
	echo lost | letters GONE
	echo odd | letters ODD
	echo fee | letters FEES
	qput "$DEAD" -d plain
	rules "WHERE('severity = ''high''') ACTION(EXEC) COMMAND('cat >page.\$QDECK_DEAD_LETTER_DEST')" \
		'DESTQ(TRACE) ACTION(DISCARD)' 'DESTQ(ODD) ACTION(IGNORE)' 'DESTQ(???) ACTION(RETRY)' \
		'DESTQ(GONE) ACTION(RETRY)' 'DESTQ(GONE) ACTION(FWD) FWDQ(PARKED)'
	run -1 handle -v
	assert_output - <<-END
		dlqhandler: left 1 message on $DEAD with no dead-letter header
		dlqhandler: 8 messages: 2 retried, 1 forwarded, 1 discarded, 1 given to a command, 1 ignored, 1 unmatched, 1 without a header
	END
	assert_equal "$(cat page.PAY)/$(bodies PAY)/$(bodies PARKED)/$(bodies "$DEAD")" 'severe/1 2/lost/odd fee plain'
	trail='1|1|EXEC||done 2|4|RETRY|PAY|done 3|4|RETRY|PAY|done 4|2|DISCARD||done'
	trail+=' 5|5|RETRY|GONE|failed 5|6|FWD|PARKED|done 6|3|IGNORE||done'
	assert_equal "$(audit 'seq, rule, action, target, outcome')" "$trail"
	run -1 handle
	assert_equal "$(audit 'seq, rule, action, target, outcome')" "$trail"
}

@test "a redriven message keeps all but its header, and a forwarded one keeps that too" {
	facts='"msg_id":"m1","correl_id":"c1","priority":7,"user":"teller","reply_to":"FEES",'
	facts+='"put_time":"2001-01-01T00:00:00Z","expires":"2999-01-01T00:00:00Z","properties":{"a":1}'
	format='{body} {msg_id} {correl_id} {priority} {user} {put_time} {expires} {properties.a}'
	echo one | letters PAY "$facts"
	before=$(qbrowse "$DEAD" --printf "$format")
	dlqhandler <<<'ACTION(FWD) FWDQ(PARKED)'
	assert_equal "$(qbrowse PARKED --where 'reason = 2053 AND redrives = 0' --printf "$format")" "$before"
	dlqhandler PARKED <<<'ACTION(FWD) FWDQ(&REPLYQ) FWDQM(&REPLYQM) HEADER(NO)'
	assert_equal "$(qbrowse FEES --where 'reason IS NULL AND redrives = 1' --printf "$format")" "$before"
	assert_equal "$(audit 'queue, msg_id, correl_id, reason, dest')" "$DEAD|m1|c1|2053|PAY PARKED|m1|c1|2053|PAY"
}

@test "a queue takes what fits, and the rest wait without holding up others" {
	alter PAY 'MAXDEPTH(70)'
	seq 200 | letters PAY
	echo fee | letters FEES
	rules 'ACTION(RETRY) RETRY(2)'
	run -0 handle -v
	assert_output 'dlqhandler: 201 messages: 71 retried, 130 to be tried again'
	assert_equal "$(qget PAY)" "$(seq 70)"
	run -0 handle -v
	assert_output 'dlqhandler: 0 messages; 130 more not yet due'
	assert_equal "$(ledger 'SELECT failure, count(*) FROM dlq_audit GROUP BY 1')" $'|71\nPAY is full (MAXDEPTH 70)|130'
}

@test "attempts add up over runs, then the next rule applies, then it starts afresh" {
	alter PAY 'PUT(DISABLED)'
	echo one | letters PAY
	rules 'RETRYINT(0)' 'ACTION(RETRY) RETRY(2)' 'ACTION(FWD) FWDQ(PAY) FWDQM(FAR) RETRY(2)'
	handle
	handle
	run -1 handle
	assert_output --partial 'every rule used up; the last failure: there is no way to the queue manager FAR'
	handle
	assert_equal "$(audit 'rule, attempt')" '2|1 2|2 3|1 3|2 2|1'
	alter PAY 'PUT(ENABLED)'
	handle
	assert_equal "$(bodies PAY)" one
}

@test "each interval is BACKOFF times the one before" {
	echo one | letters GONE
	rules 'RETRYINT(10ms)' 'ACTION(RETRY) RETRY(9) BACKOFF(1000)'
	wait_until attempts_are 2
	last_ms=$(date -d "$(audit 'max(time)')" +%s%3N)
	run -0 qbrowse "$DEAD" --all --where "not_before = $last_ms + 10000"
	assert_output one
}

@test "an edited rule starts a message afresh, and an edit further down does not" {
	echo one | letters GONE
	rules 'RETRYINT(0)' 'ACTION(RETRY) RETRY(5)'
	handle
	echo 'ACTION(DISCARD)' >>rules
	handle
	rules 'RETRYINT(0)' 'ACTION(RETRY) RETRY(2)' 'ACTION(DISCARD)'
	handle
	assert_equal "$(audit attempt)" '1 2 1'
}

@test "a message that is being retried, or was left, ages into an earlier rule" {
	echo one | letters GONE
	echo two | letters FEES
	rules 'RETRYINT(50ms)' 'AGE(>1s) ACTION(FWD) FWDQ(PARKED)' 'DESTQ(GONE) ACTION(RETRY) RETRY(9999)'
	background dlqhandler --rules rules --follow
	wait_until depth_is PARKED 2
	kill -TERM $!
	assert_exit 0 $!
}

@test "a run that waits makes its retries and takes new messages" {
	alter PAY 'PUT(DISABLED)'
	echo one | letters PAY
	rules 'RETRYINT(20ms)' 'ACTION(RETRY) RETRY(9999)'
	background dlqhandler --rules rules -w 30
	echo fee | letters FEES
	wait_until depth_is FEES 1
	alter PAY 'PUT(ENABLED)'
	wait_until depth_is PAY 1
}

@test "a command that fails or hangs is a failed attempt, and the body is only its input" {
	echo '$(touch injected)' | letters PAY
	rules "ACTION(EXEC) COMMAND('sleep 600')" 'ACTION(FWD) FWDQ(FEES)'
	handle --timeout 20ms
	rules "ACTION(EXEC) COMMAND('echo pager down >&2; exit 3')" "ACTION(EXEC) COMMAND('qput PARKED -f raw')"
	run -0 handle FEES
	assert_output 'pager down'
	assert_equal "$(audit failure)" 'the command ran for longer than 20ms  the command exited with status 3 '
	assert_equal "$(bodies PARKED)" '$(touch injected)'
	assert [ ! -e injected ]
}

@test "a crash repeats at most the one command that was running" {
	seq 4 | letters PAY
	rules "ACTION(EXEC) COMMAND('n=\$(cat); echo \$n >>ran; [ \$n != 3 ] || ! mkdir once || kill -9 \$PPID')"
	run -137 handle
	handle
	assert_equal "$(paste -sd ' ' ran)" '1 2 3 3 4'
	assert_equal "$(audit seq)" '1 2 3 4'
}

@test "only what is selected is handled" {
	seq 5 | letters PAY
	rules 'ACTION(RETRY)'
	handle --where "body > '1'" -n 2 --rate 1000 --commit-every 1
	assert_equal "$(bodies PAY)/$(bodies "$DEAD")" '2 3/1 4 5'
}

@test "--pause-above keeps a queue shallow, and the messages in order" {
	alter PAY 'MAXDEPTH(10)'
	seq 100 | letters PAY
	rules 'ACTION(RETRY)'
	background dlqhandler --rules rules --pause-above 10 2>errors
	wait_until grep -q 'pausing while PAY holds 10 or more' errors
	assert_equal "$(qget PAY -n 100 -w 30 --commit-every 1)" "$(seq 100)"
	assert_exit 0 $!
	assert_equal "$(audit 'count(*), min(outcome), max(outcome)')" '100|done|done'
}

@test "a pause ends with the run's time, and keeps the attempts made before it" {
	qput PARKED -d resident
	echo one | letters GONE
	rules 'ACTION(RETRY)' 'ACTION(FWD) FWDQ(PARKED)'
	background dlqhandler --rules rules --pause-above 1 2>errors
	wait_until grep -q pausing errors
	kill -KILL $!
	run -0 handle --pause-above 1 --max-time 100ms
	assert_depth "$DEAD" 1
	handle
	assert_equal "$(audit 'action, outcome')" 'RETRY|failed FWD|done'
}

@test "the breaker stops a run whose redrives come back, and the next run too" {
	seq 1000 | letters PAY
	rules "ACTION(FWD) FWDQ($DEAD)"
	run -75 handle
	assert_output --partial "the circuit is open: 64 redriven messages have come back to $DEAD"
	assert_depth "$DEAD" 1000
	handle --breaker 0
	assert_equal "$(audit 'count(*)')" 1064

	qget "$DEAD" >/dev/null
	seq 3 | letters PAY
	rules 'ACTION(RETRY)'
	handle
	run -1 qwork PAY -- sh -c 'exit 65'
	run -75 handle --breaker 3
	assert_depth "$DEAD" 3
	dlqhandler --breaker 3 <<<'REDRIVES(<2) ACTION(RETRY)'
	run -1 qwork PAY -- sh -c 'exit 65'
	wait_until handle --breaker 3 --cooldown 1ms
	assert_equal "$(qget PAY --printf '{redrives}')" 333
}

@test "handlers that overlap or are killed leave one move and one row for each message" {
	seq 20000 | letters PAY
	rules 'ACTION(RETRY)'
	for depth in 1000 4000 7000 10000; do
		background dlqhandler --rules rules --commit-every 100 --pause-above 15000 2>/dev/null
		first=$!
		background dlqhandler --rules rules --commit-every 100 --pause-above 15000 2>/dev/null
		wait_until qbrowse PAY -n 1 --where "seq = $depth"
		kill -KILL $first $!
		assert_exit 137 $first
		assert_exit 137 $!
	done
	handle
	qget PAY | sort -n | cmp - <(seq 20000)
	assert_equal "$(audit 'count(*), count(DISTINCT seq)')" '20000|20000'
}

@test "nothing moves if it cannot be audited" {
	echo one | letters PAY
	rules 'ACTION(RETRY)'
	yes damage | head -c 20000 >"$QDECK_HOME/DEFAULT/ledger.db"
	run -74 handle
	assert_output --partial 'ledger.db: file is not a database'
	rm "$QDECK_HOME/DEFAULT/ledger.db"
	dlqhandler <<<'ACTION(IGNORE)'
	background ledger 'BEGIN IMMEDIATE' '.system touch writing; sleep 60'
	wait_until test -e writing
	QDECK_LOCK_WAIT=1 run -75 handle
	assert_output --partial 'database is locked; nothing was handled'
	assert_depth PAY 0
	assert_depth "$DEAD" 1
}

conn_is() {
	qadmin -c "DISPLAY CONN(*) TYPE(CONN) WHERE(UOWSTATE EQ $1)" >shown
}

@test "a unit whose ledger has gone is shown as in doubt, and can be resolved" {
	echo one | letters FEES
	rules 'ACTION(RETRY)'
	handle
	# Under a rollback journal a reader holds up the ledger's commit, between the two phases.
	ledger 'PRAGMA journal_mode = DELETE'
	background ledger 'BEGIN' 'SELECT count(*) FROM dlq_audit' '.system touch reading; sleep 60'
	reader=$!
	wait_until test -e reading
	echo two | letters PAY
	background dlqhandler --rules rules
	wait_until conn_is PREPARED
	id=$(grep -oE 'CONN\([0-9]{16}\)' shown)
	run -10 qadmin -c "RESOLVE $id ACTION(BACKOUT)"
	kill -KILL $!
	assert_exit 137 $!
	kill_tree $reader
	rm "$QDECK_HOME"/DEFAULT/ledger.db*

	conn_is UNRESOLVED
	assert grep -qE "OBJNAME\((PAY,$DEAD|$DEAD,PAY)\)" shown
	assert grep -q 'REASON(.*ledger.db: unable to open' shown
	run -10 qadmin -c "RESOLVE $id"
	assert_output --partial 'give ACTION(COMMIT) or ACTION(BACKOUT)'
	assert_depth PAY 0
	qadmin -c "RESOLVE $id ACTION(COMMIT)"
	assert_equal "$(bodies PAY)/$(bodies "$DEAD")" two/
	run -10 qadmin -c 'DISPLAY CONN(*)'
}

@test "the example: a flood of dead letters is redriven through a kill" {
	count=1200000
	if is_sanitized; then count=20000; fi
	run -0 "$TESTDATA/dead-letter-flood" $count
	assert_line --regexp "^ *$count .*MQRC_Q_FULL.* STATEMENTS"
	assert_line --regexp "^ *$count +1 +REASON"
	assert_line '0 dead letters are left.'
	assert_line "All $((count + 1000)) settlements arrived once, in order."
	assert_line "The audit trail has $count rows for $count messages."
}
