# The rules language: what is refused, and what each pattern matches.
load helper
load dlq

# matched PATTERNS - how many of the dead letters a rule with these patterns would take.
matched() {
	dlqhandler --dry-run <<<"$1 ACTION(DISCARD)" | awk 'NR == 2 { print $1 }'
}

@test "a bad table is refused with its line before anything moves" {
	echo one | letters PAY
	while IFS='|' read -r entry cause; do
		rules '* a comment' 'ACTION(RETRY)' '' "$entry"
		run -65 handle
		assert_output --partial "dlqhandler: rules: line 4: "
		assert_output --partial "$cause"
	done <<-'END'
		ACTION(RETRY) RETRIES(3)|did you mean RETRY?
		REASON(2053) DISCARD|write ACTION(DISCARD)
		PUT(PAY)|PUT is not a keyword
		ACTION(RETRY) FWDQ(PAY)|FWDQ goes only with ACTION(FWD)
		ACTION(DISCARD) COMMAND('true')|COMMAND goes only with ACTION(EXEC)
		ACTION(FWD)|needs FWDQ
		ACTION(FWD) FWDQ(' ')|must not be blank
		ACTION(FWD) FWDQ(&DESTQM)|is not &DESTQ or &REPLYQ
		ACTION(FWD) FWDQ(PAY.*)|is not a name
		ACTION(FWD) FWDQ(PAY) HEADER(MAYBE)|YES or NO
		ACTION(EXEC)|needs COMMAND
		ACTION(EXEC) COMMAND(true)|between apostrophes
		ACTION(MOVE)|is not RETRY, FWD
		ACTION(RETRY) ACTION(DISCARD)|ACTION
		DESTQ(PAY)|needs an ACTION
		DESTQ('') ACTION(RETRY)|a blank one is ' '
		DESTQ(PAY, FEES) ACTION(RETRY)|one value
		DESTQ ACTION(RETRY)|needs a value
		WAIT(NO)|belongs in the control entry
		REASON(20*) ACTION(RETRY)|a lone *
		REASON(MQRC_QFULL) ACTION(RETRY)|did you mean MQRC_Q_FULL?
		PERSIST(MQMT_REPLY) ACTION(RETRY)|starts with MQPER_
		AGE(1h) ACTION(RETRY)|older or younger
		REDRIVES(>many) ACTION(RETRY)|is not a count
		WHERE('priority >') ACTION(RETRY)|WHERE: at the end of the selector
		ACTION(RETRY) RETRY(0)|from 1 to 999999999
		ACTION(RETRY) BACKOFF(0.5)|from 1 to 1000
	END
	assert_depth "$DEAD" 1
}

@test "a table needs a rule, and has at most 1000" {
	run -65 dlqhandler </dev/null
	assert_output --partial 'standard input has no rule'
	run -65 dlqhandler <<<'RETRYINT(5) ACTION(RETRY)'
	assert_output --partial 'line 1: ACTION belongs in a rule'
	yes 'ACTION(IGNORE)' | head -n 1000 >rules
	handle
	echo 'ACTION(IGNORE)' >>rules
	run -65 handle
	assert_output --partial 'line 1001: a table has at most 1000 rules'
	run -66 dlqhandler --rules absent
}

@test "a table may have a byte order mark, CRLF, tabs, any case and split words" {
	echo one | letters PAY
	printf '\xef\xbb\xbf* note\r\nretryint(5),\twait(no)\r\n\r\nrea+\r\n  son(mqrc_q_full) +\r\n' >rules
	printf '\tdestq(pay) action ( fwd ) fwdq(par-\r\nked)' >>rules
	handle
	assert_equal "$(bodies PARKED)" one
}

