# qconv's framings, styles and errors, and --copybook on the tools that move messages.
load helper

setup() {
	common_setup
	cat >pay.cpy <<-'END'
		       01  PAY.
		           05  PAYEE       PIC X(6).
		           05  AMOUNT      PIC S9(3)V9 COMP-3.
		           05  NOTES       PIC 9.
		           05  NOTE        PIC X(2) OCCURS 0 TO 2 DEPENDING ON NOTES.
		           05  SERIAL      PIC 99.
	END
	ONE='{"PAYEE":"Café","AMOUNT":-12.3,"NOTES":1,"NOTE":["hi"],"SERIAL":7}'
	TWO='{"PAYEE":"<&\",","AMOUNT":null,"NOTES":0,"NOTE":[],"SERIAL":8}'
	printf '%s\n' "$ONE" "$TWO" >pay.jsonl
}

pay() {
	qconv --copybook pay.cpy "$@"
}

hex() {
	od -An -v -tx1 "$@" | tr -d ' \n'
}

@test "each framing has its bytes, and gives the same JSON again" {
	while IFS='|' read -r -a row; do
		read -r -a options <<<"--ccsid 37 ${row[0]}"
		echo "$ONE" | pay --as record "${options[@]}" >one
		assert_equal "$(hex one)" "${row[1]// /}"
		cat one one | gzip | pay "${options[@]}" | diff - <(printf '%s\n' "$ONE" "$ONE")
	done <<-'END'
		-f fixed|c38186514040 00123d f1 8889 4040 f0f7
		-f fixed:18|c38186514040 00123d f1 8889 4040 f0f7 4040
		--dialect actual-size|c38186514040 00123d f1 8889 f0f7
		-f fixed:16 --dialect actual-size|c38186514040 00123d f1 8889 f0f7 4040
		-f rdw|00120000 c38186514040 00123d f1 8889 f0f7
		-f rdw --dialect maximum-size|00140000 c38186514040 00123d f1 8889 4040 f0f7
		-f varseq|000e0000 c38186514040 00123d f1 8889 f0f7
		-f lines|c38186514040 00123d f1 8889 f0f7 25
	END
}

@test "CSV has a column for every entry, and XML is one document" {
	pay --as record pay.jsonl >pay.dat
	run -0 pay --as csv pay.dat
	assert_output - <<-'END'
		PAYEE,AMOUNT,NOTES,NOTE(1),NOTE(2),SERIAL
		Café,-12.3,1,hi,,7
		"<&"",",,0,,,8
	END
	run -0 pay --as xml pay.dat
	assert_output - <<-'END'
		<?xml version="1.0" encoding="UTF-8"?>
		<records>
		<PAY><PAYEE>Café</PAYEE><AMOUNT>-12.3</AMOUNT><NOTES>1</NOTES><NOTE>hi</NOTE><SERIAL>7</SERIAL></PAY>
		<PAY><PAYEE>&lt;&amp;",</PAYEE><AMOUNT></AMOUNT><NOTES>0</NOTES><SERIAL>8</SERIAL></PAY>
		</records>
	END
}

@test "a bad record is named with its field, after those before it have been written" {
	pay --as record pay.jsonl >good
	{ cat good && printf 'Bad   \x00\x1a\x3c0    01' && cat good; } >mixed
	run -65 --separate-stderr pay good mixed
	assert_equal "${#lines[@]}" 4
	assert_equal "${stderr:?}" 'qconv: mixed: record 3: AMOUNT at offset 6: 0x001a3c has a bad digit'
	run -1 --separate-stderr pay --skip-bad mixed
	assert_output "$(cat pay.jsonl pay.jsonl)"
	assert_regex "$stderr" 'record 3: AMOUNT.*4 records converted, 1 left out'
	run -65 pay --as xml mixed
	refute_output --partial '</records>'
}

@test "records that are out of step get advice" {
	pay --as record --dialect actual-size pay.jsonl | tail -c 12 >short
	run -65 pay short
	assert_output --partial 'ends after 12 of its 16 bytes; if the records are not of fixed length'
	echo '01 R. 05 N PIC 99. 05 B PIC 99 COMP.' >small.cpy
	run -65 qconv --copybook small.cpy < <(printf '12\x0134\x02')
	assert_output --partial 'GnuCOBOL stores B otherwise, so its records need --dialect gnucobol'
	run -65 qconv --copybook small.cpy < <(printf '\xf1\xf2\0\0')
	assert_output --partial 'for EBCDIC give --ccsid'
}

@test "a record that its framing cannot carry is refused" {
	run -65 pay --as record -f lines <<<'{"PAYEE":"a\nb"}'
	assert_output --partial 'line 1: a byte of the record would end a line'
	run -65 pay --as record -f fixed:12 pay.jsonl
	assert_output --partial 'line 1: its body has 16 bytes, not 12'
}

