# `make install SETGID=group`, for users who are outside the group.
# shellcheck disable=SC2086,SC2154 # users.bash sets the place, and the ids, which are numbers
# passes: plain
load helper
load users

setup() {
	users_setup
	[[ -d $BATS_FILE_TMPDIR/bin ]] || make_in_root install PREFIX="$BATS_FILE_TMPDIR" SETGID=$STORE_GROUP
	install -d prefix
	cp -a "$BATS_FILE_TMPDIR/bin" prefix
	PATH=$place/prefix/bin:$PATH
	install -g $STORE_GROUP -m 2755 "$(type -P id)" id
	[[ $(as $ANN ./id -g) == "$STORE_GROUP" ]] || skip 'set-group-id programs have no effect here'
}

@test "only the message tools carry the group" {
	for tool in qput qget qbrowse qwork; do
		assert_equal "$(stat -c '%a %g' prefix/bin/$tool)" "2755 $STORE_GROUP"
	done
	for tool in qadmin qctl dlqhandler qdepth-alert; do
		assert [ ! -g prefix/bin/$tool ]
	done
}

@test "an outsider reaches the store only through those tools, and is bound by the records" {
	as $ANN qput PAY.IN -d one
	refused as $ANN qput --create NEW -d 'not even with no records'
	refused as $ANN qbrowse SYSTEM.QDECK.OBJECTS
	refused as $ANN qput SYSTEM.DEAD.LETTER.QUEUE -d forged
	refused as $ANN qput SYSTEM.DEFAULT.INITIATION.QUEUE -d forged
	run ! as $ANN ls bank
	refused as $ANN qctl backup -
	run -20 as $ANN qadmin -c 'CLEAR QLOCAL(PAY.IN)'
	grant QUEUE PAY.IN "PRINCIPAL($BOB)" GET,BROWSE
	grant QUEUE PAY.IN "GROUP($STORE_GROUP)" ALL
	refused as $ANN qget PAY.IN
	assert_equal "$(as $BOB qget --printf '{user} {body}' PAY.IN)" "$ANN one"
}

@test "an outsider's tool recovers, rotates and makes files that the owner can use" {
	qadmin -c 'ALTER QLOCAL(OPEN) HISTORY(FOREVER)'
	rm -r bank/run
	yes "$(printf '%01000d' 0)" | head -n 20000 | (umask 077 && as $ANN qput OPEN)
	assert_equal "$(as $BOB qget OPEN | wc -l)" 20000
	assert [ -n "$(find bank/history -name '*.qlog*')" ]
	assert_equal "$(as $ANN qreplay --from-seq 1 OPEN | wc -l)" 20000
	assert_equal "$(find bank ! -gid $STORE_GROUP -o -perm /o=rwx)" ''
	run ! as $BOB ls bank/history
	as "$OWNER:$STORE_GROUP" qctl compact
	as "$OWNER:$STORE_GROUP" qctl check
}

@test "the group opens no input file" {
	echo secret >private
	chgrp $STORE_GROUP private
	chmod 660 private
	for file in private bank/qmgr bank/queues/PAY.IN.qlog; do
		run ! as $ANN qput OPEN $file
		assert_output --partial 'Permission denied'
	done
	run ! as $ANN qreplay --file bank/queues/PAY.IN.qlog
	assert_output --partial 'Permission denied'
	assert_depth OPEN 0
}

@test "a command that a tool starts has neither the group nor the store's files" {
	look='grep ^Gid: /proc/self/status | tr -s "\t" " "; ls -l /proc/self/fd | grep bank; true'
	own="Gid: $ANN $ANN $ANN $ANN"
	as $ANN qput OPEN -- sh -c "$look"
	assert_equal "$(qbrowse OPEN)" "$own"
	as $ANN qwork -j 2 OPEN --to PAY.OUT -- sh -c "$look"
	assert_equal "$(qbrowse PAY.OUT | head -n 1)" "$own"
	assert_equal "$(as $ANN qget PAY.OUT -- sh -c "cat >/dev/null; $look")" "$own"
}

@test "a waiting tool has the group only in reserve" {
	background setpriv --reuid $ANN --regid $ANN --clear-groups qget --follow OPEN >got
	qput OPEN -d one
	wait_until test -s got
	wait_until grep -qP "^Gid:\t$ANN\t$ANN\t$STORE_GROUP\t$ANN$" /proc/$!/status
}

@test "the group serves no directory but a closed one of its own" {
	install -d -o $OWNER -g $STORE_GROUP -m 770 empty
	refused as $ANN qput -m ./empty --create NEW -d one
	refused as $ANN env QDECK_QMGR= QDECK_HOME="$place/empty" qput --create NEW -d one
	assert_equal "$(ls -A empty)" ''

	# A store of the caller's own, whatever its group, with a link to a file of the group's.
	install -d -o $ANN -g $STORE_GROUP -m 770 mine
	as $ANN qput -m ./mine --create PAY.IN -d one
	cp -p bank/queues/PAY.IN.qlog shared.qlog
	ln -sf ../../shared.qlog mine/queues/PAY.IN.qlog
	refused as $ANN qput -m ./mine PAY.IN -d two
	cmp shared.qlog bank/queues/PAY.IN.qlog

	chmod 771 bank
	refused as $ANN qput OPEN -d one
}
