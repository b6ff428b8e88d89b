# qadmin as a tool: its inputs, its report, its statuses and its dumps.  mqsc.bats has the language.
load helper

# A definition of every type, with values that are awkward to write back.
write_everything() {
	cat <<'END'
ALTER QMGR DESCR('Bank''s hub') DEADQ(' ') SUITEB(128_BIT,192_BIT)
DEFINE QLOCAL('fx/in%1') DESCR('a (b); c, ‘d’ +') NOSHARE TRIGGER HISTORY(36H) CLUSTER(HUB)
DEFINE QLOCAL(BEFORE.DEFAULTS)
DEFINE LISTENER(BARE) TRPTYPE(' ')
ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE) MAXDEPTH(7) CLUSNL(HUBS)
ALTER LISTENER(SYSTEM.DEFAULT.LISTENER.TCP) BACKLOG(9) EAGER
DEFINE QALIAS(FX) TARGQ('fx/in%1')
DEFINE QMODEL(REPLIES) DEFTYPE(PERMDYN)
DEFINE QREMOTE(FX.OUT) RNAME(FX.IN) RQMNAME(PARIS)
DEFINE NAMELIST(HUBS) NAMES(A, 'b')
DEFINE PROCESS(SETTLE) APPLICID('/opt/settle --all') APPLICTYPE(CICS)
DEFINE CHANNEL(TO.+QMNAME+) CHLTYPE(SDR) CONNAME('a(1414),b(1414)') MSGEXIT('x(y)','z')
DEFINE CHANNEL(APPS) CHLTYPE(SVRCONN) SHARECNV(1)
DEFINE CHANNEL(APPS) CHLTYPE(CLNTCONN) CONNAME('hub(1414)')
DEFINE SERVICE(MONITOR) STARTARG('-m +QMNAME+')
DEFINE AUTHINFO(LDAP) AUTHTYPE(IDPWLDAP) BASEDNU('ou=staff,o=bank')
DEFINE STGCLASS(FAST) PSID(4)
SET POLICY(FX) SIGNALG(SHA256) SIGNER('CN=a,O=b', 'CN=c')
SET CHLAUTH('APPS*') TYPE(BLOCKUSER) USERLIST('nobody', '*MQADMIN')
SET CHLAUTH('APPS*') TYPE(SSLPEERMAP) SSLPEER('CN=Jo Ng') MCAUSER('jo')
SET AUTHREC PROFILE('FX.**') OBJTYPE(QUEUE) GROUP('back office') AUTHADD(GET)
SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('jo') AUTHADD(NONE)
END
}

undated_json() {
	qadmin "$@" --dump --json | sed -E 's/"(alt|cr)(date|time)":"[^"]*"//g; /"qmname"/s/"qm(name|id)":"[^"]*"//g'
}

@test "the report has runmqsc's shape" {
	run -0 qadmin <<'END'
* Fees.
define qlocal(fees) +
   descr('Fees that are taken at the end of each day')

dis ql(fe*) curdepth descr maxdepth trigger defprty
end
delete qlocal(fees)
END
	assert_equal "$(tail -n +2 <<<"$output")" "Starting MQSC for queue manager DEFAULT.


       : * Fees.
     1 : define qlocal(fees) +
       :    descr('Fees that are taken at the end of each day')
AMQ8006I: qdeck queue created.
       : 
     2 : dis ql(fe*) curdepth descr maxdepth trigger defprty
AMQ8409I: Display Queue details.
   QUEUE(FEES)                             TYPE(QLOCAL)
   CURDEPTH(0)                             DEFPRTY(0)
   DESCR(Fees that are taken at the end of each day)
   MAXDEPTH(999999999)                     NOTRIGGER
       : end
2 MQSC commands read.
No commands have a syntax error.
All valid MQSC commands were processed."
	assert_depth FEES 0
}

