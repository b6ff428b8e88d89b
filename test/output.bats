# The output formats, as qget and qbrowse write them.
load helper

# on_terminal COMMAND - what a shell command shows on a terminal.
on_terminal() {
	script -qec "$1" /dev/null </dev/null | tr -d '\r'
}

@test "every record format comes out as it went in" {
	printf 'one\n\n\377 three\n' >lines
	printf 'one\ntwo\0\0three\0' >nul
	printf 'a\nb\0\1\2xyz' >fixed:3
	printf '\0\6\0\0\n\0\0\4\0\0' >rdw
	printf '\0\n\377 no end' >raw
	for format in lines nul fixed:3 rdw raw; do
		qput --create -f $format DATA $format
		qbrowse -f $format DATA | cmp - $format
		qget -f $format DATA | cmp - $format
	done
}

@test "a body with an LF stays and is named once, and the rest are delivered" {
	qput --create DATA -d one
	qput DATA --msg-id split -d $'two\nlines'
	seq 5000 | qput DATA
	qput DATA -d $'\n' -d last
	for tool in qbrowse qget; do
		run -65 bash -c "$tool DATA >got"
		assert_equal "${#lines[@]}" 2
		assert_line --index 0 --regexp 'message 2 \(id split\) .* holds an LF'
		cmp got <(echo one; seq 5000; echo last)
	done
	assert_equal "$(qget -n 1 DATA)" $'two\nlines'
	assert_equal "$(qbrowse --printf '{length} {backout_count}' DATA)" '1 0'
}

@test "what is kept does not count towards -n, nor get past --where, nor flood the errors" {
	printf 'a\nb\0%.0s' {1..30} | qput --create -f nul DATA
	qput DATA -d one -d two -d three -d four
	run -65 --separate-stderr qget -n 2 --where "body <> 'two'" DATA
	assert_output $'one\nthree'
	# shellcheck disable=SC2154
	assert_equal "${#stderr_lines[@]} ${stderr_lines[20]}" \
		'21 qget: 30 messages in all are kept on the queue'
	assert_depth DATA 32
}

@test "nul, fixed and rdw keep a body that they cannot carry whole" {
	printf 'a\0b' | qput --create -f raw DATA
	run -65 qget -f nul DATA
	run -65 qget -f fixed:2 DATA
	run -65 qget -f fixed:4 DATA -- cat
	assert_output --partial 'its body has 3 bytes, not 4'
	head -c 65531 /dev/zero | qput -f raw DATA
	head -c 65532 /dev/zero | qput -f raw DATA
	run -65 bash -c 'qget -f rdw DATA >got'
	assert_equal "$(wc -c <got) $(qbrowse --printf '{length}' DATA)" '65542 65532'
}

@test "jsonl writes every field and every type of property as it was loaded" {
	qput --create -f jsonl DATA "$TESTDATA/every-field.jsonl"
	qbrowse -f jsonl DATA | without_read_only | diff - "$TESTDATA/every-field.jsonl"
}

@test "jsonl carries any bytes, and generated ids and context, to another queue manager" {
	printf '%b' "$(printf '\\x%02x' {0..255})" >bytes
	head -c 128 bytes >ascii
	qput --create -f raw DATA bytes ascii /dev/null -P 'note=a "b"'
	qbrowse -f jsonl DATA | without_read_only >before
	qget -f jsonl DATA -- qput -m OTHER --create -f jsonl DATA
	qbrowse -m OTHER -f jsonl DATA | without_read_only | diff - before
	qget -m OTHER -f raw DATA | cmp - <(cat bytes ascii)
}

@test "a template has fields, properties, escapes and encodings" {
	qput --create DATA -p 4 --correl-id c-1 -P city=Oslo -d $'a"\n'
	run -0 qbrowse DATA --printf \
		'{"p":{priority}}\t\{{correl_id}\} {properties.city}{properties.none}{reason} \\{length}'
	assert_output $'{"p":4}\t{c-1} Oslo \\3'
	run -0 qbrowse --printf '{body:json} {body:line} {body:hex} {body:base64}' DATA
	assert_output '"a\"\n" a"\n 61220a YSIK'
	qget --printf '{body}\0' DATA | cmp - <(printf 'a"\n\0')
}

@test "a template with a mistake, or with no field, takes nothing" {
	qput --create DATA -d one
	run -64 qget --printf '{bdoy}' DATA
	assert_output --partial 'did you mean body?'
	for template in '{body' '{body:rot13}' '{body}\q' "{body}\\" '%s\n' '' '{properties.}'; do
		run -64 qget --printf "$template" DATA
	done
	assert_depth DATA 1
}

@test "--to-ccsid converts each body from its own code page, and keeps one that it cannot" {
	printf '\301\302' | qput --create -f raw --ccsid 37 DATA
	printf 'caf\351' | qput -f raw --ccsid 819 DATA
	qput DATA -d '€'
	assert_equal "$(qbrowse --to-ccsid 1208 --printf '{ccsid} {body},' DATA)" '1208 AB,1208 café,1208 €,'
	run -65 bash -c 'qget --to-ccsid 819 DATA >got'
	cmp got <(printf 'AB\ncaf\351\n')
	assert_equal "$(qget DATA)" '€'
}

@test "a dump shows the fields, and the body in hex" {
	qput --create DATA -P $'odd=\e[2J' -d $'0123456789abcdef\tz'
	run -0 qbrowse -f dump DATA
	assert_line --regexp '^priority +0$'
	assert_line --regexp '^properties.odd +\\x1b\[2J$'
	assert_line '00000000  30 31 32 33 34 35 36 37  38 39 61 62 63 64 65 66  |0123456789abcdef|'
	assert_line --regexp '^00000010  09 7a {45}\|\.z\|$'
}

@test "control bytes are escaped for a terminal, and only for one" {
	qput --create DATA -d $'\e[2Jcafé\377'
	assert_equal "$(on_terminal 'qbrowse --printf {body} DATA')" '\x1b[2Jcafé\xff'
	assert_equal "$(qbrowse DATA)" $'\e[2Jcafé\377'
	assert_equal "$(on_terminal 'qget DATA')" '\x1b[2Jcafé\xff'
	assert_depth DATA 0
}

@test "on a terminal, long work that has no count shows that it is going on" {
	mkfifo backup
	qput --create -m OLD ORDERS -d one
	background script -qefc 'qctl restore - NEW <backup' screen </dev/null >/dev/null
	exec {feed}>backup
	wait_until grep -qs 'qctl: restoring, [0-9]*s so far' screen
	qctl backup -m OLD - >&"$feed"
	exec {feed}>&-
	assert_exit 0 $!
	assert_equal "$(qget -m NEW ORDERS)" one
}
