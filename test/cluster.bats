# Clusters on one real server.  cluster-failover.bats has the loss of members and of servers.
# passes: plain, for speed
load helper
load nats
load channels
load cluster
load one-server

setup() {
	common_setup
	found_cluster
}

# hosts ATTRIBUTES QMGR... - each has the queue PAY, and FRONT, which has none, knows of them.
hosts() {
	local qmgr

	for qmgr in "${@:2}"; do
		join "$qmgr" "DEFINE QLOCAL(PAY) @ $1"
	done
	join FRONT
	turn
}

@test "a put needs no remote definition, no server and no libnats, and each process takes a turn" {
	local n

	hosts 'DEFPRTY(7)' A B
	for n in 1 2 3 4; do
		printf '%s\n' "$n a" "$n b" | qput -m FRONT --create PAY
	done
	LD_DEBUG=files qput -m FRONT PAY -d 5 2>loaded
	run ! grep libnats loaded
	run -66 qget -m FRONT PAY
	assert_output --partial 'A has it in the cluster'
	turn FRONT A B
	assert_equal "$(qget -m A PAY --printf '{body}/{priority},')" '1 a/7,1 b/7,3 a/7,3 b/7,5/7,'
	assert_equal "$(qget -m B PAY --printf '{body},')" '2 a,2 b,4 a,4 b,'
}

@test "with NOTFIXED messages go round by weight, and a group stays together" {
	hosts 'DEFBIND(NOTFIXED)' A B
	alter_receiver B 'CLWLWGHT(25)'
	turn B FRONT
	seq 9 | qput -m FRONT PAY
	assert_equal "$(waiting FRONT A B)" '6 3'
	turn FRONT A B
	assert_equal "$(qget -m B PAY | paste -sd ' ')" '2 5 8'
	seq 500 | qput -m FRONT PAY --group-id batch --commit-every 7
	[[ $(waiting FRONT A B) =~ ^(500\ 0|0\ 500)$ ]]
}

# part GROUP NUMBER - one message of a group of two, as JSON.
part() {
	echo "{\"body\":\"$1\",\"group_id\":\"$1\",\"msg_seq_number\":$2,\"msg_flags\":$(($2 == 2 ? 24 : 8))}"
}

@test "a group stays together when its end comes first, and when its id has been used before" {
	hosts '' A B
	part g 2 | qput -m FRONT PAY -f jsonl
	part g 1 | qput -m FRONT PAY -f jsonl
	assert_equal "$(waiting FRONT A B)" '2 0'
	qput -m FRONT PAY -d 'after this' -d 'it is the turn of B'
	{ part g 1 && part h 1 && part g 2 && part h 2; } | qput -m FRONT PAY -f jsonl
	assert_equal "$(waiting FRONT A B)" '4 4'
}

@test "SUSPEND QMGR and PUT(DISABLED) turn new messages away, while any other member will have them" {
	hosts 'DEFBIND(NOTFIXED)' A B
	on A 'SUSPEND QMGR @ MODE(QUIESCE)'
	turn A FRONT
	shows FRONT 'CLUSQMGR(A) WHERE(SUSPEND EQ YES)'
	seq 4 | qput -m FRONT PAY
	assert_equal "$(waiting FRONT A B)" '0 4'
	on B 'ALTER QLOCAL(PAY) PUT(DISABLED)'
	on FRONT "STOP CHANNEL($CLUSTER.B)"
	turn B FRONT
	seq 2 | qput -m FRONT PAY
	assert_equal "$(waiting FRONT A B)" '2 4'
	on A 'RESUME QMGR @' 'ALTER QLOCAL(PAY) PUT(DISABLED)'
	turn A FRONT
	shows FRONT 'CLUSQMGR(A) WHERE(SUSPEND EQ NO)'
	run -75 qput -m FRONT PAY -d x
	assert_output --partial 'puts to PAY are inhibited'
	run -10 qadmin -m A -c 'SUSPEND QMGR CLUSTER(OTHER)'
	assert_output --partial 'not in the cluster OTHER'
}

@test "a put that is waiting for one instance goes to another when that one is inhibited" {
	hosts 'DEFBIND(NOTFIXED)' A
	on FRONT 'DEFINE QLOCAL(PAY) @ DEFBIND(NOTFIXED) MAXDEPTH(1)' 'ALTER QMGR PERFMEV(ENABLED)'
	qput -m FRONT PAY -d first
	background qput -m FRONT PAY -d second -w 60
	wait_until holds FRONT SYSTEM.ADMIN.PERFM.EVENT 1
	on FRONT 'ALTER QLOCAL(PAY) PUT(DISABLED)'
	assert_exit 0 $!
	assert_equal "$(waiting FRONT A)" 1
}

