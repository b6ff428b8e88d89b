# Runs that are killed, resumed, restarted, compensated, listed and forgotten.
# passes: plain, for speed
# shellcheck disable=SC2016 # dollars are for the jobs
load helper
load qjob

setup() {
	common_setup
	make_gate
}

teardown() {
	touch open
	common_teardown
}

# Three steps that note their keys, with the gate in the second.
three_steps() {
	cat >job.jcl <<-'END'
		//J JOB
		// SET WORD=old
		//A EXEC PGM=BPXBATCH,PARM='SH echo $QDECK_STEP_KEY >>trail; echo passed'
		//STDOUT DD DSN=&&T,DISP=(NEW,PASS)
		//B EXEC PGM=BPXBATCH,PARM='SH echo $QDECK_STEP_KEY >>trail; ./gate'
		//C EXEC PGM=BPXBATCH,PARM='SH echo &WORD $(cat) >>trail'
		//STDIN DD DSN=&&T,DISP=(OLD,DELETE)
	END
}

@test "a run id resumes an interrupted run, and does nothing for a finished one" {
	three_steps
	kill_at_gate --run-id r
	assert_regex "$(qjob --list)" 'J +r +INTERRUPTED +- +B '
	touch open
	again 0 --run-id r
	again 0 --run-id r
	assert_log 'J run r is COMPLETED already, with code 0; nothing was run'
	assert_equal "$(xargs <trail)" 'J/r/A J/r/B J/r/B old passed'
	job 1 --run-id r <<<$'//OTHER JOB\n//A EXEC PGM=false'
	again 1 --run-id r
	assert_log 'ENDED already'
}

@test "a run that is alive is neither run twice, recovered nor forgotten" {
	three_steps
	background qjob job.jcl --run-id r 2>log
	wait_until test -e waiting
	again 75 --run-id r
	assert_log 'J run r is running now'
	run -0 qjob --recover
	assert_output ''
	run -75 qjob --forget now --run-id r
	assert_equal "$(qjob --list --json | jq -r .state)" RUNNING
	touch open
	assert_exit 0 $!
	assert_equal "$(xargs <trail)" 'J/r/A J/r/B old passed'
}

@test "an edited job or other settings do not resume a run, but new comments do" {
	three_steps
	kill_at_gate --run-id r --set WORD=given
	again 65 --run-id r --set WORD=other
	assert_log 'began with other settings; use a new run id, or --set WORD=given'
	sed -i 's/&WORD/new/' job.jcl
	again 65 --run-id r --set WORD=given
	assert_log 'job.jcl has changed since run r began'
	three_steps
	sed -i '2i//* a comment' job.jcl
	touch open
	again 0 --run-id r --set word=given
	again 65 --run-id r
	assert_equal "$(tail -n 1 trail)" 'given passed'
}

@test "--recover needs neither the job's files, its directory nor its PATH" {
	mkdir bin
	printf '%s\n' '#!/bin/sh' 'echo "$1" >>trail' >bin/note
	chmod +x bin/note
	echo '//B EXEC PGM=note,PARM=&WORD' >tail.jcl
	printf '%s\n' '//A EXEC PGM=./gate' '// INCLUDE MEMBER=TAIL' >job.jcl
	PATH=$PWD/bin:$PATH kill_at_gate --set WORD=first
	PATH=$PWD/bin:$PATH kill_at_gate --set WORD=second
	rm job.jcl tail.jcl
	touch open
	run -0 qjob --recover OTHER
	assert_output ''
	run -0 env -C / qjob --recover
	assert_equal "$(xargs <trail)" 'first second'
	run -0 qjob --recover
	assert_output ''
}

@test "--recover leaves another user's run, and goes on after one that it cannot carry on" {
	echo '//A EXEC PGM=./gate' >job.jcl
	kill_at_gate --run-id theirs
	kill_at_gate --run-id lost
	kill_at_gate --run-id good
	sqlite3 "$QDECK_HOME/DEFAULT/ledger.db" "UPDATE job_runs SET user = user + 1 WHERE run = 1;
		UPDATE job_runs SET directory = '$PWD/absent' WHERE run = 2"
	touch open
	run -66 qjob --recover
	assert_line --partial 'run theirs is left for its own user'
	assert_equal "$(qjob --list --json | jq -r .state | xargs)" 'INTERRUPTED INTERRUPTED COMPLETED'
}

