# The tools work in cron's bare environment, for a user who is not root, as the manuals say.
# passes: plain, for speed
load helper

SOMEONE=61003 # has no entry in /etc/passwd, and so no home

setup() {
	common_setup
	place=$(mktemp -d /tmp/qdeck-cron.XXXXXX)
	chmod 777 "$place"
	cd "$place" || return
	cp -r "$BUILD/bin" bin
	chmod -R a+rX bin
	user=(setpriv --reuid "$SOMEONE" --regid "$SOMEONE" --clear-groups)
	"${user[@]}" true 2>/dev/null || user=()
}

teardown() {
	common_teardown
	rm -rf "$place"
}

# cron LINE - no terminal, no locale, no standard input.
cron() {
	setsid -w "${user[@]}" env -i HOME="$place" PATH="$place/bin:/usr/bin:/bin" sh -c "$1" <&-
}

# line_of PAGE WORD - the command of the page's crontab line that has the word.
line_of() {
	sed -nE "/$2/ s/^([0-9*][^ ]* +){5}//p" "$ROOT/man/$1" |
		sed 's/\\e%/%/g; s|/etc/qdeck|.|; s|/srv/pay|.|' | grep .
}

# program NAME - one that adds its input to the file NAME.ran.
program() {
	printf '#!/bin/sh\ncat >>%s.ran\n' "$1" >"bin/$1"
	chmod 755 "bin/$1"
}

@test "text beyond ASCII needs no locale" {
	run -0 cron "qput --create Q -d 'Åse' && qbrowse Q --to-ccsid 37 -f raw | od -An -tx1 &&
		qbrowse Q --where \"body LIKE '_se'\" && qwork Q -- cat && qctl check"
	assert_output $' 67 a2 85\nÅse\nÅse'
}

@test "without a home that it can write, a tool says what to set" {
	mkdir -m 555 locked
	((EUID != 0 || ${#user[@]} > 0)) || skip 'root can write anywhere'
	run -77 cron 'HOME=locked qctl init'
	assert_output --partial 'set QDECK_HOME'
	cron 'unset HOME; export QDECK_HOME=homes; qput --create Q -d one'
	assert [ -d homes/DEFAULT ]
}

@test "the crontab lines of the manuals do their work" {
	program send-mail
	program page-ops
	echo 'ACTION(DISCARD)' >dead.rules
	echo '//NIGHTLY JOB' $'\n//RUN EXEC PGM=touch,PARM=nightly.ran' >nightly.jcl
	chmod a+r dead.rules nightly.jcl
	cron "qput --create MAIL -d hello && qput --create WORK -d one && qadmin >/dev/null \
		-c \"DEFINE PROCESS(P) APPLICID('qget WORK >work.ran #')\" \
		-c 'ALTER QLOCAL(WORK) TRIGGER PROCESS(P) INITQ(SYSTEM.DEFAULT.INITIATION.QUEUE)'"
	for line in 'qwork.1 mail' 'qtrigger.1 triggers' 'dlqhandler.1 dead' 'qdepth-alert.1 page' \
		'qjob.1 nightly' 'qjob.1 recover' 'qjob.1 forget'; do
		command=$(line_of "${line% *}" "${line#* }")
		cron "$command"
	done
	assert_equal "$(cat send-mail.ran work.ran nightly.ran)" 'helloone'
}
