# qbrowse: tables and summaries.  output.bats has the formats that it shares with qget.
load helper

# dead_letter REASON DEST - one line of jsonl.
dead_letter() {
	printf '{"body":"b","dead_letter":{"reason":%d,"dest":"%s"}}\n' "$1" "$2"
}

@test "a browse writes what a get would, and changes nothing" {
	seq 9000 | qput --create ORDERS
	qput ORDERS -p 5 -d urgent
	qbrowse -f jsonl ORDERS >browsed
	assert_equal "$(qbrowse -n 2 --where "body LIKE '89%'" ORDERS)" $'89\n890'
	qget -f jsonl ORDERS | cmp - browsed
	run -1 qbrowse -n 1 ORDERS
}

@test "a browse ends silently when its reader goes away, but reports a failed write" {
	seq 500000 | qput --create ORDERS
	run -141 bash -c 'qbrowse ORDERS | head -n 1; exit "${PIPESTATUS[0]}"'
	assert_output 1
	run -74 bash -c 'qbrowse ORDERS >/dev/full'
}

@test "--all shows delayed messages too, in the order of their puts" {
	qput --create ORDERS --delay 1h -d delayed
	qput ORDERS -p 9 -d ready
	assert_equal "$(qbrowse ORDERS)" ready
	assert_equal "$(qbrowse --all ORDERS)" $'delayed\nready'
}

@test "--follow shows each message once, as it arrives" {
	qput --create ORDERS -d one
	background qbrowse --follow -n 2 ORDERS >got
	wait_until test -s got
	qput ORDERS -p 9 -d two
	assert_exit 0 $!
	assert_equal "$(cat got)" $'one\ntwo'
}

@test "-l is a table with a safe preview of each body, and a dead letter's reason" {
	qput --create ORDERS -p 3 --non-persistent --msg-id m-1 -d $'a\n\e'"$(printf 'é%.0s' {1..50})"
	dead_letter 2053 PAY | qput -f jsonl ORDERS
	run -0 qbrowse -l ORDERS
	assert_line --index 0 --regexp '^ +SEQ +PUT-TIME +PRI +PERSIST +BACKOUTS +LENGTH +MSG-ID +BODY$'
	assert_line --index 1 --regexp '^ +1 +20[-0-9T:.]+Z +3 +no +0 +103 +m-1 +a\\n\\x1b(é){19}\.\.\.$'
	assert_line --index 2 --regexp ' yes .* 0x[0-9a-f]{48}  \[MQRC_Q_FULL PAY\] b$'
}

@test "--count-by puts the most frequent first, with reasons by name" {
	{
		dead_letter 70000 AUDIT
		dead_letter 2053 PAY
		dead_letter 2053 PAY
		echo '{"body":"plain","properties":{"n":1}}'
	} | qput --create -f jsonl DEAD
	run -0 qbrowse --count-by reason,dest DEAD
	assert_output - <<-'END'
		COUNT  REASON       DEST
		    2  MQRC_Q_FULL  PAY
		    1  -            -
		    1  70000        AUDIT
	END
	run -0 qbrowse --count-by reason,reason_name,properties.n -f jsonl --where 'seq > 1' DEAD
	assert_output - <<-'END'
		{"count":2,"reason":2053,"reason_name":"MQRC_Q_FULL","properties.n":null}
		{"count":1,"reason":null,"reason_name":null,"properties.n":1}
	END
}

@test "--count-by tells apart values that hold its own separators" {
	qput --create ORDERS -d $'a\tb' -d $'a\nb' -d $'a\tb'
	run -0 qbrowse --count-by body,length ORDERS
	assert_output $'COUNT  BODY  LENGTH\n    2  a\\tb  3\n    1  a\\nb  3'
}

@test "unknown fields, too many fields and options that clash are refused" {
	run -64 qbrowse --count-by raeson ORDERS
	assert_output --partial 'did you mean reason?'
	run -64 qbrowse --count-by "$(printf 'seq,%.0s' {1..16})seq" ORDERS
	run -64 qbrowse --count-by seq, ORDERS
	run -64 qbrowse --count-by seq -l ORDERS
	run -64 qbrowse -l -f jsonl ORDERS
}
