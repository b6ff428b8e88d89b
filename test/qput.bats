# qput: its formats and options.  qput-failures.bats has what must lose nothing.
load helper

setup() {
	common_setup
	qput --create ORDERS </dev/null
}

# These two drain the queue, and compare its bodies as JSON strings or in hex.
assert_bodies() {
	assert_equal "$(qget --printf '{body:json} ' ORDERS)" "$* "
}

assert_hex_bodies() {
	assert_equal "$(qget --printf '<{body:hex}>' ORDERS)" "$1"
}

# assert_refused STATUS TEXT ARGUMENT... - qput fails so, in one line, and puts nothing.
assert_refused() {
	run "-$1" qput ORDERS "${@:3}"
	assert_output --partial "$2"
	assert_equal "${#lines[@]}" 1
	assert_depth ORDERS 0
}

@test "each line is a message, a blank one too, and the last needs no end" {
	run -0 qput ORDERS < <(printf 'one\n\nthree')
	assert_output ''
	assert_bodies '"one"' '""' '"three"'
}

@test "files and standard input are read in order, and no line runs from one into the next" {
	printf 'a' >first
	printf 'c\n' >last
	run -0 qput -v ORDERS first - last <<<b
	assert_output 'qput: 3 messages put on ORDERS'
	assert_bodies '"a"' '"b"' '"c"'
}

@test "CRLF, byte order marks, UTF-16, UTF-32 and gzip give the same messages as a clean file" {
	printf 'blå\n\nsmile 😀\n' >clean
	sed 's/$/\r/' clean >dos
	for code in UTF-8 UTF-16LE UTF-16BE UTF-32LE UTF-32BE; do
		{ printf '\xef\xbb\xbf' && cat dos; } | iconv -f UTF-8 -t "$code" >marked
		gzip <marked >marked.gz
		qput ORDERS marked marked.gz
		qget ORDERS | cmp - <(cat clean clean)
	done
}

@test "--exact keeps every byte but the LF" {
	printf '\xef\xbb\xbfa\r\n\0\r\n' | qput --exact ORDERS
	assert_hex_bodies '<efbbbf610d><000d>'
}

@test "gzip may have several members, an empty one, and zeros after the last" {
	{ printf 'one\ntw' | gzip && gzip </dev/null && echo o | gzip && head -c 99 /dev/zero; } >in
	qput ORDERS in
	assert_bodies '"one"' '"two"'
}

@test "nul, fixed and rdw records keep their bytes" {
	printf 'a\nb\0\0c' | qput -f nul ORDERS
	assert_hex_bodies '<610a62><><63>'
	printf '\xff\xfe\r\n\0\0' | qput -f fixed:3 ORDERS
	assert_hex_bodies '<fffe0d><0a0000>'
	printf '\0\6\0\0hi\0\4\0\0\0\5\0\0\n' | gzip | qput -f rdw ORDERS
	assert_hex_bodies '<6869><><0a>'
}

@test "a record that is cut short, or a bad RDW, is named" {
	assert_refused 65 'record 3: the input ends after 2 of its 3 bytes' -f fixed:3 < <(printf 12345678)
	assert_refused 65 'record 2: the input ends within its RDW' -f rdw < <(printf '\0\4\0\0\0')
	assert_refused 65 'record 1: the input ends after 5 of its 9' -f rdw < <(printf '\0\11\0\0x')
	assert_refused 65 'record 1: 00 00 0a 00 is not an RDW' -f rdw < <(printf '\0\0\n\0')
	assert_refused 65 'not valid UTF-16LE' < <(printf '\xff\xfea\0\n\0b')
}

@test "raw takes each file whole, even an empty or a gzipped one" {
	seq 1000 | gzip >packed
	qput -f raw ORDERS packed /dev/null
	qget -n 1 -f raw ORDERS | cmp - packed
	assert_hex_bodies '<>'
}

@test "-d puts its text as it is, once for each" {
	qput ORDERS -d $'two\nlines\r' -d ''
	assert_bodies '"two\nlines\r"' '""'
}

@test "a named pipe is waited for" {
	mkfifo pipe
	background qput ORDERS pipe
	echo late >pipe
	assert_exit 0 $!
	assert_bodies '"late"'
}

@test "--ccsid labels the input, and EBCDIC lines end at NL or LF" {
	printf '\xc1\x15\xc2\x0d\x25\xc3' | qput --ccsid 37 ORDERS
	assert_equal "$(qbrowse --printf '{ccsid}:{body:hex} ' ORDERS)" '37:c1 37:c2 37:c3 '
	assert_equal "$(qget --to-ccsid 1208 ORDERS | xargs)" 'A B C'
	printf '\0A\0\n' | qput --ccsid 1200 ORDERS
	printf '\xef\xbb\xbfB\n' | qput --ccsid 819 ORDERS
	qput --ccsid 37 -f jsonl ORDERS <<<'{"body":"%"}'
	assert_equal "$(qget --printf '{ccsid}:{body} ' ORDERS)" '1208:A 1208:B 37:% '
}