@test "a dead letter stays on its member, though the DEADQ is a cluster queue" {
	join A 'DEFINE QLOCAL(LETTERS) @'
	join B 'DEFINE QLOCAL(ASK)' 'DEFINE QLOCAL(LETTERS) @ CLWLUSEQ(ANY)' \
		'ALTER QMGR DEADQ(LETTERS)' 'SUSPEND QMGR @'
	turn
	qput -m B ASK -d one -d two --reply-to GONE
	qwork -m B ASK --reply -- cat
	assert_equal "$(depths LETTERS B) $(waiting B A)" '2 0'
}

@test "a reply and a report find their way back to a member that has only just joined" {
	join BACK 'DEFINE QLOCAL(ASK) @'
	turn BACK
	serve BACK
	background qwork -m BACK ASK --follow --reply -- sed s/pay/paid/
	join FRONT 'DEFINE QLOCAL(NEWS)'
	turn FRONT
	qput -m FRONT ASK -d 'pay 1' --report coa --reply-to NEWS
	serve FRONT
	assert_equal "$(qrequest -m FRONT ASK -d 'pay 2' -w 30)" 'paid 2'
	wait_until depths_are 2 NEWS FRONT
}

@test "a gateway's aliases lead into the cluster, for an outsider too" {
	hosts 'DEFBIND(NOTFIXED)' A B
	on FRONT "DEFINE QREMOTE(ANYONE) RNAME('') RQMNAME('') DEFBIND(NOTFIXED)" \
		"DEFINE CHANNEL(G$CLUSTER) CHLTYPE(RCVR)" 'DEFINE QALIAS(DUES) TARGET(PAY) DEFBIND(NOTFIXED)'
	on B "DEFINE QREMOTE(REGION) RNAME('') RQMNAME('') @"
	on A 'DEFINE QREMOTE(THERE) RNAME(PAY) RQMNAME(REGION)'
	member OUTSIDE
	sender OUTSIDE ANYONE "G$CLUSTER"
	on OUTSIDE 'ALTER QREMOTE(OUT) RNAME(PAY)'
	seq 6 | qput -m OUTSIDE OUT
	seq 2 | qput -m FRONT DUES
	turn OUTSIDE FRONT FRONT B A
	qput -m A THERE -d x
	turn A B
	assert_equal "$(depths PAY A B)" '4 5'
}

@test "a publication reaches each subscriber in the cluster once" {
	join A "DEFINE TOPIC(RATES) TOPICSTR('rates') @ DEFPRTY(6)" 'DEFINE QLOCAL(IN)' \
		"DEFINE SUB(S) TOPICSTR('rates/#') DEST(IN)"
	join B 'DEFINE QLOCAL(IN)' 'DEFINE QLOCAL(ALL)' 'DEFINE QLOCAL(OWN)' \
		"DEFINE SUB(S) TOPICSTR('+/eur') DEST(IN) SELECTOR('size > 1')" \
		"DEFINE SUB(ALL) TOPICSTR('#') DEST(ALL)" "DEFINE SUB(OWN) TOPICSTR('#') DEST(OWN) SUBSCOPE(QMGR)"
	join C 'DEFINE QLOCAL(IN)' "DEFINE SUB(S) TOPICSTR('secret/plans') DEST(IN)"
	turn A B C A
	on C "DEFINE TOPIC(HOME) TOPICSTR('rates/home') PUBSCOPE(QMGR)" \
		'DEFINE QALIAS(RATES) TARGET(RATES) TARGTYPE(TOPIC)'
	qpub -m C rates/eur -d small --property size:int32=1
	qpub -m C rates/eur -d large --property size:int32=2
	qput -m C RATES -d bare
	qpub -m C rates/home -d private
	qpub -m C other/eur -d unclustered --property size:int32=2
	assert_equal "$(waiting C A B)" '3 3'
	turn C A B A
	assert_equal "$(qget -m A IN --printf '{body} {topic} {priority},')" \
		'small rates/eur 6,large rates/eur 6,bare rates 0,'
	assert_equal "$(qget -m B IN)" large
	assert_equal "$(depths ALL B) $(depths OWN B) $(waiting A B C) $(waiting B A C)" '3 0 0 0 0 0'
	shows C "TCLUSTER(RATES) WHERE(CLUSQMGR EQ A)"
	run ! grep -rq secret/plans "$NATS_DIR/1/jetstream"
}

