# Records from other projects convert to the values that those projects expect, and back.
load ../helper

setup() {
	common_setup
	[[ -d ${SAMPLES:?name a folder}/samples/copybook ]] && SAMPLES+=/samples
	[[ -d $SAMPLES/copybook ]] || skip "$SAMPLES has no folder of copybooks"
	ln -s "$SAMPLES"/copybook/* .
}

# Cobrix spells - as _ in names, and trims control characters and leading blanks too.  Numbers are
# compared as text, since jq would round them.
as_cobrix() {
	sed -E -e ':again' -e 's/("[A-Z0-9_]*)-([A-Z0-9-]*":)/\1_\2/; t again' \
		-e 's/\\u00[01].//g; s/:" +/:"/g'
}

# assert_round_trip FILE OPTION... - its JSON makes records that give the same JSON.
assert_round_trip() {
	local file=$1
	shift
	qconv "$@" "$file" >first.jsonl
	qconv "$@" --as record first.jsonl >again
	qconv "$@" again | cmp - first.jsonl
}

@test "cobrix-test1: DEPENDING ON at its maximum size, and REDEFINES" {
	qconv --copybook cobrix-test1.cob --ccsid 37 cobrix-test1.bin >got
	as_cobrix <got | diff - <(grep '' cobrix-test1.expected.jsonl)
	assert_round_trip cobrix-test1.bin --copybook cobrix-test1.cob --ccsid 37
}

@test "cobrix-test3: binary amounts, and NULs after text" {
	qconv --copybook cobrix-test3.cob --ccsid 37 cobrix-test3.bin >got
	assert_equal "$(wc -l <got)" 1000
	head -n 60 got | as_cobrix | diff - <(grep '' cobrix-test3.expected.jsonl)
	assert_round_trip cobrix-test3.bin --copybook cobrix-test3.cob --ccsid 37
}

@test "cobrix-test6: every numeric form, digit for digit" {
	local options=(--copybook cobrix-test6.cob --ccsid 37 --dialect ieee-float)
	local floats='"FLOAT_01":[^,]*,"DOUBLE_01":[^,]*,'

	qconv "${options[@]}" cobrix-test6.bin | as_cobrix >got
	assert_equal "$(wc -l <got)" 100
	diff <(sed "s/$floats//" got | tr , '\n') \
		<(grep '' cobrix-test6.expected.jsonl | sed "s/$floats//" | tr , '\n')
	diff <(jq -c '[.FLOAT_01, .DOUBLE_01] | map(. + 0)' got) \
		<(jq -c '[.FLOAT_01, .DOUBLE_01] | map(. + 0)' cobrix-test6.expected.jsonl)
	assert_round_trip cobrix-test6.bin "${options[@]}"
}

@test "cobrix-test6: the layout" {
	qconv --layout cobrix-test6.cob | awk 'NR > 1 { gsub("-", "_"); print $2, $3 + 1, $4 }' >got
	awk '$1 ~ /^[0-9]+$/ { print $2, $4, $6 }' cobrix-test6.layout.txt | diff - got
}

@test "cobrix-test21: nested DEPENDING ON at its actual size, with no framing" {
	local options=(--copybook cobrix-test21.cob --dialect actual-size)

	qconv "${options[@]}" cobrix-test21.bin >got
	as_cobrix <got | diff - <(jq -c .RECORD cobrix-test21.expected.jsonl)
	qconv "${options[@]}" --as record got | cmp - cobrix-test21.bin
}

@test "aws-vb: RDWs and DEPENDING ON, as CSV" {
	local options=(--copybook aws-vb.cpy --ccsid 37 -f rdw)

	qconv "${options[@]}" --as csv aws-vb.bin | tail -n +2 >got
	tr -d '\r' <aws-vb.expected.txt | sed -E 's/\|0+([0-9])/|\1/g; s/\|/,/g' |
		grep '' | diff - got
	assert_round_trip aws-vb.bin "${options[@]}"
}

@test "carddemo-account: EBCDIC records and their twins in ASCII lines" {
	local ebcdic=(--copybook carddemo-account.cpy --ccsid 37)
	local ascii=(--copybook carddemo-account.cpy -f lines --dialect ebcdic-sign)

	qconv "${ebcdic[@]}" carddemo-account.bin >from-ebcdic
	qconv "${ascii[@]}" carddemo-account.ascii.txt >from-ascii
	assert_equal "$(grep -m 1 -o '"ACCT-CURR-BAL":[^,]*' from-ebcdic)" '"ACCT-CURR-BAL":194.00'
	assert_equal "$(diff from-ebcdic from-ascii | grep '^[0-9]')" 49c49
	qconv "${ebcdic[@]}" --as record from-ebcdic | cmp - carddemo-account.bin
	qconv "${ascii[@]}" --as record from-ascii | cmp - carddemo-account.ascii.txt
}
