# What qjob gives a step: data sets, queues, and the programs that are built in.
# shellcheck disable=SC2016,SC2154 # dollars are for the jobs, and bats sets stderr
load helper
load qjob

@test "the log shows each step's code and time, and the status is the highest code" {
	job 5 --run-id 1 <<-'END'
		//PAY JOB
		//ONE EXEC PGM=BPXBATCH,PARM='SH echo out; echo err >&2; exit 5'
		//TWO EXEC PGM=false
		//SKIP EXEC PGM=true,COND=(4,LT)
	END
	assert_output out
	assert_equal "$(sed -E 's/ +[0-9.ms]+s$/ TIME/' <<<"$stderr")" 'qjob: PAY run 1 starts
err
qjob: ONE   BPXBATCH  RC=0005 TIME
qjob: TWO   false     RC=0001 TIME
qjob: SKIP  true      SKIPPED              by its COND
qjob: PAY run 1 ENDED with code 5 after TIME'
}

@test "each DD is a variable, and some are the standard files" {
	mkdir lib
	printf '%s\n' '#!/bin/sh' 'cat - "$DD_MORE" "$DD_small" "$DD_NONE"; echo report >"$DD_REPORT"' \
		'echo trouble >&2' >lib/PAYROLL
	chmod +x lib/PAYROLL
	printf 'a\nb' >first
	printf 'c\n' >second
	job 0 <<-'END'
		//JOBLIB DD DSN=missing,DISP=SHR
		//       DD DSN=lib,DISP=SHR
		//A EXEC PGM=PAYROLL
		//SYSIN DD DSN=first,DISP=SHR
		//      DD PATH='second'
		//      DD DUMMY
		//      DD DSN=first,DISP=SHR
		//MORE DD DDNAME=LATER
		//small DD DSN=*.SYSIN,DISP=SHR
		//NONE DD DSN=NULLFILE
		//LATER DD *
		d
		//REPORT DD SYSOUT=A
		//SYSOUT DD DSN=out(TODAY),DISP=(,CATLG)
		//STDERR DD PATH='errors',PATHOPTS=(OWRONLY,OCREAT,OTRUNC)
		//B EXEC PGM=cat
	END
	assert_output report
	assert_equal "$(cat out/TODAY)" $'a\nb\nc\nd\na\nb'
	assert_equal "$(cat errors)" trouble
	echo '//B EXEC PGM=cat' >job.jcl
	again 0 <<<'not for the steps'
	assert_output ''
}

@test "DISP says what must be there before a step, and what is after it" {
	echo old | tee old gone log kept >/dev/null
	job 137 <<-'END'
		//A EXEC PGM=BPXBATCH,PARM='SH echo new | tee $DD_A $DD_B $DD_C $DD_D; exit 1'
		//A DD DSN=made,DISP=(NEW,CATLG,DELETE)
		//B DD DSN=scratch
		//C DD DSN=log,DISP=MOD
		//D DD DSN=fresh,DISP=MOD
		//STDOUT DD DSN=old,DISP=OLD
		//B EXEC PGM=IEFBR14
		//A DD DSN=gone,DISP=(MOD,DELETE,DELETE)
		//B DD DSN=never,DISP=(MOD,DELETE,DELETE)
		//C EXEC PGM=BPXBATCH,PARM='SH kill -KILL $$'
		//A DD DSN=lost,DISP=(NEW,CATLG,DELETE)
		//B DD DSN=kept,DISP=(OLD,DELETE,KEEP)
	END
	assert_equal "$(grep -r . --exclude=job.jcl | sort | xargs)" \
		'fresh:new kept:old log:new log:old made:new old:new'
	assert_equal "$(echo *)" 'fresh job.jcl kept log made old'
	assert_log 'job.jcl:3: warning: without a disposition scratch is deleted'
}

@test "a data set that is missing, or is NEW and there, ends the job and harms nothing" {
	echo precious >taken
	job 65 --run-id 1 <<-'END'
		//A EXEC PGM=true
		//A DD DSN=other,DISP=(NEW,CATLG)
		//B DD DSN=taken,DISP=(NEW,DELETE)
		//B EXEC PGM=true,COND=EVEN
	END
	assert_log 'taken is NEW, but is there already'
	assert_equal "$(states 1)" 'ABENDED A=JCL-ERROR B=SKIPPED'
	assert_equal "$(cat taken)" precious
	job 66 <<<$'//A EXEC PGM=true\n//A DD DSN=other,DISP=(NEW,CATLG)\n//B DD DSN=no/way,DISP=(,KEEP)'
	job 66 <<<$'//A EXEC PGM=true\n//A DD DSN=taken,DISP=(OLD,DELETE)\n//B DD DSN=absent,DISP=SHR'
	assert_log "A: DD B: cannot find $(pwd -P)/absent"
	assert_equal "$(echo *)" 'job.jcl taken'
}

