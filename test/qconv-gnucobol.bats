# A real GnuCOBOL program and qconv write the same bytes, and each reads what the other wrote.
# passes: plain, for speed
load helper

# Clauses, the value that the program moves in, and the JSON if that is spelled otherwise.
FIELDS=$(
	cat <<-'END'
		X(8)|" a, b"
		X(6) JUSTIFIED RIGHT|"ab"
		A(3)|"xyz"
		9(5)|42
		S9(3)V9|-12.3
		S9(3)V99|12.3|12.30
		S9(4) SIGN LEADING|-1234
		S9(4) SIGN LEADING SEPARATE|-7
		S9(2)V9 SIGN TRAILING SEPARATE|1.5
		S9(31)|-1234567890123456789012345678901
		SV9(31)|0.1234567890123456789012345678901
		9(3)PP|12300
		SVPP9(3)|-0.00123
		9(4) BLANK WHEN ZERO|0
		S9(5)V99 COMP-3|-12345.67
		9(4) COMP-3|1234
		S9(29)V99 PACKED-DECIMAL|99999999999999999999999999999.99
		S9(38) COMP-3|-12345678901234567890123456789012345678
		9(5) COMP-6|12345
		9(2) COMP|99
		S9 COMP|-9
		S9(4) COMP|-9999
		9(7)V99 BINARY|1234567.89
		S9(18) COMP-4|-999999999999999999
		S9(2) COMP-5|-99
		S9(4) COMP-5|32767
		9(9) COMP-5|4294967295
		S9(16)V99 COMP-5|-1234567890123456.78
		9(7) COMP-X|9999999
		XX COMP-X|65535
		ZZ,ZZ9.99|1234.5|1234.50
		ZZ,ZZ9.99|0.07
		ZZZ.ZZ|0|0.00
		ZZZ.ZZ|0.05
		***,**9.99|12.5|12.50
		**.**|0|0.00
		$$,$$9.99CR|-123.45
		$$,$$9.99CR|1234.56
		$ZZ9.99DB|-1.25
		+++,++9|-123
		+++,++9|12345
		----9.9|-0.5
		---.--|0.25
		+999|7
		999-|-7
		99/99/9999|1022031
		999B990|12345
		ZZZPP|1200
	END
)

# compile NAME [OPTION...] - a program around row.cpy.  The standard input is its procedure, and the
# words of SELECTED and DESCRIBED are added to its file's SELECT and FD.
compile() {
	cat >"$1.cob" <<-END
		IDENTIFICATION DIVISION. PROGRAM-ID. $1.
		ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL.
		SELECT ROWS ASSIGN TO "rows" ${SELECTED:-}.
		DATA DIVISION. FILE SECTION.
		FD ROWS ${DESCRIBED:-}.
		COPY "row.cpy".
		PROCEDURE DIVISION.
		$(cat)
		CLOSE ROWS. STOP RUN.
	END
	cobc -x -free -w "${@:2}" "$1.cob"
}