@test "a receiver publishes and puts only where its MCAUSER may" {
	join A "DEFINE TOPIC(T) TOPICSTR('t') @" 'DEFINE QLOCAL(PAY) @' "DEFINE SUB(S) TOPICSTR('t') DEST(PAY)" \
		"SET AUTHREC PROFILE(T) OBJTYPE(TOPIC) PRINCIPAL('61001') AUTHADD(SUB)" \
		"SET AUTHREC PROFILE(PAY) OBJTYPE(QUEUE) PRINCIPAL('61001') AUTHADD(GET)"
	alter_receiver A "MCAUSER('61001')"
	join B
	turn
	qpub -m B t -d x
	qput -m B PAY -d y
	turn B
	run -1 qchannel -m A
	assert_output --partial 'reason 2035'
	assert_equal "$(depths PAY A) $(depths SYSTEM.DEAD.LETTER.QUEUE A)" '0 2'
}

@test "one script with +QMNAME+ and listeners' addresses serves every member, in two clusters" {
	local qmgr far=A.RATHER.LONG.NAME.FOR.A.MEMBER

	for qmgr in ONE $far; do
		member "$qmgr"
		on "$qmgr" "ALTER QMGR REPOS($CLUSTER)" "DEFINE NAMELIST(BOTH) NAMES($CLUSTER, X$CLUSTER)" \
			"DEFINE CHANNEL($CLUSTER.+QMNAME+) CHLTYPE(CLUSRCVR) CLUSNL(BOTH) CONNAME(+CONNAME+)" \
			"DEFINE CHANNEL($CLUSTER.ONE) CHLTYPE(CLUSSDR) @ CONNAME('127.0.0.1(1)')"
	done
	on $far 'DEFINE QLOCAL(PAY) CLUSNL(BOTH)' "START CHANNEL($CLUSTER.$far)"
	turn $far ONE
	qput -m ONE PAY -d x
	turn ONE $far
	assert_equal "$(qget -m $far PAY)" x
	run -0 qadmin -m ONE --json -c 'DISPLAY QCLUSTER(P*)'
	assert_equal "$(jq -r '"\(.cluster) \(.clusqmgr) \(.clusqt)"' <<<"$output")" \
		"$CLUSTER $far QLOCAL"$'\n'"X$CLUSTER $far QLOCAL"
	run -0 qadmin -m $far --json -c 'DISPLAY CHSTATUS(*)'
	assert_equal "$(jq -r '"\(.channel) \(.chltype)"' <<<"$output")" \
		"$CLUSTER.$far CLUSRCVR"$'\n'"$CLUSTER.ONE CLUSSDR"
}

@test "a member leaves with its channel or by RESET CLUSTER, and what waits for it keeps its sender" {
	hosts 'DEFBIND(NOTFIXED)' A B
	serve A
	await_members A 'AVAIL EQ UP' A
	wait_until shows A 'CLUSQMGR(FRONT)'
	seq 2 | qput -m FRONT PAY
	on A "DELETE CHANNEL($CLUSTER.A)"
	on FRONT 'RESET @ QMNAME(B) ACTION(FORCEREMOVE) QUEUES(YES)'
	serve FRONT
	wait_until eval '! shows FRONT "QCLUSTER(PAY)"'
	run -66 qput -m FRONT PAY -d x
	wait_until shows FRONT "CHSTATUS($CLUSTER.B) WHERE(CURMSGS EQ 1)"
	run -10 qadmin -m FRONT -c "RESET CLUSTER($CLUSTER) QMNAME(NOBODY) ACTION(FORCEREMOVE)"
	assert_output --partial 'has no member NOBODY'
	run -10 qadmin -m A -c 'DISPLAY CLUSQMGR(*)'
	assert_output --partial 'A is in no cluster'
	serve B
	wait_until depths_are 1 PAY B
	wait_until shows FRONT 'QCLUSTER(PAY)'
}