@test "the options set the descriptor" {
	qput ORDERS -d x -p 7 --non-persistent --msg-id m1 --correl-id 0x6331 --reply-to ANSWERS@FAR
	run -0 qget ORDERS --printf \
		'{priority} {persistent} {msg_id} {correl_id} {reply_to} {reply_to_qmgr} {format}'
	assert_output '7 false m1 c1 ANSWERS FAR MQSTR'
	qadmin -c 'ALTER QLOCAL(ORDERS) DEFPSIST(NO) DEFPRTY(3)'
	qput ORDERS -d x
	qput ORDERS -d x --persistent
	assert_equal "$(qget --printf '{priority} {persistent},' ORDERS)" '3 false,3 true,'
}

@test "properties are strings unless they are given a type" {
	qput ORDERS -d x -P 'sum=1+1=2' -P zip=007 -P n:int8=-128 -P ok:boolean=TRUE -P b:bytes=0x00ff
	run -0 qget -f jsonl ORDERS
	assert_output --partial '{"sum":"1+1=2","zip":"007","n":{"type":"int8","value":-128},"ok":true,"b":{"type":"bytes","value":"0x00ff"}}'
}

@test "a delayed message is hidden until it is due, and an expired one goes" {
	qput ORDERS -d later --delay 1h
	qput ORDERS -d soon --delay 100ms
	qput ORDERS -d brief --expiry 1ms
	wait_until depth_is ORDERS 2
	run -0 qget -n 1 -w 30 ORDERS
	assert_output soon
	run -1 qget -n 1 ORDERS
}

@test "a wrong command line is refused before anything is created" {
	while read -r -a words; do
		run -64 qput -m NEW --create "${words[@]}" </dev/null
		assert_equal "${#lines[@]}" 1
	done <<-'END'
		-d x
		BAD-NAME -d x
		Q -d x file
		Q file -- true
		Q -d x -f rdw
		Q -f dump
		Q -f nul --exact
		Q -p 10
		Q --expiry 0
		Q --expiry 1m --delay 2m
		Q --commit-every 0
		Q --once=
		Q --reply-to A@
		Q -P name
		Q -P n:int8=128
		Q -P n:money=1
		Q -P a=1 -P a=2
	END
	run -66 qput -m NEW --create Q absent
	assert [ ! -e "$QDECK_HOME/NEW" ]
}

@test "--print-ids prints the ids of a large unit in order, and none of a failed one" {
	seq 50000 | qput --print-ids ORDERS >ids
	qget --printf '{msg_id}\n' ORDERS | cmp - ids
	assert_equal "$(sort -u ids | wc -l)" 50000
	run -65 --separate-stderr qput --print-ids --commit-every 2 --expect-count 9 ORDERS < <(seq 3)
	assert_output "$(qget --printf '{msg_id}\n' ORDERS)"
	assert_equal "${#lines[@]}" 2
}

@test "ids that cannot be printed are a failure that says what was put" {
	run -74 bash -c 'qput --print-ids ORDERS -d x >/dev/full'
	assert_output --partial 'No space left on device; 1 message was put'
}

@test "--expect-count refuses too few and too many, even at the end of a unit" {
	assert_refused 65 'has 2 messages, but --expect-count is 3' --expect-count 3 < <(seq 2)
	assert_refused 65 'has more than 3 messages' --expect-count 3 --commit-every 3 < <(seq 4)
	seq 3 | qput --expect-count 3 --commit-every 3 ORDERS
	assert_depth ORDERS 3
}

@test "--stream commits at each pause, but never half a line" {
	mkfifo pipe
	background qput --stream ORDERS pipe
	exec 8>pipe
	printf 'a\nha' >&8
	wait_until depth_is ORDERS 1
	printf 'lf\n' >&8
	wait_until depth_is ORDERS 2
	exec 8>&-
	assert_exit 0 $!
	assert_bodies '"a"' '"half"'
}

@test "--stream keeps all that came before a bad line" {
	run -65 qput --stream -f jsonl ORDERS <<<$'{"body":"a"}\n{"body":"b"}\nnonsense\n{"body":"c"}'
	assert_output --regexp 'line 3: .*; 2 messages were put$'
	assert_bodies '"a"' '"b"'
}

@test "with -w a stream or small units flow through a queue that is smaller than the input" {
	qadmin -c 'ALTER QLOCAL(ORDERS) MAXDEPTH(50)'
	seq 500 >in
	for units in --stream --commit-every=20; do
		background qput -w 30 "$units" ORDERS in
		qget -n 500 -w 30 ORDERS | cmp - in
		assert_exit 0 $!
	done
}

