# dispatch.bash - qdispatch beside what people would write instead.
#
# Each run delivers a queue of 256-byte events to the test server on loopback, which answers at once,
# and makes each removal durable.  The floor is curl(1) posting as many bodies on one connection,
# with no queue and no sync.  The peer is qwork running curl for each event.  A server that takes
# 5 ms shows what workers gain.  A file is compared with qget appending to one.
# shellcheck shell=bash
# shellcheck disable=SC2154

# dispatch_seconds QUEUE COUNT COMMAND... - the median time that it takes to empty the queue.
dispatch_seconds() {
	local queue=$1 count=$2 times=()

	shift 2
	for ((round = 0; round < repeats; round++)); do
		head -n "$count" million | qput "$queue"
		truncate -s 0 web/requests web/accepted delivered
		sync -f .
		times+=("$(seconds "$@")")
		expect_depth "$queue" 0
		(($(cat web/accepted delivered | wc -l) == count))
	done
	median "${times[@]}"
}

dispatch_rows() {
	local url=$1 count=5000 few=200 many=IBEV.UNORDERED.MANY ours other

	fresh ONE $many FILE PEER
	qdispatch set ONE --url "$url"
	qdispatch set $many --url "$url" --max 16
	qdispatch set FILE --file delivered

	ours=$(dispatch_seconds ONE $count qdispatch run ONE)
	measure "$repeats" curl --silent --data "$body" "$url/[1-$count]"
	row 'dispatch to HTTP, in order' "$(rate "$(calculate "$count / $ours")")" \
		"curl with no queue $(rate "$(calculate "$count / ${figures[0]}")")" \
		"$ours / ${figures[0]}" most 4
	other=$(dispatch_seconds PEER $few qwork PEER -- curl --silent --data-binary @- "$url")
	row 'the same' "$(rate "$(calculate "$count / $ours")")" \
		"qwork and curl $(rate "$(calculate "$few / $other")")" "$count / $ours * $other / $few" least 10

	echo '200 delay=5' >web/script
	ours=$(dispatch_seconds $many $count qdispatch run $many)
	other=$(dispatch_seconds ONE $few qdispatch run ONE)
	row 'dispatch to a 5 ms server, 16 workers' "$(rate "$(calculate "$count / $ours")")" \
		"one worker $(rate "$(calculate "$few / $other")")" "$count / $ours * $other / $few" least 12

	ours=$(dispatch_seconds FILE "$million" qdispatch run FILE)
	other=$(dispatch_seconds PEER "$million" sh -c 'qget PEER >>delivered')
	row 'dispatch 1,000,000 to a file' "$(duration "$ours")" "qget $(duration "$other")" \
		"$ours / $other" most 2
}

bench_dispatch() (
	export no_proxy='*'
	mkdir web
	"$(dirname "$(command -v qdispatch)")/../test/http/server" web &
	server=$!
	trap 'kill "$server"; rm -rf web delivered' EXIT
	until [[ -s web/port ]]; do
		kill -0 "$server"
		sleep 0.01
	done
	dispatch_rows "http://127.0.0.1:$(<web/port)"
)
