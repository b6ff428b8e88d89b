# The language of qjob(5): how statements are read, and which steps they make run.
# The fuzz target takes the parser through the sanitizers.
# passes: plain, for speed
# shellcheck disable=SC2016,SC2154 # dollars are for the jobs, and bats sets stderr
load helper
load qjob

# expanded [OPTION...] <TEXT - each step's command, a line each.
expanded() {
	cat >job.jcl
	qjob --check -v job.jcl "$@" 2>&1 | sed 's/^qjob: //'
}

# card TEXT [MARK] - 80 columns, with a sequence number.
card() {
	printf '%-71s%1s%08d\n' "$1" "${2:-}" $((++cards * 100))
}

@test "PARM is split as sh would, and nothing in it is expanded" {
	job 0 <<-'END'
		//A EXEC PGM=printf,PARM='[%s] "two words" a\ b ''it''\''''s'' "" $HOME * `id` ;| "\"\n"'
		//B EXEC PGM=echo,PARM=(X,'Y Z',3)   a comment
	END
	assert_output '[two words][a b][it'\''s][][$HOME][*][`id`][;|]["\n]X,Y Z,3'
}

@test "cards have sequence numbers, and continue operands, quotes, comments and expressions" {
	{
		card '//CARDS    JOB'
		card '//ONE      EXEC PGM=echo,     the program'
		card '//* between the lines of a statement'
		card "//             PARM='$(printf 'a%.0s' {1..50})" X
		card "//             bc   d'       a comment that goes on" X
		card '//             to this line'
		card '//         IF RC = 0 |'
		card '//            RC = 4 THEN'
		card "//TWO      EXEC $(printf '%55s' PGM=cat,)" X
		card '//             COND=(0,NE)'
		card '//SYSIN    DD *'
		card 'data'
		card '//         ENDIF'
		card '//'
		card '//NEVER    EXEC PGM=false'
	} >cards
	job 0 <cards
	assert_line -n 0 "$(printf 'a%.0s' {1..50})bc d"
	assert_line -n 1 "$(grep ^data cards)"
	assert_log 'job.jcl:15: warning: the job ended with the // of line 14'
}

@test "a long line is read whole, whatever falls in column 72 and after" {
	for length in {55..66}; do
		printf '//S%d EXEC PGM=./%0*d\n' "$length" "$length" 7
		printf '// EXEC PGM=true %0*d\n' "$length" 7
	done >long
	run expanded <long
	for length in {55..66}; do
		assert_line "S$length: ./$(printf '%0*d' "$length" 7)"
	done
	assert_equal "$(grep -c ': true$' <<<"$output")" 12
}

@test "a job is the same however an editor has saved it" {
	printf '%s\n' '//J JOB' '// SET A=x' "//ONE EXEC PGM=sed,PARM='s/^/&A/'," '//  COND=(0,NE)' \
		'//SYSIN DD *' 'one' '' 'two' '// IF ONE.RC = 0 THEN' '//TWO EXEC PGM=echo' '// ENDIF' >clean
	sed 's/$/\r/' clean >crlf
	tr '\n' '\r' <clean >cr
	{ printf '\xef\xbb\xbf' && head -c -1 clean; } >marked
	iconv -t UTF-16 crlf >wide
	sed '/^\/\//{s/ /\t/g; s/$/  /}; 1,3G' clean >spaced
	sed 's/ /\xc2\xa0/g' clean >pasted
	tr '[:upper:]' '[:lower:]' <clean >lower
	{ echo '#!/usr/bin/env qjob' && cat clean && printf '\x1a'; } >script
	for file in clean crlf cr marked wide spaced pasted lower script; do
		assert_equal "$file $(qjob - <$file 2>log | tr '\n' /)" "$file xone/x/xtwo//"
	done
}