@test "temporary data sets last for the run, and generations count from its start" {
	echo before >day.G0041V00
	job 0 <<-'END'
		//A EXEC PGM=echo,PARM=one
		//SYSOUT DD DSN=&&T,DISP=(NEW,PASS)
		//B EXEC PGM=echo,PARM=two
		//SYSOUT DD DSN=&&T,DISP=(MOD,PASS)
		//C EXEC PGM=IEBGENER
		//SYSUT1 DD DSN=*.A.SYSOUT,DISP=(OLD,PASS)
		//SYSUT2 DD DSN=day(+1),DISP=(NEW,CATLG)
		//D EXEC PGM=cat
		//SYSIN DD DSN=day(0),DISP=SHR
		//      DD DSN=day(+1),DISP=SHR
	END
	assert_output $'before\none\ntwo'
	assert_equal "$(cat day.G0042V00)" $'one\ntwo'
	assert_equal "$(ls "$QDECK_HOME/DEFAULT/jobs")" locks
}

@test "a step waits for a data set that another run has" {
	make_gate
	echo first >shared
	printf '%s\n' "//A EXEC PGM=BPXBATCH,PARM='SH ./gate; echo second'" \
		'//STDOUT DD DSN=shared,DISP=OLD' >writer.jcl
	printf '%s\n' '//A EXEC PGM=cat' '//SYSIN DD DSN=./shared,DISP=SHR' >reader.jcl
	background qjob writer.jcl 2>writer.log
	wait_until test -e waiting
	background qjob reader.jcl >seen 2>log
	wait_until grep -q 'A waits for .*/shared' log
	touch open
	assert_exit 0 $!
	assert_equal "$(cat seen)" second
}

@test "BPXBATCH takes its command and variables from DDs" {
	job 3 <<-'END'
		//A EXEC PGM=BPXBATCH,PARM='SH false'
		//STDPARM DD *
		SH echo "$COLOUR" |
		   tr a-z A-Z
		//STDENV DD *
		# a comment
		COLOUR=deep blue
		//B EXEC PGM=BPXBATCH,PARM='PGM echo $COLOUR'
		//C EXEC PGM=echo,PARMDD=WORDS
		//WORDS DD *
		'a  b'
		c
		//D EXEC PGM=BPXBATCH
		//STDIN DD *
		exit 3
	END
	assert_output $'DEEP BLUE\n$COLOUR\na  b c'
}

@test "IEBGENER refuses what it cannot do" {
	echo data >same
	job 12 <<<$'// EXEC PGM=IEBGENER\n//SYSUT1 DD DSN=same,DISP=SHR\n//SYSUT2 DD DSN=same,DISP=OLD'
	assert_equal "$(cat same)" data
	job 12 <<<$'// EXEC PGM=IEBGENER\n//SYSUT1 DD DUMMY\n//SYSUT2 DD DUMMY\n//SYSIN DD *\n GENERATE'
	assert_log 'it only copies'
}

# ---- Queues ----

@test "a filter takes from queues and gives to queues, topics and files in one commit" {
	define_queues IN MORE OUT COPY NEWS
	qadmin -c "DEFINE SUB(S) TOPICSTR('news/#') DEST(NEWS)" >/dev/null
	printf 'b\nc\nd\n' | qput IN
	qput MORE -d a
	job 0 <<-'END'
		//A EXEC PGM=BPXBATCH,PARM='SH sort | tee $DD_NEWS $DD_FILE; printf 1234 >$DD_FIXED'
		//SYSIN DD QUEUE=IN,LIMIT=2
		//      DD QUEUE=MORE
		//SYSPRINT DD QUEUE=OUT
		//FIXED DD QUEUE=COPY,DISP=MOD,DCB=(RECFM=FB,LRECL=2)
		//NEWS DD TOPIC=news/sorted
		//FILE DD DSN=file,DISP=MOD
	END
	assert_log 'got 2 from IN, got 1 from MORE, put 3 on OUT, put 2 on COPY, put 3 on news/sorted'
	assert_equal "$(for queue in IN MORE OUT COPY NEWS; do qget $queue | xargs; done)" \
		$'d\n\na b c\n12 34\na b c'
	assert_equal "$(xargs <file)" 'a b c'
}

