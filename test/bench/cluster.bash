# cluster.bash - a load dealt out among three members, beside the same load on a local queue.
#
# The queue has DEFBIND(NOTFIXED), so each message is a turn and each commit has three transmission
# queues.  Only qput is timed; the members have met once, on one server, which is then stopped.

# shellcheck source=test/nats.bash
source "${BASH_SOURCE[0]%/*}/../nats.bash"
# shellcheck source=test/channels.bash
source "${BASH_SOURCE[0]%/*}/../channels.bash"
# shellcheck source=test/cluster.bash
source "${BASH_SOURCE[0]%/*}/../cluster.bash"

bench_cluster() (
	count=600000 plains=() dealings=()
	export QDECK_HOME=$PWD/members

	trap nats_stop EXIT
	TMPDIR=$PWD nats_start 1
	found_cluster
	for qmgr in A B C; do
		join $qmgr 'DEFINE QLOCAL(PAY) @ DEFBIND(NOTFIXED)'
	done
	join FRONT 'DEFINE QLOCAL(HERE)'
	turn
	nats_stop
	lines $count >bodies
	for ((round = 1; round <= ${repeats:?}; round++)); do
		plains+=("$(seconds qput -m FRONT HERE bodies)")
		dealings+=("$(seconds qput -m FRONT PAY bodies)")
		[[ $(waiting FRONT B) == $((round * count / 3)) ]]
	done
	plain=$(median "${plains[@]}")
	dealing=$(median "${dealings[@]}")
	row 'a load on a cluster queue' "$(rate "$(calculate "$count / $dealing")")" \
		"a local queue $(rate "$(calculate "$count / $plain")")" "$plain / $dealing" least 0.5
	rm -r bodies log members
)
