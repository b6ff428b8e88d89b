# one-channel.bash - a server for the file, and a pair for each test; `load` it after channels.
# shellcheck shell=bash

load one-server

setup() {
	common_setup
	pair
}

# One run of each end, never together.
cross() {
	qchannel -m HERE && qchannel -m THERE
}

# stream ACTION [BODY] - ask the server about the channel's stream.
stream() {
	nats_request 1 "\$JS.API.STREAM.$1.$STREAM" "${2:-}"
}

# limit_stream MEMBERS [UPDATE] - as an operator may.
limit_stream() {
	stream "${2:-CREATE}" \
		"{\"name\":\"$STREAM\",\"subjects\":[\"qdeck.channel.$CHANNEL.*\"],\"discard\":\"new\",$1}"
}

assert_arrived() {
	assert_equal "$(qget -m THERE IN)" "$1"
}

dead_letters() {
	qget -m "$1" SYSTEM.DEAD.LETTER.QUEUE -f jsonl |
		jq -r '"\(.body[:20]) \(.dead_letter | "\(.reason) \(.dest)@\(.dest_qmgr)")"'
}
