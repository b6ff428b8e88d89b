# Records of authority, for users who are in the queue manager's group.
# shellcheck disable=SC2086,SC2154 # users.bash sets the place, and the ids, which are numbers
load helper
load users

setup() {
	users_setup
	mkdir bin
	ln "$BUILD"/bin/* bin 2>/dev/null || cp "$BUILD"/bin/* bin
	PATH=$place/bin:$PATH
}

ann() {
	as "$ANN:$STORE_GROUP,$TILLS" "$@"
}

bob() {
	as "$BOB:$STORE_GROUP,$AUDIT" "$@"
}

# refused_command USER MQSC
refused_command() {
	run -10 "$1" qadmin -c "$2"
	assert_output --regexp "lacks .* authority|only root and the owner"
}

profiles() {
	qadmin --dump | sed -n "s/^SET AUTHREC PROFILE('\([^']*\)') OBJTYPE(\([A-Z]*\)).*/\2:\1/p" |
		paste -sd ' '
}

@test "with no records the group may do everything but make one" {
	ann qput --create NEW -d one
	assert_equal "$(bob qget NEW)" one
	bob qadmin -c 'DELETE QLOCAL(NEW)'
	refused_command ann "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL($ANN) AUTHADD(ALL)"
	refused as $ANN qput OPEN -d 'not in the group'
}

@test "each use of a queue needs its own right, from a user's or a group's record" {
	grant QUEUE PAY.IN "GROUP($TILLS)" PUT
	grant QUEUE PAY.IN "PRINCIPAL($BOB)" BROWSE,INQ
	ann qput PAY.IN -d sale
	refused bob qput PAY.IN -d forged
	assert_output --partial "user '$BOB' lacks PUT authority on QUEUE PAY.IN"
	refused ann qbrowse PAY.IN
	refused ann qreplay --from-seq 1 PAY.IN
	refused ann qdepth PAY.IN
	refused_command ann 'DISPLAY QLOCAL(PAY.IN)'
	refused bob qget PAY.IN
	refused bob qwork PAY.IN -- true
	assert_equal "$(bob qbrowse PAY.IN) $(bob qdepth --count PAY.IN)" 'sale 1'
	bob qput OPEN -d 'no record covers it'

	grant QUEUE PAY.IN "GROUP($AUDIT)" GET
	assert_equal "$(bob qget PAY.IN)" sale
	qadmin -c "SET AUTHREC OBJTYPE(QUEUE) PROFILE(PAY.IN) GROUP($TILLS) AUTHRMV(PUT)"
	refused ann qput PAY.IN -d sale
	as "$OWNER:$STORE_GROUP" qput PAY.IN -d 'by the owner'
	as "$OWNER:$STORE_GROUP" qadmin -c "DELETE AUTHREC OBJTYPE(QUEUE) PROFILE(PAY.IN) GROUP($TILLS)"
}

@test "names are those of the system's users and groups" {
	user=$(id -u daemon) && group=$(getent group bin | cut -d: -f3) || skip 'no daemon or bin'
	grant QUEUE PAY.IN "PRINCIPAL('daemon')" PUT
	grant QUEUE PAY.IN "GROUP('bin')" GET
	as "$user:$STORE_GROUP" qput PAY.IN -d one
	refused ann qput PAY.IN -d two
	assert_equal "$(as "$ANN:$STORE_GROUP,$group" qget PAY.IN)" one
}

@test "of each user's or group's profiles the most specific counts, and those add up" {
	grant QUEUE '**' "GROUP('nobody')" NONE
	grant QUEUE 'PAY.**' "GROUP($TILLS)" PUT
	grant QUEUE 'PAY.*' "GROUP($TILLS)" BROWSE
	grant QUEUE 'PAY.O?T' "GROUP($TILLS)" INQ
	grant QUEUE PAY.IN.EU "GROUP($AUDIT)" GET
	refused ann qput OPEN -d one
	ann qput PAY.IN.EU -d one
	refused ann qput PAY.IN -d one
	ann qbrowse PAY.IN
	refused ann qbrowse PAY.OUT
	ann qdepth PAY.OUT
	grant QUEUE PAY.OUT "GROUP($TILLS)" NONE
	refused ann qdepth PAY.OUT
	grant QUEUE '**' "PRINCIPAL($ANN)" PUT
	ann qput PAY.OUT -d one
}

@test "records on the queue manager govern connecting, quiescing and backups" {
	grant QMGR self "GROUP($TILLS)" CONNECT
	refused bob qput OPEN -d one
	ann qput OPEN -d one
	refused ann qctl quiesce
	refused ann qctl backup -
	refused_command ann 'ALTER QMGR MAXMSGL(40000)'
	grant QMGR self "GROUP($TILLS)" CTRL,CHG,SYSTEM
	ann qctl quiesce
	ann qctl backup - | gzip -t
	ann qadmin -c 'ALTER QMGR MAXMSGL(40000)'
}