@test "in-stream data ends where its DD says" {
	job 0 <<-'END'
		//A EXEC PGM=cat
		//SYSIN DD *
		a // b
		//B EXEC PGM=cat
		//SYSIN DD DATA
		//B is data
		/*
		//C EXEC PGM=cat
		//SYSIN DD DATA,DLM='@@'
		/* is data
		@@
		//D EXEC PGM=cat
		//SYSIN DD *,DLM=ZZ
		/* too
		//E EXEC PGM=cat
		with no DD
	END
	assert_output $'a // b\n//B is data\n/* is data\n/* too\nwith no DD'
	assert_log 'job.jcl:16: warning: this is no statement, so it is taken for SYSIN'
}

@test "symbols come from --set, SET and the system, and a value stays where it is put" {
	job 0 --run-id r7 --set "NOTE=it's,COND=ONLY &A" --set b=given <<-'END'
		// EXPORT SYMLIST=(A,RUNID)
		// SET A=PAY,B=default,C='X Y',D=(0,NE)
		//ONE EXEC PGM=echo,PARM='&A..IN &A.X &B &C &&A &NOSUCH "&NOTE" &SYSUID',COND=&D
		// SET A=&A.2
		//TWO EXEC PGM=BPXBATCH,PARM='SH cat; echo "$QDECK_SET_NOTE"'
		//STDIN DD *,SYMBOLS=JCLONLY
		&A &B '&RUNID'
		//THREE EXEC PGM=cat
		//SYSIN DD *
		&A
	END
	assert_output "PAY.IN PAYX given X Y &&A &NOSUCH it's,COND=ONLY &A $(id -un 2>/dev/null || true)
PAY2 &B 'r7'
it's,COND=ONLY &A
&A"
	assert_log 'job.jcl:3: warning: &NOSUCH has no value'
	again 0 --check --set NOET=1
	assert_log 'NOET is set, but the job has no &NOET'
}

@test "procedures take symbols and overrides, and come from the job, JCLLIB or beside the job" {
	mkdir -p jobs/lib
	printf '%s\n' "//SAY EXEC PGM=echo,PARM='&WORD &LEVEL'" >jobs/lib/inner.prc
	printf '%s\n' '// SET LEVEL=included' >jobs/COMMON
	cat >jobs/main.jcl <<-'END'
		// JCLLIB ORDER=(missing,'lib')
		// INCLUDE MEMBER=common
		// SET WORD=set
		//OUTER PROC WORD=default
		//FIRST EXEC PGM=cat,PARM=-n
		//SYSIN DD DSN=nowhere,DISP=SHR
		//      DD *
		second
		//CALL EXEC INNER,COND=(0,NE,FIRST)
		//LAST EXEC PGM=cat
		// PEND
		//A EXEC INNER
		//B EXEC PROC=OUTER,PARM.FIRST=
		//FIRST.SYSIN DD *
		first
		//            DD
		//            DD *
		third
		//LAST.SYSIN DD *
		added
		//C EXEC OUTER,WORD=call,COND.FIRST=(0,EQ,B.CALL.SAY)
		// IF NOT C.FIRST.RUN AND C.RC = 0 THEN
		//A EXEC INNER,PARM=again
		// ENDIF
	END
	run -0 --separate-stderr qjob jobs/main.jcl --run-id 1
	assert_equal "${output//$'\n'//}" \
		'set included/first/second/third/default included/added/call included/again'
	assert_equal "$(states 1 | sed 's/=SUCCEEDED//g')" \
		'COMPLETED A.SAY B.FIRST B.CALL.SAY B.LAST C.FIRST=SKIPPED C.CALL.SAY C.LAST A.SAY~2'
}

# Each line is whether a step is to run, and its COND or its IF.
assert_decisions() {
	local expected='' number=0 runs condition

	while read -r runs condition; do
		number=$((number + 1))
		if [[ $condition == COND=* ]]; then
			echo "//T$number EXEC PGM=IEBGENER,$condition"
		else
			printf '%s\n' "// IF $condition THEN" "//T$number EXEC PGM=IEBGENER"
		fi
		printf '%s\n' '//SYSUT2 DD SYSOUT=*' '//SYSUT1 DD *' "$condition"
		[[ $condition == COND=* ]] || echo '// ENDIF'
		[[ $runs == no ]] || expected+=$condition$'\n'
	done >>job.jcl
	again "$1"
	assert_output "${expected%$'\n'}"
}

@test "COND and IF judge the codes of earlier steps" {
	printf '%s\n' '//ZERO EXEC PGM=true' "//FOUR EXEC PGM=BPXBATCH,PARM='SH exit 4'" \
		'//NEVER EXEC PGM=true,COND=ONLY' >job.jcl
	assert_decisions 4 <<-'END'
		no COND=(0,NE)
		yes COND=(4,LT)
		no COND=(3,LT)
		no COND=(4,LE,FOUR)
		yes COND=(4,GT,FOUR)
		no COND=(4,GE,FOUR)
		yes COND=(4,EQ,ZERO)
		yes COND=(0,EQ,NEVER)
		no COND=((9,EQ),(4,EQ))
		yes COND=((9,EQ),EVEN)
		no COND=((4,EQ),EVEN)
		yes RC = 4
		no RC < 4
		yes (ZERO.RC<=0&FOUR.RC>=4)
		no RC ¬= 4
		yes RC ^> 4 AND RC NL 4 AND RC NG 4
		no NEVER.RC = 0
		no NEVER.RC NE 0
		yes ¬NEVER.RUN & FOUR.RUN=TRUE & ABEND=FALSE
		no RC = 4 OR RC = 4 AND RC = 9
		yes RC = 4 OR (RC = 4 AND RC = 9)
		no NOT (RC = 9 | RC EQ 4)
	END
}

@test "after an abend only the steps that expect one run" {
	printf '%s\n' '//ZERO EXEC PGM=true' "//BAD EXEC PGM=BPXBATCH,PARM='SH kill -USR1 \$\$'" \
		'//LOST EXEC PGM=no-such-program,COND=EVEN' >job.jcl
	assert_decisions $((128 + $(kill -l USR1))) <<-END
		no COND=(9,EQ)
		yes COND=EVEN
		yes COND=ONLY
		no COND=((0,EQ,ZERO),ONLY)
		no RC = 0
		yes ABEND
		yes RC = 0 AND ¬ZERO.ABEND
		no ¬ABEND
		yes BAD.ABENDCC=U00$(kill -l USR1) AND ABENDCC=S806 AND BAD.RUN
		no ABENDCC=S0C4
	END
	assert_log 'there is no program no-such-program in STEPLIB or PATH'
}

@test "an IF is judged once, nests, and yields to the job's COND" {
	job 8 --run-id 1 <<-'END'
		//J JOB COND=(8,EQ)
		// IF RC = 0 THEN
		//A EXEC PGM=false
		//  IF RC = 0 THEN
		//B EXEC PGM=true
		//  ELSE
		//C EXEC PGM=true
		//  ENDIF
		//D EXEC PGM=BPXBATCH,PARM='SH exit 8'
		// ELSE
		//E EXEC PGM=true
		// ENDIF
		//F EXEC PGM=true,COND=EVEN
	END
	assert_equal "$(states 1)" 'ENDED A=FAILED B=SKIPPED C=SUCCEEDED D=FAILED E=SKIPPED F=SKIPPED'
}

@test "every error is found, at its line, before any step runs" {
	cat >table <<-'END'
		//J JOB CLAS=A|JOB has no parameter CLAS; did you mean CLASS?
		//EARLY DD DUMMY|a DD must follow its step's EXEC
		//RUNS EXEC PGM=touch,PARM=ran,|
		//  CONT=(0,NE)|EXEC PGM= has no parameter CONT; did you mean COND?
		//A DD DSN=x,DISP=(OLD,KEPT)|DISP: 'KEPT' is not one of
		//A DD DUMMY|the step has a DD A already
		//B DD DSN=&NOSUCH,DISP=SHR|&NOSUCH has no value
		//C DD DSN=x,QUEUE=Q,DISP=SHR|a DD cannot be both DSN and QUEUE
		//D DD QUEUE=Q|say which way D goes
		//E DD QUEUE=Q,DISP=SHR,FORMAT=csv|there is no format 'csv'
		//F DD TOPIC=''|TOPIC has no value
		//G DD DSN=*.RUNS2.A,DISP=SHR|no earlier step is called RUNS2
		//H DD PATH='${home}/x'|${home} is a template's hole
		//I DD DUMMY,UNIT=(A|the parentheses or apostrophes of UNIT do not match
		//SYSIN DD SYSOUT=*|a step reads SYSIN, which this cannot be
		//SYSPRINT DD QUEUE=Q|only what a step reads can be concatenated
		//  DD DUMMY|only what a step reads can be concatenated
		//1ST EXEC PGM=true|'1ST' cannot name a step
		// FIRST EXEC PGM=true|a name follows the // with no blank
		//S1 EXCE PGM=true|EXCE is not an operation; did you mean EXEC?
		//S2 EXEC PGM=true,COND=(4,LESS)|COND: 'LESS' is not one of
		//S3 EXEC PGM=true,COND=(4,LT,LATER)|no earlier step is called LATER
		//S4 EXEC PGM=true,PARM='"open'|PARM: a " is left open
		//S5 EXEC PGM=true,UNDO=''|UNDO needs a command
		//S6 EXEC PGM=true,RETRY=x|RETRY needs a number
		//S7 EXEC PGM=true,OKRC=1,OKRC=2|OKRC is given twice
		//S8 EXEC PGM=true,|the operands end with a comma, but no continuation follows
		//S9 EXEC PGM=true|
		//   PARM=x|the line before must end with a comma
		 //S10 EXEC PGM=true|a statement starts with // in column 1
		//S11 EXEC NOSUCH|there is no member NOSUCH
		//STEP.SYSIN DD DUMMY|
		//P PROC|
		//IN EXEC PGM=true|
		// PEND|
		//S12 EXEC P,TYPO=1|P has no symbol TYPO
		//ON.X DD DUMMY|no step of the procedure is called ON
		//S13 EXEC PGM=IEBGENER|IEBGENER needs a DD SYSUT1
		//SYSUT2 DD DSN=&&LOST|
		//S14 EXEC PGM=cat|
		//SYSIN DD QUEUE=Q|
		//SYSOUT DD DSN=out|without a disposition out is deleted when the step ends
		//OUT DD DSN=&&OUT|without a disposition OUT is deleted
		//SCRATCH DD UNIT=SYSDA|
		// ELSE|this ELSE has no IF
		// IF RC > THEN|IF: expected a code from 0 to 4095 before 'THEN'
		// ENDIF|
		// IF RC = 0 THEN|this IF has no ENDIF
		//LATER EXEC PGM=true|
		//SYSIN DD DATA,DLM=ZZ|no line starts with ZZ
	END
	cut -d'|' -f1 table >text
	job 65 <text
	number=0
	while IFS='|' read -r _ expected; do
		number=$((number + 1))
		found=$(grep "^qjob: job.jcl:$number: " <<<"$stderr") || true
		[[ $found == *"$expected"* && ${found:+1} == "${expected:+1}" ]] ||
			fail "line $number: expected '$expected', found '$found'"
	done <table
	assert_log "has $(grep -c '|.' table) errors; nothing was run"
	assert_equal "$(find . "$QDECK_HOME" -name ran -o -name DEFAULT)" ''
}

@test "--check lists what has no effect, and looks at programs and CSQUTIL's input" {
	job 65 --check <<-'END'
		//J JOB (42),CLASS=A
		/*JOBPARM LINES=9
		//A EXEC PGM=ECHO,REGION=0M PARM=lost
		//SYSUDUMP DD SYSOUT=*
		//WORK DD UNIT=SYSDA,SPACE=(CYL,(1,1))
		//B EXEC PGM=CSQUTIL
		//SYSIN DD *
		COMMAND
		COPY QUEUE(A)
		//CSQUCMD DD *
		DEFINE QLOCAL(A) MAXDEPHT(5)
	END
	assert_log 'job.jcl:3: warning: PARM= follows a blank, so it is a comment'
	assert_log 'job.jcl:3: warning: there is no program ECHO in STEPLIB or PATH; did you mean echo?'
	assert_log 'job.jcl:9: the step has no DD CSQUOUT'
	assert_regex "$stderr" 'job.jcl:11: .*MAXDEPHT'
	assert_log 'no effect here: /*JOBPARM, REGION, SYSUDUMP, UNIT, SPACE, accounting, CLASS'
	job 0 <<<$'//J JOB TYPRUN=SCAN\n//A EXEC PGM=false'
	assert_equal "$stderr" ''
}

@test "what is no job, or is past a limit, is refused" {
	refused() {
		job 65
		assert_log "$1"
	}
	refused 'the job has no steps' </dev/null
	refused 'job.jcl:1: this is not JCL' <<<'echo hello'
	refused 'it has a NUL byte' < <(printf '//A\0')
	refused 'is in EBCDIC' < <(printf '//A EXEC PGM=X' | dd conv=ebcdic status=none)
	refused 'does JOB lead to itself?' <<<'// INCLUDE MEMBER=job'
	refused 'at most 1000 steps' < <(yes '// EXEC PGM=true' | head -n 1001)
	refused 'IFs nest at most 15 deep' < <(yes '// IF ABEND THEN' | head -n 16)
	refused 'nest at most 32 deep' <<<"// IF $(printf '(%.0s' {1..33}) THEN"
	refused 'is longer than 4096 bytes' < <(echo '// SET A=x' && yes '// SET A=&A&A' | head -n 13)
	refused 'longer than 64 KiB' < <(echo "// EXEC PGM=x,PARM='" && yes '// a' | head -n 1000)
	refused 'at most 100000 statements' < <(
		for level in {1..6}; do
			yes "// INCLUDE MEMBER=M$((level + 1))" | head -n 9 >"M$level"
		done
		echo '// SET A=1' >M7 && echo '// INCLUDE MEMBER=M1'
	)
	run -65 qjob /dev/zero
	assert_output --partial 'it has a NUL byte'
	run -65 qjob --check - < <(yes '//*')
	assert_output --partial 'longer than the limit'
	run -66 qjob missing.jcl
}