@test "FORMAT=jsonl carries whole messages, and LIMIT does not cut a group" {
	define_queues IN OUT
	printf 'two\nlines' | qput IN -f raw -p 7 --msg-id first -P colour=red
	job 65 <<<$'//A EXEC PGM=cat\n//SYSIN DD QUEUE=IN\n//SYSOUT DD QUEUE=OUT'
	assert_log 'message 1 (id first) of IN: its body holds an LF; move it away, or use FORMAT=jsonl'
	seq 3 | qput IN --group-id set
	qput IN -d later
	fields='{body} {priority} {msg_id} {group_id} {properties.colour}\n'
	qbrowse IN -n 4 --printf "$fields" >before
	job 0 <<<$'// EXEC PGM=cat\n//SYSIN DD QUEUE=IN,FORMAT=jsonl,LIMIT=2\n//SYSOUT DD QUEUE=OUT,FORMAT=jsonl'
	assert_equal "$(qget OUT --printf "$fields")" "$(cat before)"
	assert_equal "$(qget IN)" later
}

@test "however a step fails, its messages go back, uncounted, and nothing arrives" {
	define_queues IN OUT
	qadmin -c 'DEFINE QLOCAL(SMALL) MAXDEPTH(2) MAXMSGL(4)' >/dev/null
	seq 3 | qput IN
	echo input >input
	while IFS='|' read -r status cause command; do
		job "$status" --set "COMMAND=$command" <<-'END'
			//A EXEC PGM=BPXBATCH,PARM='SH echo x | tee $DD_LOG $DD_NEW; &COMMAND'
			//SYSIN DD QUEUE=IN
			//SYSOUT DD QUEUE=OUT
			//SMALL DD QUEUE=SMALL,DISP=MOD
			//JSON DD QUEUE=OUT,DISP=MOD,FORMAT=jsonl
			//LOG DD DSN=log,DISP=MOD
			//NEW DD DSN=new,DISP=(NEW,CATLG,DELETE)
			//OLD DD DSN=input,DISP=(OLD,DELETE)
		END
		assert_log "$cause"
		assert_log '3 back on IN'
	done <<-'END'
		1|RC=0001|cat; exit 1
		143|ABEND=S222|cat; kill $$
		69|did not read all the messages of DD SYSIN|true
		69|did not read all the messages of DD SYSIN|head -n 1
		75|DD SMALL: record 3: SMALL is full|cat >$DD_SMALL
		65|DD SMALL: record 2: |cat; printf 'a\ntoo long\n' >$DD_SMALL
		65|DD JSON: record 1: |cat >$DD_JSON
	END
	assert_equal "$(qget IN --printf '{body}:{backout_count} ')" '1:0 2:0 3:0 '
	assert_equal "$(qdepth --count OUT SMALL | xargs)" '0 0'
	assert_equal "$(cat log input) $(echo new*)" 'input new*'
}

@test "OKRC lets a step commit with a higher code, and RETRY gives it the same messages again" {
	define_queues IN OUT
	seq 2 | qput IN
	job 4 <<-'END'
		//A EXEC PGM=BPXBATCH,OKRC=4,RETRY=(5,1ms),
		//  PARM='SH cat $DD_IN; exit $((7 - QDECK_ATTEMPT))'
		//IN DD QUEUE=IN,DISP=OLD
		//SYSOUT DD QUEUE=OUT
	END
	assert_log '2 back on IN; retry 2 of 5 in 2ms'
	assert_log 'COMPLETED with code 4'
	assert_equal "$(qget OUT | xargs) $(qdepth --count IN)" '1 2 0'
}

@test "a step with a queue is over only when all that it started is" {
	define_queues OUT
	make_gate
	printf '%s\n' "//A EXEC PGM=BPXBATCH,PARM='SH echo early; { ./gate; echo late; } &'" \
		'//SYSOUT DD QUEUE=OUT' >job.jcl
	background qjob job.jcl 2>log
	wait_until grep -q 'waiting for processes that A left running' log
	touch open
	assert_exit 0 $!
	assert_equal "$(qget OUT | xargs)" 'early late'
}

@test "a queue that cannot be opened fails its step before the program starts" {
	define_queues ORDERS
	job 66 <<<$'//A EXEC PGM=touch,PARM=ran\n//SYSOUT DD QUEUE=ORDER'
	assert_log 'did you mean ORDERS?'
	assert [ ! -e ran ]
}

# ---- CSQUTIL ----

# utility STATUS FUNCTION... - with the DDs of standard input.
utility() {
	{
		printf '%s\n' "//U EXEC PGM=CSQUTIL,PARM='${QMGR:-}'" '//SYSIN DD *' "${@:2}"
		cat
	} >text
	job "$1" <text
}

