# dispatch.bash - what the tests of qdispatch share; load it after helper.
# shellcheck shell=bash
# shellcheck disable=SC2034

FAST=IBEV.UNORDERED.FAST SLOW=IBEV.UNORDERED.SLOW DLQ=SYSTEM.DEAD.LETTER.QUEUE
QUICKLY=(--retry-delay 10ms --max-retry-delay 40ms)

# shown QUEUE FILTER - print what a jq filter makes of the queue's display.
shown() {
	qdispatch display --json "$1" | jq -rc "$2"
}

# shows QUEUE CONDITION - a condition for wait_until.
shows() {
	[[ $(shown "$@") == true ]]
}

# follow [ARGUMENT...] - start a run that lasts; its id is in dispatcher, and its notes in notes.
follow() {
	background qdispatch run --follow "$@" 2>>notes
	dispatcher=$!
}

stop_following() {
	kill "$dispatcher"
	assert_exit 0 "$dispatcher"
}

assert_no_blame() {
	assert_equal "$(qbrowse "$1" --where 'backout_count > 0')" ''
	assert_depth $DLQ 0
}

# assert_all_once FILE COUNT - it has the numbers from 1, in any order.
assert_all_once() {
	assert_equal "$(sort -n "$1")" "$(seq "$2")"
}
