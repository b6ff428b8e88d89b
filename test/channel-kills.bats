# A channel on three servers, while each of its parts is killed.  `make torture` does it at length.
# passes: plain
load helper
load nats
load channels

ROUNDS=${KILL_ROUNDS:-1}
SHARE=25000 # messages for each kill, and as many again in the end

teardown() {
	common_teardown
	nats_stop
}

# Slowed, so that a kill finds batches at every stage.
run_end() {
	background qchannel -m "$1" --follow --rate 50000 --commit-every 500 2>>"$1.log"
	ends[$1]=$!
}

# Puts the next share, and returns once it has begun to arrive.
flow() {
	seq $((total + 1)) $((total + SHARE)) | qput -m HERE OUT
	WAIT_SECONDS=120 wait_until holds THERE IN $((total + 1 + RANDOM % 5000))
	total=$((total + SHARE))
}

kill_end() {
	flow
	kill -KILL "${ends[$1]}"
	assert_exit 137 "${ends[$1]}"
	run_end "$1"
}

find_leader() {
	leader=$(nats_leader "$STREAM")
}

# Every other time it is cut off instead, and wakes up believing that it still leads.
lose_leader() {
	wait_until find_leader
	flow
	if ((round % 2 == 0)); then
		nats_kill "$leader"
	else
		kill -STOP "$(nats_pid "$leader")"
	fi
	flow
	((round + 1 < ROUNDS)) || return 0
	if ((round % 2 == 0)); then
		nats_restart "$leader"
	else
		kill -CONT "$(nats_pid "$leader")"
	fi
	nats_wait nats_is_ready
}

@test "100,000 messages arrive once and in order while the sender, the receiver and the leader are killed" {
	local -A ends
	local total=0 leader round

	nats_start 3
	pair
	run_end HERE
	run_end THERE
	for ((round = 0; round < ROUNDS; round++)); do
		kill_end HERE
		kill_end THERE
		lose_leader
	done
	WAIT_SECONDS=120 wait_until status_is HERE lstseqno $total
	qget -m THERE IN | cmp - <(seq $((ROUNDS * 100000)))
	assert_equal "$(status_of HERE '"curmsgs", .xqmsgsa' | xargs)" '0 0'
	cat HERE.log THERE.log >&2
}