@test "a second queue manager of the same name is kept out, and nonsense in the bucket is passed over" {
	join A 'DEFINE QLOCAL(PAY) @'
	turn
	qctl init -m elsewhere/A
	on elsewhere/A "ALTER QMGR NATSURL('$NATS_URL')" "DEFINE CHANNEL($CLUSTER.TWIN) CHLTYPE(CLUSRCVR) @"
	run -75 qchannel -m elsewhere/A
	assert_output --partial 'another queue manager named A'
	nats_request 1 "\$KV.QDECK_CLUSTER_$CLUSTER.advert.B" 'no advert'
	on elsewhere/A 'RESET @ QMNAME(A) ACTION(FORCEREMOVE)'
	run -0 qchannel -m elsewhere/A
	assert_output --partial 'passing over what is no advert'
	run -75 qchannel -m A
}

@test "an advert speaks for its own member alone, and its texts reach no terminal raw" {
	local bucket="\$KV.QDECK_CLUSTER_$CLUSTER"

	join B 'DEFINE QLOCAL(IN)'
	join FRONT 'DEFINE QREMOTE(OUT) RNAME(IN) RQMNAME(B)'
	turn
	nats_request 1 "$bucket.advert.A" "CLUSQMGR|A|CLUSTER|$CLUSTER|CHANNEL|$CLUSTER.A||CLUSQMGR|B||"
	nats_request 1 "$bucket.advert.C" "CLUSQMGR|C|CLUSTER|$CLUSTER|CHANNEL|$CLUSTER.C|DESCR|"$'\e[2J||'
	turn FRONT
	qput -m FRONT OUT -d x
	assert_equal "$(waiting FRONT B)" 1
	run -0 qadmin -m FRONT -c 'DISPLAY CLUSQMGR(C)'
	assert_output --partial '[2J'
	refute_output --partial $'\e'
}

@test "a running member advertises again when the bucket is emptied" {
	join A 'DEFINE QLOCAL(PAY) @'
	join B
	turn B
	serve A
	wait_until shows A 'CLUSQMGR(B)'
	nats_request 1 "\$JS.API.STREAM.PURGE.KV_QDECK_CLUSTER_$CLUSTER"
	serve B
	wait_until shows B 'QCLUSTER(PAY)'
}

@test "an SDR with the name of a member's channel is warned of, and that member is avoided" {
	hosts 'DEFBIND(NOTFIXED)' A B
	sender FRONT PLAIN "$CLUSTER.A"
	nats_request 1 "\$KV.QDECK_CLUSTER_$CLUSTER.pulse.A" 999
	nats_request 1 "\$KV.QDECK_CLUSTER_$CLUSTER.pulse.B" 999
	run -0 qchannel -m FRONT
	assert_output --partial 'delete that SDR'
	seq 4 | qput -m FRONT PAY
	assert_equal "$(waiting FRONT A B)" '0 4'
}

@test "a member that takes over another's channel passes nothing round, and has its own attributes" {
	hosts '' A
	qput -m FRONT PAY -d 'for A'
	member HEIR
	on HEIR "DEFINE CHANNEL($CLUSTER.A) CHLTYPE(CLUSRCVR) @" "RESET CHANNEL($CLUSTER.A)" \
		'DEFINE QLOCAL(DUES) @'
	turn FRONT
	run -1 qchannel -m HEIR
	assert_output --partial 'whose channel has this name too'
	assert_equal "$(qget -m HEIR SYSTEM.DEAD.LETTER.QUEUE --printf '{body} {reason}')" 'for A 2087'

	on HEIR "ALTER CHANNEL($CLUSTER.A) CHLTYPE(CLUSRCVR) MAXMSGL(2)" 'RESET @ QMNAME(A) ACTION(FORCEREMOVE)'
	turn HEIR FRONT
	qput -m FRONT DUES -d long
	run -1 qchannel -m FRONT
	assert_output --partial '(MAXMSGL 2)'
}

@test "what was on its way to a member that is gone can be given to the rest" {
	hosts 'DEFBIND(NOTFIXED)' A B
	seq 4 | qput -m FRONT PAY
	turn FRONT
	seq 5 6 | qput -m FRONT PAY
	on FRONT 'RESET @ QMNAME(B) ACTION(FORCEREMOVE)'
	turn FRONT
	on FRONT "STOP CHANNEL($CLUSTER.B)" "RESOLVE CHANNEL($CLUSTER.B) ACTION(BACKOUT)"
	qmove -m FRONT "SYSTEM.CLUSTER.TRANSMIT.$CLUSTER.B" PAY --where "remote_queue = 'PAY'"
	turn FRONT A
	assert_equal "$(qget -m A PAY | xargs)" '1 3 5 2 4 6'
}