# each_field FORMAT - print it for each of FIELDS, with {name}, {clauses}, {value} and {json}.
each_field() {
	local clauses value json line count=0

	while IFS='|' read -r clauses value json; do
		line=${1//\{name\}/F$((++count))}
		line=${line//\{clauses\}/$clauses}
		line=${line//\{value\}/$value}
		echo "${line//\{json\}/${json:-$value}}"
	done <<<"$FIELDS"
}

describe_every_field() {
	{ echo '01 ROW.' && each_field '05 {name} PIC {clauses}.'; } >row.cpy
	echo "{$(each_field '"{name}":{json}' | paste -s -d ,)}" >expected
}

# assert_agreement OPTION... - the file rows is the file expected, both ways.
assert_agreement() {
	qconv --copybook row.cpy "$@" rows >got
	diff <(tr , '\n' <expected) <(tr , '\n' <got)
	qconv --copybook row.cpy "$@" --as record expected >made
	cmp made rows
}

write_every_field() {
	describe_every_field
	{ echo 'OPEN OUTPUT ROWS.' && each_field 'MOVE {value} TO {name}.' && echo 'WRITE ROW.'; } |
		compile writer "$@"
	./writer
}

@test "every kind of field is read as GnuCOBOL wrote it, and written alike" {
	write_every_field
	assert_agreement --dialect gnucobol
}

@test "the dialects follow the compiler's options" {
	FIELDS=$(grep -v 'COMP-5' <<<"$FIELDS") # whose size these options leave alone
	write_every_field -fbinary-size=2-4-8 -fsign=EBCDIC
	assert_agreement --dialect ebcdic-sign
	write_every_field -fbinary-size=1--8 -fbinary-byteorder=native
	assert_agreement --dialect "tight-binary,$(lscpu | grep -oE '(Big|Little) Endian' | tr ' ' -)"
}

@test "GnuCOBOL finds in a record that qconv made the values that were given" {
	FIELDS=$(grep -E '^S?(9\(|V)' <<<"$FIELDS" | grep -v BLANK) # what COBOL compares as numbers
	describe_every_field
	qconv --copybook row.cpy --dialect gnucobol --as record expected >rows
	{
		echo 'OPEN INPUT ROWS. READ ROWS.'
		each_field 'IF {name} = {value} DISPLAY "{name}" END-IF.'
	} | compile reader
	run -0 ./reader
	assert_output "$(each_field '{name}')"
	assert [ "${#lines[@]}" -gt 20 ]
}

@test "slack bytes, floats, tables and views lie where GnuCOBOL puts them" {
	cat >row.cpy <<-'END'
		01 ROW.
		   05 KIND PIC X.
		   05 SMALL PIC S9(4) COMP SYNC.
		   05 INNER.
		      10 LARGE PIC S9(18) COMP SYNC.
		      10 MARK PIC X.
		   05 SINGLE COMP-1 SYNC.
		   05 DUAL COMP-2.
		   05 TINY BINARY-CHAR UNSIGNED.
		   05 FILLER PIC X(3).
		   05 SLOT OCCURS 2.
		      10 AMOUNT PIC S9(9) COMP-5 SYNC.
		      10 TAG PIC X(3).
		   05 STAMP PIC 9(4).
		   05 FILLER REDEFINES STAMP.
		      10 HALF PIC 99 OCCURS 2.
	END
	compile writer <<-'END'
		OPEN OUTPUT ROWS. MOVE SPACES TO ROW.
		MOVE "k" TO KIND MARK. MOVE -2 TO SMALL. MOVE 123456789012 TO LARGE.
		MOVE 1.5 TO SINGLE. MOVE -0.125 TO DUAL. MOVE 200 TO TINY.
		MOVE -1 TO AMOUNT(1). MOVE 2 TO AMOUNT(2). MOVE "two" TO TAG(2). MOVE 1234 TO STAMP.
		WRITE ROW.
	END
	./writer
	jq -c . >expected <<-'END'
		{"KIND":"k", "SMALL":-2, "INNER":{"LARGE":123456789012, "MARK":"k"},
		 "SINGLE":1.5, "DUAL":-0.125, "TINY":200,
		 "SLOT":[{"AMOUNT":-1, "TAG":""}, {"AMOUNT":2, "TAG":"two"}], "STAMP":1234, "HALF":[12, 34]}
	END
	assert_agreement --dialect gnucobol
}

write_varying_rows() {
	cat >row.cpy <<-'END'
		01 ROW.
		   05 USED PIC 9.
		   05 WORD PIC X(4) OCCURS 0 TO 3 DEPENDING ON USED.
	END
	compile writer <<-'END'
		OPEN OUTPUT ROWS.
		MOVE 2 TO USED. MOVE "one" TO WORD(1). MOVE "four" TO WORD(2). WRITE ROW.
		MOVE 0 TO USED. WRITE ROW.
		MOVE 3 TO USED. MOVE "a" TO WORD(3). WRITE ROW.
	END
	./writer
	printf '{"USED":%s}\n' '2,"WORD":["one","four"]' '0,"WORD":[]' '3,"WORD":["one","four","a"]' \
		>expected
}

@test "a file of variable records is read and written with -f varseq" {
	write_varying_rows
	assert_agreement -f varseq
	run -65 qconv --copybook row.cpy -f rdw rows
	assert_output --partial '-f varseq'
}

@test "a LINE SEQUENTIAL file has lost the blanks at the ends of its records" {
	SELECTED='ORGANIZATION LINE SEQUENTIAL' write_varying_rows
	assert_equal "$(tail -n 1 rows)" '3one foura'
	qconv --copybook row.cpy -f lines rows | diff expected -
}
