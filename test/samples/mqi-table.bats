# The MQI's headers agree with outside descriptions of IBM's: mqi-constants.tsv and mqi.md.
load ../helper

# find_sample NAME - set $sample to the path of a file, or skip the test.
find_sample() {
	sample=$(find -L "${SAMPLES:?name a folder}" -type f -name "$1" | head -n 1)
	[[ $sample ]] || skip "there is no $1"
}

# Runs the statements on the standard input, which print what differs, and then their count.
run_checks() {
	{
		printf '#include <%s.h>\n' cmqc cmqcfc stdio string
		echo '#define CHECK(fact) (count++, (fact) || puts(#fact))'
		echo '#define SAME(a, b) (sizeof(a) == sizeof(b) && memcmp(a, b, sizeof(a)) == 0)'
		echo 'int main(void) { int count = 0;'
		cat
		echo 'printf("%d", count); }'
	} >checks.c
	cc -w -I"$BUILD/include/mqi" -o checks checks.c
	run -0 ./checks
}

# Prints "STRUCTURE|offset|field|type|default" for each field, and "STRUCTURE|size" for each size.
layouts_in() {
	awk -F ' *[|] *' -v OFS='|' '
		/^#/ { name = match($0, /^### MQ[A-Z0-9]+:/) ? substr($0, 5, RLENGTH - 5) : "" }
		name && /^sizeof / { print name, substr($0, 8) + 0 }
		name && $2 ~ /^[0-9]+$/ && $3 !~ /padding/ { print name, $2, $3, $4, $5 }
		$2 ~ /^MQ[A-Z0-9]+$/ && $4 ~ /^0 / {
			print $2, $3
			for (i = split($4, fields, "; "); i > 0; i--) {
				split(fields[i], word, " ")
				sub(/.* = /, "", fields[i])
				print $2, word[1], word[2], word[3], fields[i]
			}
		}' "$1" | tr -d '`'
}

@test "every constant is there, with its value" {
	find_sample mqi-constants.tsv
	awk -F '\t' '{ print "CHECK(" ($2 ~ /^"/ ? "SAME(" $1 ", " $2 ")" : $1 " == " $2) ");" }' \
		"$sample" >statements
	run_checks <statements
	assert_output "$(wc -l <"$sample")"
}

@test "every structure has its size, and every field its offset, type and initial value" {
	find_sample mqi.md
	layouts_in "$sample" | awk -F '|' '
		NF == 2 {
			print "CHECK(sizeof(" $1 ") == " $2 "); " $1 " a" $1 " = { " $1 "_DEFAULT };"
			next
		}
		{
			field = "a" $1 "." $3
			print "CHECK(offsetof(" $1 ", " $3 ") == " $2 ");"
			print "CHECK(__builtin_types_compatible_p(__typeof__(" field "), " $4 "));"
			if ($5 ~ /blank/)
				print "CHECK(!memcmp(&" field ", MQAN_NONE, sizeof(" field ")));"
			else if ($5 ~ /^(zeros|NULL|"")$/)
				print "CHECK(!memcmp(&" field ", (char[256]){ 0 }, sizeof(" field ")));"
			else if ($5 ~ /^"/)
				print "CHECK(!strncmp(" field ", " $5 ", sizeof(" field ")));"
			else if ($5 ~ /^as /)
				print "CHECK(!memcmp(&" field ", &(" $4 "){ " $4 "_DEFAULT }, sizeof(" $4 ")));"
			else
				print "CHECK(" field ($4 ~ /]$/ ? "[0]" : "") " == " $5 + 0 ");"
		}' >statements
	assert grep -qF 'offsetof(MQMD, CorrelId) == 72' statements
	assert grep -qF 'aMQPD.CopyOptions == 22' statements
	run_checks <statements
	assert_output "$(grep -c CHECK statements)"
}