@test "a step's processes die with qjob, even in a group of their own" {
	for wrapper in '' 'exec timeout 100'; do
		rm -f child
		echo "//A EXEC PGM=BPXBATCH,PARM='SH $wrapper sh -c ''echo \$\$ >child; ./gate; :'''" >job.jcl
		[[ $wrapper ]] || sed -i "s/'\$/ | cat'/" job.jcl
		kill_at_gate
		wait_until has_ended "$(cat child)"
	done
}

@test "a resumed run waits for a process that has escaped" {
	cat >job.jcl <<-'END'
		//A EXEC PGM=BPXBATCH
		//STDIN DD *
		[ $QDECK_ATTEMPT = 1 ] || { echo second >>trail; exit; }
		setsid sh -c './gate; echo first >>trail' &
		wait
	END
	kill_at_gate --run-id r
	background qjob job.jcl --run-id r 2>log
	wait_until grep -q 'waiting for processes that A left running' log
	touch open
	assert_exit 0 $!
	assert_equal "$(xargs <trail)" 'first second'
}

@test "SIGTERM stops the step, gives its messages back, and leaves a saga to be resumed" {
	define_queues IN
	qput IN -d one
	printf '%s\n' "//A EXEC PGM=true,UNDO='touch undone'" \
		"//B EXEC PGM=BPXBATCH,PARM='SH cat; ./gate'" '//SYSIN DD QUEUE=IN' \
		'//SYSOUT DD DSN=out,DISP=(NEW,CATLG)' >job.jcl
	background qjob job.jcl --run-id r 2>log
	wait_until test -e waiting
	kill -TERM $!
	assert_exit 143 $!
	assert_regex "$(cat log)" 'B: interrupted by SIGTERM; --run-id r, or --recover, carries the run on'
	assert_equal "$(qbrowse IN)" one
	touch open
	again 0 --run-id r
	assert_equal "$(cat out*) $(echo undone*)" 'one undone*'
}

@test "a step that starts again finds its data sets as they were, and its first output is kept" {
	echo old >log
	cat >job.jcl <<-'END'
		//A EXEC PGM=BPXBATCH,
		//  PARM='SH echo try$QDECK_ATTEMPT | tee -a $DD_A $DD_B $DD_C >/dev/null; ./gate'
		//A DD DSN=day(+1),DISP=(NEW,CATLG,DELETE)
		//B DD DSN=new,DISP=(NEW,CATLG)
		//C DD DSN=log,DISP=MOD
	END
	kill_at_gate --run-id r
	echo other >>log
	touch open
	again 0 --run-id r
	assert_equal "$(grep . day* new* log* | xargs)" \
		'day.G0001V00:try2 new:try2 new.old1:try1 log:old log:other log:try2 log.old1:try1'
}

@test "a resumed run does not take a NEW data set that a later run has made" {
	printf '%s\n' "//A EXEC PGM=BPXBATCH,PARM='SH ./gate; echo &RUNID'" \
		'//STDOUT DD DSN=report,DISP=(NEW,CATLG,DELETE)' >job.jcl
	kill_at_gate --run-id first
	rm report
	touch open
	again 0 --run-id second
	run -65 qjob --recover
	assert_equal "$(cat report)" second
}

@test "another run finds data sets as the finished step of a dead run was to leave them" {
	define_queues OUT
	echo payment >inbox
	cat >job.jcl <<-'END'
		//A EXEC PGM=BPXBATCH,PARM='SH cat; echo loaded | tee $DD_COPY >$DD_LOG'
		//COPY DD DSN=copy,DISP=MOD
		//STDIN DD DSN=inbox,DISP=(OLD,DELETE)
		//STDOUT DD QUEUE=OUT
		//LOG DD DSN=log,DISP=MOD
	END
	KILL_AT_FILE=copy killed_at 0 job.jcl --run-id first
	assert_equal "$(cat inbox log copy | xargs)" 'payment loaded'
	again 66 --run-id second
	echo another >inbox
	again 0 --run-id third
	run -0 qjob --recover
	assert_equal "$(qget OUT | xargs) $(xargs <log)" 'payment another loaded loaded'
	cmp log copy
}

