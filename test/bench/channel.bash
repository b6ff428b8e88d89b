# channel.bash - a channel beside plain asynchronous JetStream publishing of the same messages.
#
# Three servers on loopback, and streams of three replicas.  The peer publishes each message with
# libnats, 4,096 in flight, and is done at the last acknowledgement; nobody reads them.  The channel
# has its default attributes and does the whole job: it is timed from a loaded transmission queue
# until the sender, and then the receiver, has exited with every message committed.

# shellcheck source=test/nats.bash
source "${BASH_SOURCE[0]%/*}/../nats.bash"
# shellcheck source=test/channels.bash
source "${BASH_SOURCE[0]%/*}/../channels.bash"

# They join the peers, so that a failure ends them too.
start_cluster() {
	local n

	TMPDIR=$PWD nats_start 3
	for n in 1 2 3; do
		servers+=("$(nats_pid $n)")
	done
}

stop_cluster() {
	servers=()
	nats_stop
}

plain_stream() {
	nats_request 1 "\$JS.API.STREAM.$1.PLAIN" "${2:-}"
}

time_plain_publishing() {
	plain_stream CREATE '{"name":"PLAIN","subjects":["plain"],"num_replicas":3}' >/dev/null
	seconds jetstream "nats://127.0.0.1:$(nats_port "$(nats_leader PLAIN)" client)" bodies
	[[ $(plain_stream INFO | jq .state.messages) == "$1" ]]
	plain_stream DELETE >/dev/null
}

bench_channel() {
	local count=200000 plains=() sends=() wholes=() plain send whole round
	local -x QDECK_HOME=$PWD/ends

	lines $count >bodies
	start_cluster
	pair
	mqsc HERE "PING CHANNEL($CHANNEL)"
	for ((round = 0; round < ${repeats:?}; round++)); do
		plains+=("$(time_plain_publishing $count)")
		qput -m HERE OUT bodies
		sync -f .
		sends+=("$(seconds qchannel -m HERE 2>/dev/null)")
		wholes+=("$(calculate "${sends[-1]} + $(seconds qchannel -m THERE 2>/dev/null)")")
		qget -m THERE IN | cmp - bodies
	done
	stop_cluster
	plain=$(median "${plains[@]}")
	send=$(median "${sends[@]}")
	whole=$(median "${wholes[@]}")
	row 'a channel, queue to queue' "$(rate "$(calculate "$count / $whole")")" \
		"JetStream publishing $(rate "$(calculate "$count / $plain")"); the sender alone $(rate "$(calculate "$count / $send")")" \
		"$plain / $whole" least 1
	rm -r bodies ends
}
