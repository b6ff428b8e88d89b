# shared.bash - a shared queue beside plain asynchronous JetStream publishing of the same messages.
#
# The servers and the peer are those of channel.bash.  One member loads the queue, and another
# drains it.  Each message is one of the stream's, so the peer's rate is the most that can be had.

bench_shared() {
	local count=100000 plains=() puts=() gets=() plain put get round n
	local -x QDECK_HOME=$PWD/members

	lines $count >bodies
	start_cluster
	for n in EAST WEST; do
		member $n
		mqsc $n 'DEFINE QLOCAL(Q) QSGDISP(SHARED)'
	done
	qdepth -m EAST Q >/dev/null
	for ((round = 0; round < ${repeats:?}; round++)); do
		plains+=("$(time_plain_publishing $count)")
		puts+=("$(seconds qput -m EAST Q bodies 2>/dev/null)")
		gets+=("$(seconds sh -c 'qget -m WEST Q >got' 2>/dev/null)")
		cmp got bodies
	done
	stop_cluster
	plain=$(median "${plains[@]}")
	put=$(median "${puts[@]}")
	get=$(median "${gets[@]}")
	row 'load a shared queue' "$(rate "$(calculate "$count / $put")")" \
		"JetStream publishing $(rate "$(calculate "$count / $plain")"); a drain $(rate "$(calculate "$count / $get")")" \
		"$plain / $put" least 0.5
	rm -r bodies got members
}