@test "--restart goes on with the mended job, and with the temporary data sets of the failed run" {
	three_steps
	sed -i 's/echo &WORD/exit 8; &/' job.jcl
	touch open
	again 8 --run-id r
	three_steps
	sed -i 's/^..C EXEC/\/\/ IF A.RC = 0 THEN\n&/; $a// ENDIF' job.jcl
	again 64 --run-id r --restart CC
	assert_log 'J has no step CC'
	again 0 --run-id r --restart c --set WORD=new
	assert_equal "$(xargs <trail)" 'J/r/A J/r/B new passed'
	sed -i 's/^..B /\/\/X /' job.jcl
	again 65 --run-id r --restart C
	assert_log 'step 2 of run r was B'
}

@test "a new run can start at any step, whatever its COND and its IF" {
	job 0 --run-id r <<-'END'
		//J JOB RESTART=C
		//A EXEC PGM=false
		// IF RC = 0 THEN
		//B EXEC PGM=false
		// ELSE
		//C EXEC PGM=true,COND=ONLY
		//D EXEC PGM=true,COND=(0,LE,A)
		// ENDIF
	END
	assert_equal "$(states r)" 'COMPLETED A=SKIPPED B=SKIPPED C=SUCCEEDED D=SUCCEEDED'
}

# ---- Sagas ----

# Each step and UNDO notes its key, and fails while there is a file of its name.
saga() {
	printf '%s\n' '#!/bin/sh' 'echo "${QDECK_UNDO_KEY:-$QDECK_STEP_KEY}" | cut -d/ -f3- >>trail' \
		'[ ! -e "$1.gate" ] || ./gate' '[ ! -e "$1" ]' >act
	chmod +x act
	cat >job.jcl <<-'END'
		//A EXEC PGM=./act,PARM=a,UNDO='./act undo-a'
		//NEVER EXEC PGM=./act,UNDO='./act',COND=ONLY
		//B EXEC PGM=./act,PARM=b,UNDO='./act undo-b',RETRY=(1,1ms)
		//C EXEC PGM=./act,PARM=c,UNDO='./act undo-c'
		//D EXEC PGM=./act,PARM=d,COND=EVEN
	END
}

@test "a failed step stops a saga, and the finished ones are undone in reverse" {
	saga
	touch c
	again 1 --run-id r
	assert_equal "$(xargs <trail)" 'A B C B/undo A/undo'
	assert_equal "$(states r)" 'COMPENSATED A=UNDONE NEVER=SKIPPED B=UNDONE C=FAILED'
	rm c trail
	again 1 --run-id r
	again 64 --run-id r --restart C
	assert_log 'cannot restart at C: A before it is UNDONE'
	again 0 --run-id r --restart A
	assert_equal "$(xargs <trail)" 'A/2 B/2 C D'
	again 64 --run-id r --restart B
	assert_log 'B has taken effect, and is not undone'
}

@test "a program of a saga that is killed alone is run again, and nothing is undone around it" {
	for death in 'kill -KILL $$' 'kill -TERM $$' 'exit 137'; do
		saga
		echo "! rm \"\$1.dies\" 2>/dev/null || $death" | sed -i '2r /dev/stdin' act
		touch b.dies c undo-a.dies
		again 75 --run-id "r$((++number))"
		assert_log 'B: it was killed by signal'
		assert_log "--run-id r$number, or --recover, carries the run on"
		again 75 --run-id "r$number"
		assert_log 'UNDO of A: it was killed'
		run -1 qjob --recover
		assert_equal "$(xargs <trail)" 'A B B C B/undo A/undo A/undo'
		assert_equal "$(states "r$number")" 'COMPENSATED A=UNDONE NEVER=SKIPPED B=UNDONE C=FAILED'
		rm trail
	done
}

