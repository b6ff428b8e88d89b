# channels.bash - two queue managers, HERE and THERE, with a channel between; `load` it after nats.
# shellcheck shell=bash

# mqsc QMGR COMMAND... - fail if any does.
mqsc() {
	printf '%s\n' "${@:2}" | qadmin -m "$1" >/dev/null
}

# member QMGR - a new queue manager that knows the servers.
member() {
	qctl init -m "$1"
	mqsc "$1" "ALTER QMGR NATSURL('$NATS_URL')"
}

# sender FROM TO CHANNEL - and the remote queue OUT, which leads to the queue IN at TO.
sender() {
	mqsc "$1" "DEFINE QLOCAL($2) USAGE(XMITQ)" "DEFINE QREMOTE(OUT) RNAME(IN) RQMNAME($2)" \
		"DEFINE CHANNEL($3) CHLTYPE(SDR) XMITQ($2)"
}

# receiver QMGR CHANNEL - and the queue IN.
receiver() {
	mqsc "$1" 'DEFINE QLOCAL(IN)' "DEFINE CHANNEL($2) CHLTYPE(RCVR)"
}

# pair - sets CHANNEL and STREAM to names that no other test on these servers has.
pair() {
	CHANNEL=C$SRANDOM
	export STREAM=QDECK_CHANNEL_$CHANNEL
	member HERE
	member THERE
	sender HERE THERE "$CHANNEL"
	receiver THERE "$CHANNEL"
}

# status_of QMGR COLUMN - of CHANNEL, in lower case as JSON has it.
status_of() {
	qadmin -m "$1" --json -c "DISPLAY CHSTATUS($CHANNEL) ALL" | jq -r ".$2"
}

# status_is QMGR COLUMN VALUE
status_is() {
	qadmin -m "$1" -c "DISPLAY CHSTATUS($CHANNEL) WHERE($2 EQ $3)" &>/dev/null
}

# holds QMGR QUEUE COUNT - whether it has at least so many.
holds() {
	(($(qdepth -m "$1" --count "$2") >= $3))
}
