# A channel and a shared queue on three servers, while each of their parts is killed.  One server
# leads both streams, so that they sit out one election.  `make torture-nats` does it at length.
# passes: plain, for speed
load helper
load nats
load channels
load shared

KILLS=${KILL_ROUNDS:-1}
FREEZES=${FREEZE_ROUNDS:-0}    # for the channel alone; see CAVEATS in qdeck-shared(7)
SHARE=25000                    # across the channel for each kill, and as many again in the end
COUNT=${SHARED_MESSAGES:-2000} # through the shared queue in each round

# ---- The channel ----

# Slowed, so that a kill finds batches at every stage.
run_end() {
	background qchannel -m "$1" --follow --rate 50000 --commit-every 500 2>>"$1.log"
	ends[$1]=$!
}

# flow [WAITER] - put the next share, and return once it has begun to arrive.
flow() {
	seq $((total + 1)) $((total + SHARE)) | qput -m HERE OUT
	"${1:-wait_until}" holds THERE IN $((total + 1 + RANDOM % 5000))
	total=$((total + SHARE))
}

kill_end() {
	flow
	kill -KILL "${ends[$1]}"
	assert_exit 137 "${ends[$1]}"
	run_end "$1"
}

# ---- The shared queue ----

has_got() {
	(($(sort -u got | wc -l) >= $1))
}

# The second half comes as the leader is lost.
records() {
	seq -f "$round-%.0f" $((COUNT / 2))
	wait_until test -e "losing-$round"
	seq -f "$round-%.0f" $((COUNT / 2 + 1)) "$COUNT"
}

# A reader that is cut off for its TAKEOVER gives up, and a service manager would start it again.
keep_reading() {
	until qget -m THERE Q --follow --commit-every 50; do sleep 0.1; done
}

# A member dies with a message in its hands.  The servers use the TAKEOVER of the one that gets.
lose_member() {
	mqsc HERE 'DEFINE QLOCAL(Q) QSGDISP(SHARED) TAKEOVER(120)'
	mqsc THERE 'DEFINE QLOCAL(Q) QSGDISP(SHARED) TAKEOVER(3)'
	echo held | tee put | qput -m HERE Q
	hold Q -m THERE
	kill_tree $!
}

# ---- The servers ----

has_one_leader() {
	local other

	leader=$(nats_leader "$STREAM") && other=$(nats_leader QDECK_SHARED_Q) || return
	((leader == other)) && return
	nats_request 1 '$JS.API.STREAM.LEADER.STEPDOWN.QDECK_SHARED_Q' >/dev/null
	return 1
}

# Until each of the four streams has three good copies, the loss of a server is one too many.
streams_are_whole() {
	local n

	for n in 1 2 3; do
		nats_streams $n | jq --arg self n$n 'select(.cluster.leader == $self) |
			[.cluster.replicas[] | select(.current and .lag == null)] | length'
	done | paste -sd ' ' | grep -qx '2 2 2 2'
}

kill_leader() {
	local leader producer

	nats_wait has_one_leader
	background qput -m HERE Q --commit-every 100 < <(records)
	producer=$!
	seq -f "$round-%.0f" "$COUNT" >>put
	wait_until has_got $((round * COUNT + COUNT / 4))
	flow
	touch "losing-$round"
	nats_kill "$leader"
	flow nats_wait
	assert_exit 0 $producer
	nats_wait has_got $(((round + 1) * COUNT + 1))
	((round + 1 < KILLS + FREEZES)) || return 0
	nats_restart "$leader"
	nats_wait nats_is_ready
	nats_wait streams_are_whole
}

# It wakes up believing that it still leads.
freeze_leader() {
	local leader

	leader=$(nats_wait nats_leader "$STREAM")
	flow
	kill -STOP "$(nats_pid "$leader")"
	flow nats_wait
	kill -CONT "$(nats_pid "$leader")"
	nats_wait nats_is_ready
}

assert_shared_is_whole() {
	sort -u got | cmp - <(sort put)
	assert_equal "$(nats_streams "$(nats_wait nats_leader QDECK_SHARED_Q)" |
		jq -r 'select(.name == "QDECK_SHARED_Q") | [.config.num_replicas, .config.retention, .state.last_seq] | join(" ")')" \
		"3 workqueue $(wc -l <put)"
	echo "# $(($(wc -l <got) - $(wc -l <put))) of $(wc -l <put) shared messages were got twice" >&3
}

@test "100,000 messages cross once and in order, and a shared queue loses none, whatever is killed" {
	local -x WAIT_SECONDS=180
	local -A ends
	local total=0 round

	nats_start 3
	pair
	mqsc HERE 'ALTER QMGR NATSWAIT(2000)'
	mqsc THERE 'ALTER QMGR NATSWAIT(2000)'
	run_end HERE
	run_end THERE
	lose_member
	background keep_reading >>got 2>reader.log
	for ((round = 0; round < KILLS; round++)); do
		kill_end HERE
		kill_end THERE
		kill_leader
	done
	assert_shared_is_whole
	for ((round = 0; round < FREEZES; round++)); do
		kill_end HERE
		kill_end THERE
		freeze_leader
	done

	wait_until status_is HERE lstseqno $total
	qget -m THERE IN | cmp - <(seq $(((KILLS + FREEZES) * 100000)))
	assert_equal "$(status_of HERE '"curmsgs", .xqmsgsa' | xargs)" '0 0'
	cat ./*.log >&2
}
