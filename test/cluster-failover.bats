# Four members on three real servers, while members and servers are lost.
# passes: plain, for speed
load helper
load nats
load channels
load cluster

teardown() {
	common_teardown
	nats_stop
}

# send COUNT - from W, each with a number that no other has.
send() {
	seq $((sent + 1)) $((sent + $1)) | qput -m W PAY
	sent=$((sent + $1))
}

total_is() {
	local sum

	sum=$(depths PAY W X Y Z)
	((${sum// /+} == $1))
}

# deals SHARE... - whether what is sent now comes to so many for W, X, Y and Z.  On a busy machine a
# member may miss its turns and be passed over for a moment, so this is a condition to wait for.
deals() {
	local -a before after
	local shares=$* i

	wait_until total_is "$sent" || return
	read -ra before < <(depths PAY W X Y Z)
	send $((${shares// /+}))
	wait_until total_is "$sent" || return
	read -ra after < <(depths PAY W X Y Z)
	for i in 0 1 2 3; do
		((after[i] -= before[i], 1))
	done
	[[ ${after[*]} == "$shares" ]]
}

@test "a four-member cluster balances and fails over" {
	local -x WAIT_SECONDS=120
	local qmgr sent=0 share=${CLUSTER_SHARE:-100} avoided

	nats_start 3
	found_cluster
	for qmgr in W X Y Z; do
		join $qmgr 'DEFINE QLOCAL(PAY) @ DEFBIND(NOTFIXED) CLWLUSEQ(ANY)'
	done
	serve W X Y Z
	await_members W 'AVAIL EQ UP' X Y Z
	wait_until deals "$share" "$share" "$share" "$share"

	# One is killed with a share on its way, and the directory's leader with it.
	kill -KILL "${RUNS[Z]}"
	send $((4 * share))
	nats_kill "$(nats_wait nats_leader "KV_QDECK_CLUSTER_$CLUSTER")"
	await_members W 'AVAIL EQ DOWN' Z
	avoided=$sent
	send $((3 * share))
	serve Z
	wait_until total_is $sent
	(($(qbrowse -m Z PAY | tail -n 1) <= avoided))

	kill -TERM "${RUNS[X]}"
	assert_exit 0 "${RUNS[X]}"
	await_members W 'AVAIL EQ DOWN' X
	await_members W 'AVAIL EQ UP' Y Z
	wait_until deals "$share" 0 "$share" "$share"
	for qmgr in W X Y Z; do
		qget -m $qmgr PAY | tee -a all | sort -nc
	done
	sort -n all | cmp - <(seq $sent)
}

@test "when the servers lose the bucket, names still resolve and the members fill it again" {
	nats_start 1
	found_cluster
	join A 'DEFINE QLOCAL(PAY) @'
	join B
	turn
	nats_kill 1
	rm -r "$NATS_DIR/1/jetstream"
	qput -m B PAY -d one
	nats_restart 1
	turn B
	qput -m B PAY -d two
	turn B A
	assert_equal "$(qget -m A PAY | paste -sd ' ')" 'one two'
	shows A 'CLUSQMGR(B)'
}