@test "a failure names its file and line, and the run goes on" {
	printf '%s\n' 'DEFINE QLOCAL(A) +' '  MAXDEPHT(5)' 'DEFINE QLOCAL(B)' 'DEFINE QLOCAL(B)' \
		'DELETE QLOCAL(C)' >setup.mqsc
	run -10 --separate-stderr qadmin --verbose -e -f setup.mqsc
	refute_output --partial DEFINE
	assert_line 'AMQ8405I: Syntax error detected in line 2.'
	assert_line --partial AMQ8150E
	assert_line --partial AMQ8147E
	assert_line 'One command has a syntax error.'
	assert_line '2 valid MQSC commands could not be processed.'
	run -0 echo "${stderr?}"
	assert_line 'qadmin: setup.mqsc:2: a queue has no attribute MAXDEPHT; did you mean MAXDEPTH?'
	assert_line --regexp '^qadmin: setup.mqsc:4: .* \[2100 MQRC_OBJECT_ALREADY_EXISTS\]$'
	assert_line 'qadmin: 4 read, 1 with a syntax error, 2 failed'
	assert_depth B 0
}

@test "verifying checks keywords and values, and needs and makes no queue manager" {
	write_everything | qadmin -v -m ELSEWHERE
	run -10 qadmin -v -c 'DEFINE QLOCAL(A) DEFPRTY(10)' -c 'DELETE QLOCAL(NOT.THERE)'
	assert_line --partial "DEFPRTY cannot be '10'; give a whole number from 0 to 9"
	assert_line 'One command has a syntax error.'
	assert_equal "$(ls "$QDECK_HOME")" ''
}

@test "nothing is run, with status 20, if a file or the queue manager is missing" {
	echo 'DEFINE QLOCAL(A)' >a.mqsc
	run -20 qadmin a.mqsc missing.mqsc
	assert_output --partial 'cannot read missing.mqsc'
	run -20 qadmin a.mqsc .
	run -20 qadmin -m TYPO a.mqsc
	QDECK_QMGR=TYPO run -20 qadmin a.mqsc
	run -20 qadmin --dump
	run -20 qadmin --dump a.mqsc
	assert_equal "$(ls "$QDECK_HOME")" ''
}

@test "output that cannot be written is a failure" {
	run -20 bash -c "qadmin -c 'DEFINE QLOCAL(A)' >/dev/full"
	run -20 bash -c 'qadmin --dump >/dev/full'
}

@test "END ends only the script that it is in" {
	printf 'DEFINE QLOCAL(A)\nEND\nDEFINE QLOCAL(B)\n' >first.mqsc
	echo 'DEFINE QLOCAL(C)' | qadmin first.mqsc -
	run -10 qadmin -c 'DISPLAY QLOCAL(B)'
	qadmin -c 'DISPLAY QLOCAL(A); DISPLAY QLOCAL(C)'
}

@test "each command on standard input is answered before the next is read" {
	mkfifo commands
	exec 5<>commands
	background qadmin <commands >report 5>&-
	echo 'DEFINE QLOCAL(A)' >&5
	wait_until grep -q AMQ8006I report
	kill -TERM $!
	assert_exit 143 $!
	assert grep -qx 'One MQSC command read.' report
}

@test "a script gives the same definitions however it was saved" {
	write_everything >clean.mqsc
	{ printf '\xef\xbb\xbf' && sed 's/$/\t\r/; s/^DEFINE /\tdefine\t/' clean.mqsc; } >dos.mqsc
	{ printf '\xff\xfe' && iconv -f UTF-8 -t UTF-16LE clean.mqsc; } >wide.mqsc
	for form in clean dos wide; do
		qctl init -m "./$form"
		qadmin -m "./$form" "$form.mqsc"
		qadmin -m "./$form" --dump >"$form.dump"
		cmp clean.dump "$form.dump"
	done
}

@test "a dump loads back to the same definitions, whatever the defaults were there" {
	write_everything | qadmin
	qctl init -m COPY
	qadmin -m COPY -c 'ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE) PUT(DISABLED) CLUSTER(OLD)'
	qadmin --dump | qadmin -m COPY
	diff <(qadmin --dump) <(qadmin -m COPY --dump)
	undated_json >original
	undated_json -m COPY | diff original -
	run cat original
	assert_line --partial $'"descr":"a (b); c, \xe2\x80\x98d\xe2\x80\x99 +"'
	assert_line --partial '"signer":["CN=a,O=b","CN=c"]'
	assert_line --regexp '^\{"listener":"BARE",*"descr":""\}$'
	assert_equal "$(grep -c '"channel":"APPS"' original)" 2
}

