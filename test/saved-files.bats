# Every reader gives the same result however its file was saved, or says what to do about it.
load helper

# Each reader has a sample, and a function that prints what it made of the file "in".
setup() {
	common_setup
	qadmin -c 'DEFINE QLOCAL(Q)' >/dev/null
	printf '%s\n' 'order 1' 'order 2' >lines
	printf '%s\n' '{"body":"order 1"}' '{"body":"order 2"}' >jsonl
	printf '%s\n' '* two orders' N 'S "order 1"' N 'S "order 2"' >unload
	printf '%s\n' '* a queue' 'DEFINE QLOCAL(A) REPLACE +' "  DESCR('Åse å')" >mqsc
	printf '%s\n' '* a rule' "DESTQ('A') +" '  ACTION(DISCARD)' >rules
	printf '%s\n' '//* a job' '//S EXEC PGM=echo,' "//  PARM='order 1'" >jcl
	printf '%s\n' '      * a record' '       01 R.' "          05 A PIC X(3) VALUE 'abc'." >copybook
	printf '%s\n' '-- a row' "SELECT 'order 1'" '  AS name;' >sql
	printf '%s\n' '{' '  "properties": {"a": {"type": "integer"}}' '}' >schema
}

read_lines() { qput Q in && qget Q; }
read_jsonl() { qput Q -f jsonl in && qget Q; }
read_unload() { qput Q -f unload in && qget Q; }
read_mqsc() { qadmin in >/dev/null && qadmin --json -c 'DISPLAY QL(A) DESCR' -c 'DELETE QL(A)'; }
read_rules() { dlqhandler --dry-run --rules in; }
read_jcl() { qjob in 2>log || { cat log && return 1; }; }
read_copybook() { qconv --layout --copybook in; }
read_sql() { qsql Q --db db --init '' --query @in && qget Q; }
read_schema() {
	local -x QDECK_QMGR=./catalog

	rm -rf catalog && qschema add --create t in && qschema show --fields t
}

DATA='lines jsonl unload'
SCRIPTS='mqsc rules jcl copybook sql'

saved_as() {
	case $1 in
	utf16) printf '\377\376' && sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16LE ;;
	utf16-big) printf '\376\377' && iconv -f UTF-8 -t UTF-16BE ;;
	utf16-unmarked) iconv -f UTF-8 -t UTF-16LE ;;
	dos) sed 's/$/\r/' && printf '\32' ;;
	dos-unended) head -c -1 && printf '\32\32\32' ;;
	dos-edited) cat && printf '\32\r\n' ;;
	twice-transferred) sed 's/$/\r\r/' ;;
	cr) tr '\n' '\r' ;;
	nel) sed -z 's/\n/\xc2\x85/g' ;;
	nel-byte) tr '\n' '\205' ;;
	padded) while IFS= read -r line; do printf '%-80s\n' "$line"; done ;;
	numbered) sed -E "s/\$/$(printf '%72s' '')/; s/^(.{72}).*/\100000100/" ;;
	cards) sed -E "s/\$/$(printf '%80s' '')/" | cut -b 1-80 | tr -d '\n' ;;
	ebcdic) iconv -f UTF-8 -t IBM1047 ;;
	esac
}

# is_read 'READER...' WAY...
is_read() {
	for reader in $1; do
		cp "$reader" in
		expected=$("read_$reader")
		assert [ -n "$expected" ]
		for way in "${@:2}"; do
			saved_as "$way" <"$reader" >in
			assert_equal "$reader $way: $("read_$reader" 2>&1)" "$reader $way: $expected"
		done
	done
}

# is_refused 'READER...' WAY ADVICE
is_refused() {
	for reader in $1; do
		saved_as "$2" <"$reader" >in
		run ! "read_$reader"
		assert_output --regexp "^[a-z]+: in: .*$3"
		assert_depth Q 0
	done
}