@test "a saga warns that a step which crashed is not undone" {
	job 139 <<<"//A EXEC PGM=BPXBATCH,PARM='SH kill -SEGV \$\$',UNDO=true"
	assert_log 'warning: A is not undone'
	run -127 qjob - <<<'//A EXEC PGM=./missing,UNDO=true'
	refute_output --partial warning
}

@test "a failed compensation stays FAILED until somebody asks for it again" {
	saga
	touch c undo-b
	again 1 --run-id r
	assert_equal "$(xargs <trail)" 'A B C B/undo B/undo'
	run -0 qjob --recover
	run -0 qjob --forget now
	run -0 qjob --list --run-id r
	assert_line --regexp '^JOB +r +FAILED +1 +B '
	assert_line --regexp '^B +UNDO-FAILED +1 '
	sed -i 's/undo-b/mended/' job.jcl
	again 1 --run-id r
	assert_equal "$(tail -n +6 trail | xargs)" 'B/undo A/undo'
	assert_equal "$(states r)" 'COMPENSATED A=UNDONE NEVER=SKIPPED B=UNDONE C=FAILED'
}

@test "--recover finishes a compensation, and never turns it forwards again" {
	saga
	touch c undo-a.gate
	kill_at_gate
	rm c
	touch open
	run -1 qjob --recover
	assert_equal "$(xargs <trail)" 'A B C B/undo A/undo A/undo'
}

@test "an UNDO waits for its step's data sets, and they are synced before it counts as done" {
	cat >job.jcl <<-'END'
		//A EXEC PGM=true,UNDO='sh -c ''echo reversed >>$DD_SYSIN'''
		//SYSIN DD DSN=book,DISP=SHR
		//B EXEC PGM=BPXBATCH,PARM='SH ./gate; false'
	END
	printf '%s\n' "//A EXEC PGM=BPXBATCH,PARM='SH : >has; until [ -e go ]; do sleep 0.01; done'" \
		'//BOOK DD DSN=book,DISP=OLD' >other.jcl
	touch book
	KILL_AT_FILE=book background killed_at 0 job.jcl --run-id r
	saga=$!
	wait_until test -e waiting
	background qjob other.jcl 2>/dev/null
	wait_until test -e has
	touch open
	wait_until grep -q 'A waits for .*/book' killed.log
	touch go
	assert_exit 0 "$saga"
	assert_equal "$(cat book) $(states r)" 'reversed COMPENSATING A=UNDOING B=FAILED'
}

@test "the log warns of work that stays because its messages were refused" {
	qadmin -c 'DEFINE QLOCAL(OUT) MAXDEPTH(0)' >/dev/null
	job 75 <<<$'//A EXEC PGM=echo,UNDO=true\n//STDOUT DD QUEUE=OUT'
	assert_log 'warning: the program of A has succeeded, but a step that fails is not undone'
}

@test "--forget drops old runs with their temporary data sets" {
	job 1 --run-id r <<<$'//A EXEC PGM=false\n//T DD DSN=&&T,DISP=(NEW,PASS)'
	assert [ -e "$QDECK_HOME/DEFAULT/jobs/1/temporary.T" ]
	run -0 qjob -v --forget '1h ago'
	assert_output 'qjob: 0 runs forgotten'
	run -0 qjob --forget now
	assert_equal "$(qjob --list)$(ls "$QDECK_HOME/DEFAULT/jobs")" ''
	run -66 qjob --list --run-id r
}

@test "a mistake on the command line runs nothing" {
	echo '//A EXEC PGM=true' >job.jcl
	for words in '' '--run-id a/b job.jcl' '--set 1=x job.jcl' '--list job.jcl' '--json job.jcl' \
		'--list --recover' '--recover --restart A'; do
		# shellcheck disable=SC2086
		run -64 qjob $words
	done
	run -66 qjob -m MISTYPED job.jcl
	assert_equal "$(ls "$QDECK_HOME")" ''
}