@test "once there is a record, changing an object needs a right" {
	grant QUEUE PAY.IN "GROUP($TILLS)" ALLMQI
	refused ann qput --create NEW -d one
	ann qput --create OPEN -d 'it is there already'
	for command in 'DEFINE QALIAS(SIDE) TARGET(PAY.IN)' 'ALTER QLOCAL(OPEN) MAXDEPTH(1)' \
		'CLEAR QLOCAL(OPEN)' 'DELETE QLOCAL(PAY.IN)' 'DEFINE QLOCAL(OPEN) REPLACE'; do
		refused_command ann "$command"
	done
	refused ann qbrowse SYSTEM.QDECK.OBJECTS
	grant QUEUE @class "GROUP($TILLS)" CRT
	ann qput --create NEW -d one
	refused_command ann 'DEFINE QLOCAL(OPEN) REPLACE'
	grant QUEUE OPEN "GROUP($TILLS)" ALLADM
	printf '%s\n' 'ALTER QLOCAL(OPEN) MAXDEPTH(1)' 'CLEAR QLOCAL(OPEN)' 'DELETE QLOCAL(OPEN)' |
		ann qadmin
}

@test "deleting an object removes its own records, and no others" {
	qadmin -c "DEFINE TOPIC(PAY.IN) TOPICSTR('pay')"
	grant QUEUE PAY.IN "GROUP($TILLS)" PUT
	grant QUEUE PAY.IN "PRINCIPAL($BOB)" GET
	grant QUEUE PAY.OUT "GROUP($TILLS)" PUT
	grant QUEUE 'PAY.*' "GROUP($TILLS)" PUT
	grant TOPIC PAY.IN "GROUP($TILLS)" PUB
	qadmin -c 'DELETE QLOCAL(PAY.IN)' -c 'DELETE QLOCAL(PAY.OUT) AUTHREC(NO)'
	assert_equal "$(profiles)" 'QUEUE:PAY.* TOPIC:PAY.IN QUEUE:PAY.OUT'
}

@test "an alias goes by its own records, or with none by its target's" {
	qadmin -c 'DEFINE QALIAS(SIDE) TARGET(PAY.IN)' -c "DEFINE TOPIC(PAY) TOPICSTR('pay')" \
		-c 'DEFINE QALIAS(NEWS) TARGET(PAY) TARGTYPE(TOPIC)'
	grant QUEUE PAY.IN "GROUP($AUDIT)" PUT
	grant TOPIC PAY "GROUP($AUDIT)" PUB
	refused ann qput SIDE -d one
	bob qput SIDE -d one
	grant QUEUE SIDE "GROUP($TILLS)" PUT
	ann qput SIDE -d two
	refused ann qput NEWS -d one
	bob qput NEWS -d one
}

@test "a right on a topic holds below it, and no wildcard reaches round it" {
	qadmin -c "DEFINE TOPIC(CARDS) TOPICSTR('bank/cards')"
	grant TOPIC CARDS "GROUP($TILLS)" PUB
	grant TOPIC CARDS "GROUP($AUDIT)" SUB
	ann qpub --retain bank/cards/eu -d secret
	refused bob qpub bank/cards/eu -d forged
	bob qpub bank/rates -d open
	for pattern in bank/cards/eu 'bank/cards/#' '#' 'bank/+/eu' '+/cards'; do
		refused ann qsub -w 0 "$pattern"
	done
	ann qsub -w 0 'bank/rates/#'
	ann qsub -w 0 +
	assert_equal "$(bob qsub -w 0 '#')" secret
	refused ann qbrowse SYSTEM.QDECK.RETAINED
	refused_command bob "CLEAR TOPICSTR('bank/cards/eu')"
}

@test "a subscription and its queue are their maker's, and its destination needs PUT" {
	grant QUEUE PAY.IN "GROUP($TILLS)" PUT
	refused bob qsub --durable SIDE --dest PAY.IN news
	ann qsub --durable SIDE --dest PAY.IN news
	bob qsub --durable BOBS news
	qpub news -d one
	refused ann qsub --durable BOBS
	refused ann qsub --durable BOBS --delete
	refused ann qget "$(qadmin -c 'DISPLAY SUB(BOBS)' | grep -o 'SYSTEM.MANAGED[^)]*')"
	assert_equal "$(bob qsub --durable BOBS)" one
	bob qsub --durable BOBS --delete
}

@test "putting with another's context needs PASSALL or SETALL" {
	grant QUEUE PAY.IN "GROUP($TILLS)" PUT
	qput OPEN -d 'by root'
	refused ann qmove OPEN PAY.IN
	refused ann qput -f jsonl PAY.IN <<<'{"body":"x","user":"root"}'
	grant QUEUE PAY.IN "GROUP($TILLS)" PASSALL
	ann qmove OPEN PAY.IN
	assert_depth PAY.IN 1
}

