# cluster.bash - queue managers in one cluster; `load` it after nats and channels.
# shellcheck shell=bash

# found_cluster - sets CLUSTER to a name that no other test on these servers has.
found_cluster() {
	CLUSTER=K$SRANDOM
	MEMBERS=()
	declare -gA RUNS=()
}

# join QMGR [COMMAND...] - a new member.  In a command, @ stands for CLUSTER(name).
join() {
	qctl init -m "$1"
	MEMBERS+=("$1")
	on "$1" "ALTER QMGR NATSURL('$NATS_URL')" \
		"DEFINE CHANNEL($CLUSTER.$1) CHLTYPE(CLUSRCVR) @ HBINT(1)" "${@:2}"
}

# on QMGR COMMAND...
on() {
	local commands=("${@:2}")

	mqsc "$1" "${commands[@]//@/CLUSTER($CLUSTER)}"
}

# alter_receiver QMGR ATTRIBUTES
alter_receiver() {
	mqsc "$1" "ALTER CHANNEL($CLUSTER.$1) CHLTYPE(CLUSRCVR) $2"
}

# turn [QMGR...] - run the channels of each, or of all, once, as cron would.
turn() {
	local qmgr

	(($# > 0)) || set -- "${MEMBERS[@]}"
	for qmgr; do
		qchannel -m "$qmgr" 2>>log
	done
}

# serve QMGR... - run their channels as a service would; RUNS has the processes.
# shellcheck disable=SC2034
serve() {
	local qmgr

	for qmgr; do
		background qchannel -m "$qmgr" --follow 2>>log
		RUNS[$qmgr]=$!
	done
}

# shows QMGR COMMAND - whether a DISPLAY finds anything.
shows() {
	qadmin -m "$1" -c "DISPLAY $2" &>/dev/null
}

# await_members QMGR CONDITION MEMBER... - until it sees each so, as in 'AVAIL EQ UP'.
await_members() {
	local other

	for other in "${@:3}"; do
		wait_until shows "$1" "CLUSQMGR($other) WHERE($2)" || return
	done
}

# depths QUEUE QMGR... - on one line.
depths() {
	local qmgr

	for qmgr in "${@:2}"; do
		qdepth -m "$qmgr" --count "$1"
	done | paste -sd ' '
}

# depths_are 'N...' QUEUE QMGR...
depths_are() {
	[[ $(depths "${@:2}") == "$1" ]]
}

# waiting QMGR MEMBER... - the depths of its transmission queues to those, on one line.
waiting() {
	local other

	for other in "${@:2}"; do
		qdepth -m "$1" --count "SYSTEM.CLUSTER.TRANSMIT.$CLUSTER.$other"
	done | paste -sd ' '
}