@test "UTF-16 with a mark, and a Ctrl-Z at the end, make no difference to any reader" {
	is_read schema utf16 dos nel padded
	is_read "$DATA $SCRIPTS" utf16 utf16-big dos dos-unended
	is_read 'jsonl unload' dos-edited padded
}

@test "nor do line ends, padding or sequence numbers to what people write" {
	is_read "$SCRIPTS" dos-edited twice-transferred cr nel nel-byte padded numbered
}

@test "what would be misread is refused, with its cure" {
	is_refused "$SCRIPTS" utf16-unmarked 'UTF-16 with no byte order mark; save it as UTF-8'
	is_refused "$SCRIPTS jsonl unload" ebcdic 'in EBCDIC; convert it, as with: iconv'
	is_refused "$SCRIPTS jsonl unload" cards 'no line ends; add them with: fold'
	is_refused "$DATA" utf16-unmarked 'give --ccsid 1202'
	is_refused "$DATA" cr 'not CR; convert them with tr'
	is_refused "$DATA" nel 'not NEL'
	is_refused "$DATA" nel-byte 'not NEL'
}

@test "JSON that is one array, or is indented, is told how to become lines" {
	jq -s . jsonl >in
	run -65 read_jsonl
	assert_output --partial "as jq -c '.[]' writes them"
	jq . jsonl >in
	run -65 read_jsonl
	assert_output --partial "as jq -c '.' writes them"
}

@test "the cures work" {
	saved_as utf16-unmarked <lines | qput Q --ccsid 1202
	assert_equal "$(qget Q)" "$(cat lines)"
	saved_as cr <lines | qput Q -f raw
	assert_equal "$(qget Q)" $'order 1\rorder 2\r'
	saved_as cards <sql | saved_as ebcdic | iconv -f IBM1047 -t UTF-8 | fold -bw 80 >in
	assert_equal "$(read_sql)" '{"name":"order 1"}'
}

@test "bytes that only look like a line end, a mark or a sequence number are kept" {
	printf 'a\32b\n\32\nc\rd\n' | qput Q
	assert_equal "$(qget Q)" $'a\32b\n\32\nc\rd'
	printf 'e\32' | qput Q --exact
	assert_equal "$(qget Q)" $'e\32'
	printf '* Windows writes an ellipsis so\205 DELETE QL(Q)\n' | qadmin >/dev/null
	printf '%-72s12345678\nAS n\n' SELECT >in
	assert_equal "$(read_sql)" '{"n":12345678}'
}

@test "typographic quotes and no-break spaces are understood, or named" {
	for reader in jcl copybook sql; do
		sed -E "s/'(.*)'/"$'\xe2\x80\x98\\1\xe2\x80\x99/' "$reader" >in
		run ! "read_$reader"
		assert_output --partial 'typographic quote'
	done
	for reader in jsonl schema; do
		sed $'s/"/\xe2\x80\x9c/' "$reader" >in
		run ! "read_$reader"
		assert_output --partial 'typographic quote'
	done
	sed $'s/SELECT /SELECT\xc2\xa0/' sql >in
	run ! read_sql
	assert_output --partial 'no-break space'
}

@test "a file that is no text, or never ends, is refused at once" {
	for reader in $SCRIPTS; do
		ln -sf /dev/zero in
		run ! "read_$reader"
		assert_output --partial 'in: it has a NUL byte, so it is not text'
	done
	run -65 dlqhandler < <(yes '* more')
	assert_output --regexp 'standard input: it is longer than the limit of [0-9]+ MiB'
}

@test "a character that a two-byte code page lacks is refused, never replaced" {
	qput Q -d 'café'
	for ccsid in 930 939 943 5035; do
		run -65 qbrowse Q --to-ccsid $ccsid
	done
	qget Q >/dev/null
	qput Q -d '日本'
	assert_equal "$(qget Q -f raw --to-ccsid 5035 | iconv -f IBM939 -t UTF-8)" '日本'
}