@test "with PUTAUT(CTX) a dead letter goes only where its user could have put it" {
	grant QUEUE PAY.IN "PRINCIPAL($ANN)" PUT
	for user in $ANN $BOB root stranger; do
		printf '{"body":"%s","user":"%s","dead_letter":{"reason":2053,"dest":"PAY.IN"}}\n' \
			"$user" "$user"
	done | qput -f jsonl SYSTEM.DEAD.LETTER.QUEUE
	printf '%s\n' 'ACTION(RETRY) PUTAUT(CTX)' 'ACTION(FWD) FWDQ(OPEN)' >rules
	dlqhandler --rules rules
	assert_equal "$(qbrowse PAY.IN | paste -sd ' ')" "$ANN root"
	assert_equal "$(qbrowse OPEN | paste -sd ' ')" "$BOB stranger"
	dlqhandler OPEN <<<'ACTION(RETRY) PUTAUT(DEF)'
	assert_depth PAY.IN 4
}

@test "with AUTHOREV each refusal is an event, and nothing else is" {
	qadmin -c 'ALTER QMGR AUTHOREV(ENABLED)'
	grant QUEUE '**' "GROUP($TILLS)" PUT
	ann qput PAY.IN -d one
	assert_depth SYSTEM.ADMIN.QMGR.EVENT 0
	refused bob qput PAY.IN -d two
	grant QMGR self "GROUP($TILLS)" CONNECT
	refused bob qput PAY.IN -d three
	assert_depth SYSTEM.ADMIN.QMGR.EVENT 2
	qbrowse -n 1 SYSTEM.ADMIN.QMGR.EVENT | grep -aq "$BOB"
}

@test "no subscription, report or trigger carries a message where its sender could not put it" {
	qadmin -c 'DEFINE QALIAS(SIDE) TARGET(PAY.IN)' -c 'DEFINE QLOCAL(STARTS)' \
		-c 'ALTER QLOCAL(PAY.OUT) INITQ(STARTS)'
	grant QUEUE PAY.IN "GROUP($TILLS)" PUT
	refused bob qsub --durable SIDE --dest SIDE news
	for queue in PAY.IN SIDE; do
		echo "{\"body\":\"x\",\"report\":1792,\"reply_to\":\"$queue\"}" >asking
		refused bob qput -f jsonl OPEN asking
		assert_output --partial 'reports would go'
		ann qput -f jsonl OPEN asking
	done
	bob qput --reply-to PAY.IN OPEN -d 'the server has the say on a reply'
	refused bob qput STARTS -d forged
	grant QUEUE STARTS "GROUP($AUDIT)" PUT
	bob qput STARTS -d allowed
}

@test "a put that names another queue manager needs its transmission queue and its RQMNAME" {
	qadmin -c 'DEFINE QLOCAL(BRANCH) USAGE(XMITQ)'
	echo 'ACTION(FWD) FWDQ(THERE) FWDQM(BRANCH) PUTAUT(CTX)' >rules
	letter="{\"body\":\"x\",\"user\":\"$ANN\",\"dead_letter\":{\"reason\":2053,\"dest\":\"X\"}}"
	for type in QUEUE RQMNAME; do
		qput -f jsonl OPEN <<<"$letter"
		grant $type BRANCH "GROUP($AUDIT)" ALL
		run dlqhandler --rules rules OPEN
		assert_depth OPEN 1
		grant $type BRANCH "PRINCIPAL($ANN)" PUT
		qget OPEN -f jsonl | qput -f jsonl OPEN
		dlqhandler --rules rules OPEN
		assert_depth OPEN 0
	done
	assert_depth BRANCH 2
}

@test "a requester is checked against the model, and needs no right on the queue made from it" {
	grant QUEUE '**' "GROUP('nobody')" NONE
	grant QUEUE PAY.IN "GROUP($TILLS)" PUT
	refused ann qrequest PAY.IN -d hello
	grant QUEUE SYSTEM.DEFAULT.MODEL.QUEUE "GROUP($TILLS)" GET
	background qwork PAY.IN --reply -n 1 -w 30 -- tr a-z A-Z
	assert_equal "$(ann qrequest PAY.IN -d hello)" HELLO
}

@test "setting a dispatch queue's destination takes the right to alter the queue" {
	grant QUEUE PAY.OUT "GROUP($TILLS)" ALLMQI,DSP
	refused ann qdispatch set PAY.OUT --command true
	qdispatch set PAY.OUT --command 'cat >hidden'
	refused ann qdispatch unset PAY.OUT
	run -0 bob qdispatch display
	refute_output --partial hidden
	refused ann qdispatch dump
	refute_output --partial hidden
	grant QUEUE PAY.OUT "GROUP($TILLS)" CHG
	run -0 ann qdispatch dump
	assert_output --partial hidden
	ann qdispatch unset PAY.OUT
}
