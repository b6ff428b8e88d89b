# Four members on three real servers, while members and servers are lost.
# passes: plain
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

@test "a four-member cluster balances and fails over" {
	local qmgr sent=0 share=${CLUSTER_SHARE:-100} leader

	nats_start 3
	found_cluster
	for qmgr in W X Y Z; do
		join $qmgr 'DEFINE QLOCAL(PAY) @ DEFBIND(NOTFIXED) CLWLUSEQ(ANY)'
	done
	serve W X Y Z
	await_members W 'AVAIL EQ UP' X Y Z
	send $((4 * share))
	wait_until depths_are "$share $share $share $share" PAY W X Y Z

	# One is killed with a share on its way, and the directory's leader with it.
	kill -KILL "${RUNS[Z]}"
	send $((4 * share))
	leader=$(nats_leader "KV_QDECK_CLUSTER_$CLUSTER")
	nats_kill "$leader"
	export WAIT_SECONDS=90
	await_members W 'AVAIL EQ DOWN' Z
	await_members W 'AVAIL EQ UP' X Y
	send $((3 * share))
	serve Z
	wait_until total_is $sent
	assert_equal "$(depths PAY Z)" $((2 * share))

	kill -TERM "${RUNS[X]}"
	assert_exit 0 "${RUNS[X]}"
	await_members W 'AVAIL EQ DOWN' X
	await_members W 'AVAIL EQ UP' Y Z
	send $((3 * share))
	wait_until total_is $sent
	assert_equal "$(depths PAY W X Y Z)" "$((4 * share)) $((3 * share)) $((4 * share)) $((3 * share))"
	for qmgr in W X Y Z; do
		qget -m $qmgr PAY | tee -a all | sort -nc
	done
	sort -n all | cmp - <(seq $sent)
}

total_is() {
	local sum

	sum=$(depths PAY W X Y Z)
	((${sum// /+} == $1))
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