@test "each pattern looks at its own field" {
	echo plain | letters PAY
	qput -f jsonl "$DEAD" <<-'END'
		{"body":"{\"cents\":9}","dead_letter":{"reason":265,"dest":"FEES.EU","dest_qmgr":"FAR","time":"2001-01-01T00:00:00Z"},"format":"ORDER","reply_to":"ACKS","reply_to_qmgr":"NEAR","user":"teller","put_appl_name":"till 4","put_appl_type":1,"appl_identity":"desk","msg_type":1,"feedback":259,"persistent":false,"redrives":3,"properties":{"severity":"high"}}
	END
	while IFS='|' read -r patterns count; do
		assert_equal "$patterns $(matched "$patterns")" "$patterns $count"
	done <<-'END'
		DESTQ(*) REASON(*) AGE(*)|2
		DESTQ(F*.?U)|1
		DESTQ(FEES)|0
		DESTQ('PAY  ')|1
		DESTQ(PAY?)|0
		DESTQM(FAR)|1
		REASON(MQFB_APPL_CANNOT_BE_STARTED)|1
		REASON(2053) DESTQ(FEES.EU)|0
		FORMAT(ORDER)|1
		REPLYQ(?*)|1
		REPLYQ(' ') DESTQ(PAY)|1
		REPLYQM(NEAR)|1
		USERID('teller')|1
		USERID(teller)|0
		APPLNAME('till *')|1
		APPLTYPE(MQAT_CICS)|1
		APPLIDAT('desk')|1
		MSGTYPE(MQMT_REQUEST)|1
		FEEDBACK(MQFB_COA)|1
		PERSIST(MQPER_NOT_PERSISTENT)|1
		AGE(>1h) DESTQM(FAR)|1
		AGE(< 1h) DESTQ(PAY)|1
		AGE(>1h) DESTQ(PAY)|0
		REDRIVES(>=3)|1
		REDRIVES(>3)|0
		REDRIVES(<3)|1
		REDRIVES(<=3)|2
		REDRIVES(0)|1
		WHERE('severity = ''high'' AND body ->> ''cents'' = 9')|1
	END
}

@test "a dry run counts every message once, and changes nothing" {
	seq 3 | letters PAY
	echo four | letters FEES
	echo five | letters PAY '"not_before":"2999-01-01T00:00:00Z"'
	qput "$DEAD" -d six
	rules 'WAIT(YES)' 'destq(pay) action(retry)' "DESTQ(PAY) ACTION(EXEC) COMMAND('touch ran')"
	run -0 handle --dry-run
	assert_output - <<-'END'
		COUNT  LINE  RULE
		    3     2  DESTQ(PAY) ACTION(RETRY)
		    0     3  DESTQ(PAY) ACTION(EXEC) COMMAND('touch ran')
		    1     -  not yet due
		    1     -  no rule matches
		    1     -  not a dead letter
		    6     -  total
	END
	assert_depth "$DEAD" 6
	assert [ ! -e "$QDECK_HOME/DEFAULT/ledger.db" ]
}

@test "the command line overrides the table, which overrides the defaults" {
	qctl init -m OTHER
	echo '{"body":"x","dead_letter":{"reason":2053,"dest":"PAY"}}' >letter
	qput -m OTHER --create HELD -f jsonl letter
	qput PARKED -f jsonl letter
	rules 'INPUTQ(HELD) INPUTQM(OTHER) WAIT(YES)' 'ACTION(DISCARD) PUTAUT(CTX)'
	run -0 handle -w 0 PARKED DEFAULT
	assert_depth PARKED 0
	background dlqhandler --rules rules 2>notes
	QDECK_QMGR=OTHER wait_until depth_is HELD 0
	kill -TERM $!
	assert_exit 0 $!
	assert grep -q "waiting on HELD until a signal comes, as the table's WAIT says" notes
	run -0 handle --max-time 10ms
	qadmin -c "ALTER QMGR DEADQ(' ')"
	run -66 dlqhandler <<<'ACTION(RETRY)'
	assert_output --partial 'has no DEADQ'
}