@test "COMMAND runs MQSC, and FAILURE says what a failed command means" {
	for case in IGNORE:0:B CONTINUE:8:B STOP:8:A; do
		IFS=: read -r failure status last <<<"$case"
		utility "$status" "COMMAND DDNAME(CMDS) FAILURE($failure)" <<-END
			//CMDS DD *
			$(printf '%-72s%s' "DEFINE QLOCAL($failure.A) +" 00000100)
			   MAXDEPTH(7)
			DELETE QLOCAL(NOSUCH)
			DEFINE QLOCAL($failure.B)
		END
		assert_output --partial 'queue created'
		assert_regex "$stderr" 'U: job.jcl:7: .*NOSUCH'
		assert_equal "$(qdepth "$failure.*" | tail -n 1 | cut -d' ' -f1)" "$failure.$last"
	done
	utility 12 'DEFINE QLOCAL(A)' </dev/null
	assert_log 'MQSC goes in the DD that COMMAND names'
}

@test "MAKEDEF writes what would define the displayed objects in the queue manager that PARM names" {
	qadmin -c "DEFINE QLOCAL(PAY.A) MAXDEPTH(7) DESCR('it''s'); DEFINE QLOCAL(PAY.B)" >/dev/null
	utility 0 'COMMAND MAKEDEF(DEFS)' 'COMMAND MAKEDEL(DELS)' <<-'END'
		//CSQUCMD DD *
		DISPLAY QLOCAL(PAY.*) WHERE(MAXDEPTH EQ 7)
		//DEFS DD DSN=defs,DISP=(NEW,CATLG)
		//DELS DD DSN=dels,DISP=(NEW,CATLG)
	END
	assert_equal "$(cat dels)" "DELETE QLOCAL('PAY.A')"
	qctl init -m QM02
	QMGR=QM02 utility 0 'COMMAND FAILURE(STOP)' <<<'//CSQUCMD DD DSN=defs,DISP=SHR'
	assert_equal "$(qadmin -m QM02 --json -c 'DIS QL(PAY.*) DESCR MAXDEPTH')" \
		"$(qadmin --json -c 'DIS QL(PAY.A) DESCR MAXDEPTH')"
	QMGR=QM02 utility 8 'EMPTY QUEUE(PAY.A)' </dev/null
	assert_log 'the job must be run with -m QM02'
	QMGR=QM03 utility 66 'EMPTY QUEUE(PAY.A)' </dev/null
}

@test "COPY, EMPTY and LOAD take messages away and bring them back as they were" {
	define_queues "'Mixed'" OTHER THIRD
	printf 'a\0b\n' | qput Mixed -f raw -p 3 -P n=1 --correl-id c
	seq 4 | qput OTHER
	qbrowse Mixed -f jsonl | jq -c 'del(.seq, .commit_time)' >before
	utility 0 'COPY QUEUE(Mixed)' 'copy q(OTHER) dd(csquout)' 'EMPTY QUEUE(Mixed)' 'EMPTY Q(OTHER)' \
		<<<'//CSQUOUT DD DSN=saved,DISP=(NEW,CATLG)'
	assert_line '4 messages removed from OTHER'
	assert_equal "$(qdepth --count Mixed OTHER | xargs)" '0 0'
	utility 0 LOAD 'LOAD QUEUE(THIRD) FROMQUEUE(OTHER) SKIPMSGS(1) MSGCOUNT(2)' \
		<<<'//CSQUINP DD DSN=saved,DISP=SHR'
	assert_equal "$(qget Mixed -f jsonl | jq -c 'del(.seq, .commit_time)')" "$(cat before)"
	assert_equal "$(qget OTHER | xargs)/$(qget THIRD | xargs)" '1 2 3 4/2 3'
}

@test "a function that fails takes back the step's LOADs and EMPTYs" {
	define_queues A B
	qput A -d kept
	utility 4 'EMPTY QUEUE(A)' 'LOAD QUEUE(B)' 'COPY QUEUE(B) DD(OUT)' <<-'END'
		//OUT DD DUMMY
		//CSQUINP DD *,FORMAT=lines
		one
	END
	assert_log 'job.jcl:5: COPY: what was loaded arrives on B when the step ends'
	assert_equal "$(qdepth --count A B | xargs)" '1 0'
	qput A --delay 1h -d delayed
	utility 8 'EMPTY QUEUE(A)' </dev/null
	assert_depth A 2
}

@test "bodies that only look like CRLF, UTF-16 or gzip pass through a filter unchanged" {
	define_queues IN OUT
	printf '%s\n' '//A EXEC PGM=cat' '//SYSIN DD QUEUE=IN,FORMAT=&F' '//SYSOUT DD QUEUE=OUT,FORMAT=&F' >job.jcl
	while read -r format body; do
		printf %b "$body" | tee sent | qput IN -f raw
		again 0 --set "F=$format"
		qget OUT -f raw -n 1 | cmp - sent
	done <<-'END'
		lines a\r
		lines \xff\xfeab
		fixed:4 \x1f\x8b\x08\x01
	END
}