@test "a site's dump of thousands of commands loads, and is given back" {
	for ((i = 0; i < 1000; i++)); do
		((i % 20 > 0)) || printf "DEFINE QLOCAL('L.%d') +\n*  CURDEPTH(3) +\n   REPLACE\n" $i
		echo "DEFINE QREMOTE('R.$i') RNAME('L.$i') REPLACE"
		echo "SET AUTHREC PROFILE('R.$i') GROUP('staff') OBJTYPE(QUEUE) AUTHADD(PUT)"
	done >site.mqsc
	qadmin site.mqsc >report
	assert grep -qx '2050 MQSC commands read.' report
	assert_equal "$(qadmin --dump | grep -cE "\('[LR]\.[0-9]+'\) (\+|OBJTYPE)" )" 3050
}

@test "one warning names all that has no effect, and leaves the status alone" {
	run -0 --separate-stderr qadmin <<'END'
DEFINE LISTENER(A) PORT(1414)
DEFINE LISTENER(B) PORT(1415)
START LISTENER(A)
DEFINE CHANNEL(APPS) CHLTYPE(SVRCONN)
DEFINE QLOCAL(A) STGCLASS(FAST) MAXDEPTH(5) DISTL(NO)
END
	assert_equal "$stderr" "qadmin: warning: these are accepted but have no effect here: LISTENER,\
 START LISTENER, CHLTYPE(SVRCONN), STGCLASS; see qdeck-mqsc(5)"
	run -0 --separate-stderr qadmin -c 'DEFINE QLOCAL(B) MAXDEPTH(5) DISTL(NO)'
	assert_equal "$stderr" ''
}

@test "control bytes in a script never reach the terminal or a definition" {
	run -10 qadmin -c $'DEFINE QLOCAL(A) DESCR(\'\e[2J\')' -c $'\e[2J'
	refute_output --partial $'\e'
	assert_line --partial 'no control character'
}

@test "sessions that define the same objects at once lose nothing" {
	qctl init
	for right in GET PUT INQ SET; do
		for queue in $(printf '%s\n' Q{1..10} | sort -R --random-source=<(yes $right)); do
			echo "DEFINE QLOCAL($queue)"
			echo "SET AUTHREC PROFILE($queue) OBJTYPE(QUEUE) GROUP(G) AUTHADD($right)"
		done >$right.mqsc
	done
	for right in GET PUT INQ SET; do
		background qadmin $right.mqsc >$right.report 2>/dev/null
		sessions+=($!)
	done
	wait "${sessions[@]}" || true
	assert_equal "$(cat ./*.report | grep -c AMQ8006I)" 10
	assert_equal "$(qadmin -c 'DISPLAY AUTHREC' | grep -c 'AUTHLIST(GET,INQ,PUT,SET)')" 10
}

@test "each command sees those before it, though they share their commits" {
	run -10 qadmin -e <<'END'
DEFINE QLOCAL(A) DEFPRTY(1)
DEFINE QLOCAL(B)
ALTER QLOCAL(A) BOTHRESH(2)
DEFINE QLOCAL(C) LIKE(A)
DEFINE QALIAS(D)
DEFINE QLOCAL(D)
DEFINE QLOCAL(E)
DELETE QLOCAL(E)
SET CHLAUTH(F) TYPE(ADDRESSMAP) ADDRESS(*) ACTION(REPLACE)
SET CHLAUTH(F) TYPE(ADDRESSMAP) ACTION(REMOVEALL)
DISPLAY CHLAUTH(F)
DEFINE QLOCAL(G) LIKE(C)
DISPLAY QLOCAL(G) DEFPRTY BOTHRESH
END
	assert_equal "$(grep -oP '^AMQ\K\d+' <<<"$output" | paste -sd' ')" \
		'8006 8006 8008 8006 8006 8151 8006 8007 8877 8877 8147 8006 8409'
	assert_line --regexp 'BOTHRESH\(2\) +DEFPRTY\(1\)'
}

@test "no command is reported as done if its commit fails" {
	qctl init
	printf 'DEFINE QALIAS(A%d)\n' {1..50} >aliases.mqsc
	run -10 bash -c 'ulimit -f 1; qadmin aliases.mqsc'
	refute_output --partial AMQ8006I
	assert_line --regexp '^qadmin: aliases.mqsc:1: .*50 commands, from this line on, may be lost'
	assert_line '50 valid MQSC commands could not be processed.'
	run -10 qadmin -c 'DISPLAY QALIAS(A*)'
	qadmin aliases.mqsc
}
