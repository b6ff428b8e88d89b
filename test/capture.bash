# capture.bash - what the tests of qcapture share; load it after helper.
# shellcheck shell=bash

export DEAD=SYSTEM.DEAD.LETTER.QUEUE

# compile PROGRAM... - for setup_file: build programs of testdata/capture onto the PATH.
compile() {
	local program

	export PATH=$BATS_FILE_TMPDIR:$PATH COB_LIBRARY_PATH=$BATS_FILE_TMPDIR
	! grep -sq libcob "$BUILD/left-out" || return 0
	for program in "$@"; do
		cobc -x -I "$TESTDATA/capture" -o "$BATS_FILE_TMPDIR/$program" \
			"$TESTDATA/capture/$program.cob"
	done
}

# needs LIBRARY... - skip the test in a build that left one out.
needs() {
	local library

	for library in "$@"; do
		! grep -sq "$library" "$BUILD/left-out" || skip "this build has no $library"
	done
}

# capture ATTRIBUTES [CONTENT] - print an <event-capture>.
capture() {
	printf '<event-capture %s>%s</event-capture>' "$1" "${2:-}"
}

# binding NAME CAPTURES [PROPERTY=VALUE...] - print a binding, by default to the queue NAME.
binding() {
	local name=$1 captures=$2 property

	shift 2
	[[ "$* ${ADAPTER:-}" =~ queue-name=|topic=|Dispatch ]] || set -- "$@" "queue-name=$name"
	echo '<?xml version="1.0" encoding="UTF-8"?>'
	echo "<event-binding name='$name'>"
	echo "<capture-specification>$captures</capture-specification>"
	echo "<event-emission><adapter-name>${ADAPTER:-MQAdapter}</adapter-name><adapter-properties>"
	for property in "$@"; do
		echo "<property name='${property%%=*}' value='${property#*=}'/>"
	done
	echo '</adapter-properties></event-emission></event-binding>'
}

# install_binding NAME CAPTURES [PROPERTY=VALUE...] - install it, and create its queue.
install_binding() {
	binding "$@" >"$1.xml"
	qcapture install --create "$1.xml"
}

# events QUEUE FILTER - take the events, and print what a jq filter makes of each, on one line.
events() {
	qget "$1" | jq -r "[$2] | map(tostring) | join(\" \")" | paste -s -d '|'
}

# assert_counts BINDING 'CAPTURED EMITTED FAILED BACKED-OUT'
assert_counts() {
	assert_equal "$(qcapture list --json "$1" |
		jq -r '[.captured, .emitted, .failed, .backed_out] | join(" ")')" "$2"
}
