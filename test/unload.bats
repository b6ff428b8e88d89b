# The unload format, and code pages from end to end.
load helper

FIELDS='{msg_id} {correl_id} {group_id} {msg_seq_number} {msg_flags} {priority} {persistent} {user}'
FIELDS+=' {reply_to} {report} {format} {ccsid} {encoding} {topic} {remote_queue} {reason} {dest}'
FIELDS+=' {dead_letter.put_appl_name} {body:hex}\n'

load_entries() {
	qput --create -f unload IN "$@"
}

# hex TEXT WIDTH CHARSET - a field that is padded with blanks.
hex() {
	printf "%-$2s" "$1" | iconv -t "$3" | od -An -v -tx1 | tr -d ' \n'
}

@test "what is written has dmpmqmsg's heading, 28 fields and lines of 25 bytes" {
	qput --create IN -d 'abcdefghijklmnopqrstuvwxyz' -d '' --msg-id A -p 4
	qget -f unload IN >file
	assert_regex "$(head -1 file)" '^\* DMPMQMSG Version:.* Created:'
	assert_equal "$(grep -m28 ^A file | cut -c3-5 | paste -sd' ')" \
		'VER RPT MST EXP FDB ENC CCS FMT PRI PER MSI COI BOC RTQ RTM USR ACC AIX PAT PAN PTD PTT AOX GRP MSQ OFF MSF ORL'
	for line in 'A VER 2' 'A EXP -1' 'A FMT MQSTR   ' 'A PRI 4' "A MSI 41$(printf '%046d' 0)" \
		'A AOX 20202020' 'X 6162636465666768696A6B6C6D6E6F70717273747576777879' 'X 7A' 'X '; do
		assert grep -qx "$line" file
	done
}

@test "every form of data is read, however the file was saved" {
	printf '%s\n' '* QLOAD' '' 'A FMT MQSTR' 'A RTQ' 'X 6f6B20  <ok >' '' '* Index 1' 'S "~"1~"~~\"' \
		'S ' 'T  two' 'N' 'X ' 'A PRI 0' 'A AID me' 'A PTD 20310309' 'A PTT 14300025' 'S bare' >clean
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' clean; } | gzip >saved
	for file in clean saved; do
		load_entries $file
		assert_equal "$(qbrowse IN -n 3 --printf '{appl_identity}')" me
		assert_equal "$(qbrowse IN --printf '{put_time}\n' | tail -1)" 2031-03-09T14:30:00.250Z
		assert_equal "$(qget IN --printf '{format}:{body:json} ')" \
			'MQSTR:"ok \"1\"~\\ two\n" :"" :"bare" '
	done
}

@test "a bad entry is named by its line, and nothing is put" {
	while IFS='|' read -r lines cause; do
		printf '* QLOAD\nN\nX 41\n%b\n' "$lines" >file
		run -65 load_entries file
		assert_output --partial "file: line $cause"
	done <<-'END'
		N\nX 414|5: it has an odd number
		N\nX 41ZZ|5: 'Z' is not
		A ZZZ 1\nX |4: there is no descriptor field 'ZZZ'
		A PRI high\nX |4: PRI is not
		A FMT FAR.TOO.LONG\nX |4: FMT has 12 bytes
		N\nS "open|5: the string has no end quote
		N\nS "~x"|5: a ~ is
		A EXP 0\nX |4: its expiry
		A PTD 20311350\nX |4: its put date
		A PRI 1|4: the message has no X
		* old\rN\rX 41|4: lines must end
		hello|4: a line of an unload file
	END
	assert_depth IN 0
}

@test "a message comes back whole through all of MQ's headers" {
	qput --create -f jsonl IN <<-'END'
		{"body_base64":"AP8K","ccsid":37,"encoding":785,"format":"PAY","topic":"a/<b>","group_id":"g","msg_flags":24,"remote_queue":"FAR","remote_qmgr":"QM2","reply_to":"R","report":64,"priority":3,"dead_letter":{"reason":2053,"dest":"Q","put_appl_name":"mover"},"properties":{"s":"x<&>'","n":-7,"f":1.5,"t":true,"z":null,"b":{"type":"bytes","value":"0x00ff"},"i":{"type":"int8","value":3}}}
	END
	qbrowse -f unload IN >file
	assert grep -qx 'A FMT MQDEAD  ' file
	assert grep -q '^X 444C482001000000050800005120' file
	qput --create -f unload COPY file
	assert_equal "$(qbrowse COPY --printf "$FIELDS")" "$(qbrowse IN --printf "$FIELDS")"
	assert_equal "$(qget COPY -f jsonl | grep -o '"properties.*')" \
		"$(qget IN -f jsonl | grep -o '"properties.*')"
}

@test "a mainframe's dead letter is read in EBCDIC and big-endian" {
	printf '%s\n' 'A ENC 785' 'A CCS 500' 'A FMT MQDEAD' \
		"X $(hex DLH 4 IBM500)0000000100000805$(hex PAY.IN 48 IBM500)$(hex CSQ1 48 IBM500)" \
		"X 00000311000001F4$(hex MQSTR 8 IBM500)00000002$(hex CHIN 28 IBM500)" \
		"X $(hex 2031030914300025 16 IBM500)$(hex 'Paid!' 5 IBM500)" | load_entries
	assert_equal "$(qget IN --to-ccsid 1208 --printf '{reason} {dest} {dest_qmgr} {time} {body}')" \
		'2053 PAY.IN CSQ1 2031-03-09T14:30:00.250Z Paid!'
}

@test "a header that holds more than properties stays in the body" {
	printf '%s\n' 'A FMT MQHRF2' 'S "RFH "' 'X 020000003400000022020000B8040000' 'S "MQSTR   "' \
		'X 00000000B80400000C000000' 'S "<psc></psc> body"' | load_entries
	run -65 qget IN --to-ccsid 37
	assert_equal "$(qget IN --printf '{format} {length}')" 'MQHRF2 56'
}

@test "qreplay, qpub, qwork and a command all take unload files" {
	seq 3 | qput --create IN --expiry 1h
	qbrowse -f unload IN >file
	assert_equal "$(qreplay --file file --from-seq 2 | paste -sd' ')" '2 3'
	qsub --durable all t
	qpub t -f unload file
	assert_equal "$(qsub --durable all t --commit-every 1 -f unload -- grep -c DMPMQMSG)" $'1\n1\n1'
	qput --create OUT </dev/null
	qwork IN -f unload --batch 2 --to OUT -- cat
	assert_equal "$(qget OUT --where 'expires IS NOT NULL' | paste -sd' ')" '1 2 3'
}

@test "lines go out as text in the code page asked for, and load back" {
	printf 'Grüße\n[12]\n' >text
	for page in 37:IBM037 1047:IBM1047 819:ISO-8859-1 1200:UTF-16BE 1202:UTF-16LE; do
		qput --create IN text
		qget IN --to-ccsid "${page%:*}" >converted
		assert_equal "$(iconv -f "${page#*:}" -t UTF-8 converted)" "$(cat text)"
		qput IN --ccsid "${page%:*}" converted
		qget IN -f unload | qput --create -f unload COPY
		assert_equal "$(qget COPY --to-ccsid 1208)" "$(cat text)"
	done
}
