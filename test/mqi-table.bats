# The headers and copybooks that are made from the MQI's table.
# passes: plain
load helper

TABLE=$ROOT/lib/mqi/table
GENERATE=$ROOT/lib/mqi/generate
STRICT=(-Wall -Wextra -pedantic -Wshadow -Wconversion -Wwrite-strings -Werror)

# Prints the name and the copybook of each structure.
structures() {
	awk '$1 == "structure" { name = $2 } $1 == "copybook" { print name, $2 }' "$TABLE"/*.txt
}

# fill_in FILE TABLE_FILE... - make a file here from its template.
fill_in() {
	awk -f "$GENERATE/read.awk" -f "$GENERATE/c.awk" -v template="$GENERATE/$1.in" "${@:2}" >"$1"
}

# run_c - compile and run the standard input as the body of main.
run_c() {
	{
		printf '#include <%s.h>\n' cmqc cmqcfc cmqxc cmqstrc stdio
		echo "int main(void) { $(cat) }"
	} | cc -w -I"$BUILD/include/mqi" -xc -o program - && ./program
}

# run_cobol FOLDER OPTION... - compile and run the standard input, from its working storage on.
run_cobol() {
	printf '%s\n' 'PROGRAM-ID. SHOW.' 'DATA DIVISION.' 'WORKING-STORAGE SECTION.' "$(cat)" >show.cbl
	cobc -x -free -frelax-syntax-checks -w -I "$BUILD/mqi/$1" "${@:2}" show.cbl && ./show
}

@test "the headers suit C89, C11 and C++, in any order, twice, and in two files of a program" {
	{
		printf '#include <%s.h>\n' cmqstrc cmqxc cmqcfc cmqc cmqc cmqcfc cmqxc cmqstrc
		structures | awk '{ print $1, "a" $1, "= {", $1 "_DEFAULT };" }'
		echo 'MQCHARV all = { MQPROP_INQUIRE_ALL }, of_user = { MQPROP_INQUIRE_ALL_USR };'
		echo 'MQCD client = { MQCD_CLIENT_CONN_DEFAULT };'
		echo 'struct tagMQMD *tagged = (PMQMD)0;'
		echo 'MQCHAR8 format = { MQFMT_STRING_ARRAY };'
		echo 'int main(void) { return *MQRC_STR(MQRC_Q_FULL) != 77; }'
	} >uses.c
	echo '#include <cmqstrc.h>' >other.c
	for compiler in 'cc -std=c89' 'cc -std=c11' 'c++ -xc++ -std=c++98' 'c++ -xc++ -std=c++17'; do
		$compiler "${STRICT[@]}" -I"$BUILD/include/mqi" -o uses uses.c other.c
		./uses
	done
}

@test "a program that packs its structures does not compile" {
	printf '#pragma pack(1)\n#include <cmqc.h>\n' >packed.c
	run ! cc -fsyntax-only -I"$BUILD/include/mqi" packed.c
	assert_output --partial MQOD_must_not_be_packed
}

@test "cmqstrc.h gives the usual name of a number, and an empty one for no name" {
	run -0 run_c <<-'END'
		printf("%s %s %s\n", MQRC_STR(2053), MQRC_STR(2120), MQRC_STR(0));
		printf("%s %s %s\n", MQCC_STR(1), MQMT_STR(1), MQTT_STR(1));
		printf("%s %s %s\n", MQIA_STR(1), MQCA_STR(2001), MQOO_STR(16));
		printf("[%s%s%s]\n", MQRC_STR(900), MQRC_STR(-7), MQFB_STR(65536));
	END
	assert_output - <<-'END'
		MQRC_Q_FULL MQRC_CONVERTED_MSG_TOO_BIG MQRC_NONE
		MQCC_WARNING MQMT_REQUEST MQTT_FIRST
		MQIA_APPL_TYPE MQCA_APPL_ID MQOO_OUTPUT
		[]
	END
}

@test "a wrong offset, or a field of the wrong width, stops the build" {
	fill_in layout.c "$TABLE"/*.txt
	cc -fsyntax-only -I"$BUILD/include/mqi" layout.c
	for mistake in 's/^\t72\(\tCorrelId\)/\t76\1/' 's/\(\tMsgId\t*\)MQBYTE24/\1MQBYTE32/'; do
		sed "$mistake" "$TABLE"/*.txt >table
		fill_in cmqc.h table
		fill_in layout.c table
		run ! cc -fsyntax-only -I. -I"$BUILD/include/mqi" layout.c
		assert_output --partial 'the offset of MQMD.CorrelId'
	done
}

@test "a mistake in the table is refused, with its line" {
	while IFS='|' read -r text complaint; do
		printf 'header cmqc\n%b\n' "$text" >table
		run -1 fill_in cmqc.h table
		assert_output --regexp "^table:[2-4]: $complaint"
	done <<-'END'
		set MQCC Ends\n\tOK 0\n\tOK 1|MQCC_OK is defined twice
		set MQCC Ends\n\tOK naught|MQCC_OK has a value of no known kind
		structure MQXX 4 A thing\n\tVersion MQLONG|expected an offset
		structure MQXX 4 A thing\n\tlike MQYY|MQYY is not defined
		verb MQDO Do\n\tMQHCONN|expected a type and a name
		MQCC_OK 0|expected header
	END
}

@test "in native order each copybook starts with the bytes of its C structure, but for blanks" {
	structures | awk '{
		# The data after a parameter of an event is left to the program.
		bytes = $1 ~ /^MQCF(IL|IL64|ST|SL|BS)$/ ? $1 "_STRUC_LENGTH_FIXED" : "sizeof(" $1 ")"
		print "static", $1, "a" $1, "= {", $1 "_DEFAULT };"
		print "printf(\"" $1 "%04d%04d\", " bytes ", " bytes ");"
		print "fwrite(&a" $1 ", " bytes ", 1, stdout);"
	}' | run_c | tr '\0' ' ' >from-c
	structures | awk '
		{
			values = values "01 V-" $1 ". COPY " $2 "V.\n"
			twins = twins "01 L-" $1 ". COPY " $2 "L.\n"
			show = show "MOVE LENGTH OF V-" $1 " TO V MOVE LENGTH OF L-" $1 " TO L\n"
			show = show "DISPLAY \"" $1 "\" V L V-" $1 " NO ADVANCING\n"
		}
		END {
			print "01 V PIC 9(4). 01 L PIC 9(4).\n" values "LINKAGE SECTION.\n" twins
			print "PROCEDURE DIVISION.\n" show "."
		}' | run_cobol cobol-native -fbinary-byteorder=native | tr '\0' ' ' >from-cobol
	assert grep -qa 'MQMD03640364MD' from-c
	cmp from-c from-cobol
}

@test "every constant has the same value in COBOL as in C" {
	sed -En '/_ARRAY /d
		s/^#define (MQ\w+) +".*/fwrite(\1, sizeof(\1) - 1, 1, stdout);/p
		s/^#define (MQ\w+) +\x27.*/putchar(\1);/p
		s/^#define (MQ\w+) +[(0-9].*/fwrite(\&(MQLONG){ \1 }, 4, 1, stdout);/p' \
		"$BUILD"/include/mqi/cmq{c,cfc,xc}.h | run_c >from-c
	assert grep -qa MQSTR from-c
	run_cobol cobol-native -fbinary-byteorder=native >from-cobol <<-'END'
		01 EVERYTHING. COPY CMQV. COPY CMQCFV. COPY CMQXV.
		PROCEDURE DIVISION. DISPLAY EVERYTHING NO ADVANCING.
	END
	cmp from-c from-cobol
}

@test "the copybooks of the two byte orders differ only in MQENC-NATIVE" {
	run -1 diff -r "$BUILD"/mqi/{cobol,cobol-native}
	run -1 grep -vE '^< .* 273\.$|^> .* 546\.$|^diff |^---$|^[0-9]' <<<"$output"
	grep -A 1 MQENC-NATIVE "$BUILD/mqi/cobol/CMQV.cpy" | grep 273
}

@test "the copybooks keep to fixed format and 30 characters, and a twin has no values" {
	run -1 grep -rE '.{73}|^ {0,5}[^ ]|[A-Z0-9-]{31}' "$BUILD/mqi/cobol"
	run -1 grep -w 'VALUE [^ ]*\.' "$BUILD"/mqi/cobol/*L.cpy
}