@test "JSON and copybooks may be saved in any of the usual ways" {
	pay --as record pay.jsonl >expected
	{ printf '\xef\xbb\xbf%s\r\n\r\n' "$ONE" && printf '\xef\xbb\xbf %s' "$TWO"; } >saved.jsonl
	sed 's/$/\r/' pay.cpy | iconv -t UTF-16 >saved.cpy
	qconv --copybook saved.cpy --as record saved.jsonl | cmp - expected
	run -65 pay --as record < <(jq . pay.jsonl)
	assert_output --partial 'each line must be a whole object'
}

@test "each record is written before the next is waited for" {
	echo "$ONE" | pay --as record >one
	mkfifo records
	background qconv --copybook pay.cpy records >got
	exec 7>records
	cat one >&7
	wait_until grep -q SERIAL got
	exec 7>&-
	assert_exit 0 $!
}

@test "memory does not grow with the input" {
	is_sanitized && skip 'the sanitizers need far more address space'
	echo '01 R. 05 T PIC X(100).' >wide.cpy
	run -0 bash -c 'head -c 60000000 /dev/zero |
		(ulimit -v 30000 && qconv --copybook wide.cpy) | wc -l'
	assert_output 600000
}

@test "a mistake on the command line, a missing file and a failed write have their statuses" {
	run -64 qconv pay.dat
	run -64 pay --as yaml
	run -64 pay -f jsonl
	run -64 pay --dialect gnucobl
	assert_output --partial 'did you mean gnucobol?'
	run -64 pay --dialect hex-float --dialect ieee-float
	run -65 pay --ccsid 1200 /dev/null
	run -66 qconv --copybook absent.cpy
	run -66 pay absent.dat
	run -74 bash -c 'qconv --copybook pay.cpy --as record pay.jsonl >/dev/full'
}

@test "qput makes records of JSON, and every reader turns them back by their own code page" {
	qput --create PAY --copybook pay.cpy --ccsid 37 -d "$ONE"
	printf '\n%s\r\n\n' "$TWO" | qput PAY --copybook pay.cpy
	assert_equal "$(qbrowse -n 1 -f raw PAY | hex)" c3818651404000123df18889f0f7
	assert_equal "$(qbrowse --printf '{ccsid}[{format}]' PAY)" '37[]1208[]'
	qbrowse PAY --copybook pay.cpy | diff pay.jsonl -
	assert_equal "$(qbrowse PAY --copybook pay.cpy --as csv | cut -c 1-5 | head -n 1)" PAYEE
	qget PAY --copybook pay.cpy -- cat | diff pay.jsonl -
	qreplay PAY --copybook pay.cpy | diff pay.jsonl -
	assert_depth PAY 0
}

@test "a publication, and a message with its descriptor, may be a record" {
	qput --create PAY </dev/null
	qsub --durable AUDIT 'pay/#'
	qpub pay/out -p 7 --copybook pay.cpy pay.jsonl
	qsub --durable AUDIT 'pay/#' --copybook pay.cpy -f jsonl >whole
	jq -r .body whole | diff pay.jsonl -
	jq -c 'del(.topic)' whole | qput PAY -f jsonl --copybook pay.cpy --ccsid 500
	assert_equal "$(qbrowse --printf '{priority}/{ccsid}[{format}]' PAY)" '7/500[]7/500[]'
	qget PAY --copybook pay.cpy | diff pay.jsonl -
}

@test "qput puts nothing if a line or a record does not fit" {
	{ cat pay.jsonl && echo && echo '{"AMOUNT":1000}' && cat pay.jsonl; } >mixed
	run -65 qput --create PAY --copybook pay.cpy mixed
	assert_output --regexp "^qput: mixed: line 4: AMOUNT: '1000' is too great .*; nothing was put"
	pay --as record pay.jsonl >pay.dat
	run -65 qput PAY --copybook pay.cpy <<<'PAYEE 123'
	assert_output --partial 'a file of records needs -f fixed:16'
	run -65 qput PAY --copybook pay.cpy -f fixed:16 pay.dat - <<<'Bad   123456789'
	assert_output --partial 'standard input: record 1: AMOUNT at offset 6'
	assert_depth PAY 0
	qput PAY --copybook pay.cpy -f fixed:16 pay.dat
	qget PAY -f raw | cmp - pay.dat
}

@test "qget keeps a message that is no such record, and delivers the rest" {
	qput --create PAY --copybook pay.cpy -d "$ONE"
	qput PAY -d 'stray'
	qput PAY --copybook pay.cpy -d "$TWO"
	run -65 --separate-stderr qget PAY --copybook pay.cpy
	assert_output "$(cat pay.jsonl)"
	assert_regex "$stderr" 'message 2 .* is kept on the queue: PAYEE at offset 0: the record ends'
	assert_equal "$(qget PAY)" stray
}

@test "a reader takes a code page for records that were put without one, and nothing if it is misused" {
	pay --as record --ccsid 37 -f rdw pay.jsonl | qput --create PAY -f rdw
	run -64 qget PAY --ccsid 37
	run -64 qget PAY --as csv
	run -64 qget PAY --dialect gnucobol
	run -64 qget PAY --copybook pay.cpy --as csv -f jsonl
	run -65 qget PAY --copybook pay.jsonl
	qget PAY --copybook pay.cpy --ccsid 37 | diff pay.jsonl -
}