@test "a JSON line with every field loads back as the same message" {
	tr -d '\n' >full <<-'END'
		{"msg_id":"m 1","correl_id":"0x00ff00000000000000000000000000000000000000000001",
		"group_id":"g","priority":6,"persistent":false,"put_time":"2020-02-29T01:02:03.004Z",
		"not_before":"2020-03-01T00:00:00.000Z","expires":"2999-01-01T00:00:00.000Z","redrives":2,
		"reply_to":"ANSWERS","reply_to_qmgr":"FAR","topic":"a/ø","format":"","ccsid":37,
		"encoding":273,"msg_type":1,"report":256,"feedback":65536,"user_base64":"/w==",
		"accounting_token":"0x0100000000000000000000000000000000000000000000000000000000000002",
		"appl_identity":"id","appl_origin":"orig","put_appl_type":2,"put_appl_name":"payroll",
		"msg_seq_number":3,"offset":4,"msg_flags":8,"original_length":5,
		"dead_letter":{"reason":2053,"dest":"FULL","dest_qmgr":"NEAR",
		"time":"2021-01-01T00:00:00.000Z","put_appl_type":7,"put_appl_name":"mover"},
		"properties":{"s":"a\u0000b","t":true,"z":null,"lo":-9223372036854775808,
		"hi":9223372036854775807,"r":0.1,"i":{"type":"int16","value":-7},
		"f":{"type":"float32","value":0.5},"nan":{"type":"float64","value":"NaN"},
		"b":{"type":"bytes","value":"0x"},"u":{"type":"string_base64","value":"/wA="}},
		"body_base64":"AP8K"}
	END
	qput -f jsonl ORDERS full
	qget -f jsonl ORDERS | qput --create -f jsonl COPY
	run -0 qget -f jsonl COPY
	assert_equal "$(sed -E 's/"(seq|commit_time|backout_count|mark)":[^,]*,//g' <<<"$output")" "$(cat full)"
}

@test "options fill in what a JSON line leaves out, and no line leaks into the next" {
	printf '%s\r\n' $'\xef\xbb\xbf\t{ "BODY": "a", "Priority": 5.0, "user": "ann", "properties": {"k": 1} } ' \
		'' $' \t' '{"body":"b","correl_id":null}' |
		qput -f jsonl -p 2 -P k=v -P j=w --correl-id c ORDERS
	run -0 qget --printf '{body} {priority} {correl_id} {properties.k} {properties.j} {put_appl_name}\n' ORDERS
	assert_output $'a 5 c 1 w \nb 2 c v w qput'
}

@test "a bad JSON line is named with its cause" {
	while IFS='|' read -r line cause; do
		assert_refused 65 "standard input: line 3: $cause" -f jsonl <<<$'{"body":""}\n\n'"$line"
	done <<-'END'
		{"body":"a"|it is not JSON
		{"body":"a"} {"body":"b"}|it is not JSON
		17|it must be a JSON object
		{"body":"\ud83d\ude00\\ud83d\udc80"}|\udc80 is only half of a character
		{}|it has neither "body"
		{"body":{"id":1}}|"body": it must be a string
		{"body":"a","body_base64":"YQ=="}|"body_base64": the line has a body already
		{"body_base64":"*"}|"body_base64": it must be base64
		{"body":"a","priorty":1}|"priorty": there is no such field; did you mean priority?
		{"body":"a","priority":1.5}|"priority": it must be a whole number
		{"body":"a","priority":-2}|priority -2 is not from 0 to 9
		{"body":"a","persistent":1}|"persistent": it must be true or false
		{"body":"a","format":"TOO LONG!"}|"format": it has 9 bytes
		{"body":"a","topic":"a\u0000b"}|"topic": it must be text without a NUL
		{"body":"a","expires":"2031-03-09"}|"expires": '2031-03-09' is not an RFC 3339 time
		{"body":"a","dead_letter":{"dest":"Q"}}|"dead_letter" needs a "reason"
		{"body":"a","properties":{"n":[1]}}|"properties": "n": it must be a plain value
		{"body":"a","properties":{"n":9223372036854775808}}|"properties": "n": it must be a whole
		{"body":"a","properties":{"n":-9223372036854775809}}|"properties": "n": it must be a whole
		{"body":"a","properties":{"n":1e999}}|"properties": "n": '1e999' is not a value
	END
	assert_refused 65 'not UTF-8' -f jsonl <<<$'{"body":"\xe5"}'
	assert_refused 65 'nested more than 64 deep' -f jsonl < <(printf '[%.0s' {1..999})
}
