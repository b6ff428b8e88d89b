# helper.bash - what every bats file shares; start a file with `load helper`.
#
# Each test runs in an empty directory with an empty QDECK_HOME, and finds the tools on its PATH.
# A file with a setup or teardown of its own calls common_setup or common_teardown from it.
# shellcheck shell=bash

bats_require_minimum_version 1.5.0

# load_library NAME - as bats_load_library, whose process for each part would double a test's cost.
load_library() {
	local IFS=: directory part

	for directory in ${BATS_LIB_PATH:-} /usr/lib/bats /usr/local/lib/bats /usr/lib; do
		[[ -d $directory/$1/src ]] || continue
		for part in "$directory/$1"/src/*.bash; do
			# shellcheck source=/dev/null
			source "$part"
		done
		return
	done
	echo "$1 is not installed; run make deps, or set BATS_LIB_PATH" >&2
	return 1
}

load_library bats-support
load_library bats-assert

ROOT=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
BUILD=$(realpath -m "${QDECK_BUILD:-$ROOT/build}")
export ROOT BUILD TESTDATA=$ROOT/testdata

# Now, since bash expands $'\u...' as it reads a test.
export LC_ALL=C.UTF-8

common_setup() {
	unset "${!QDECK_@}" XDG_DATA_HOME MAKEFLAGS MAKELEVEL
	export PATH=$BUILD/bin:$PATH TZ=UTC
	export HOME=$BATS_TEST_TMPDIR/home QDECK_HOME=$BATS_TEST_TMPDIR/qdeck
	# Else ASan reads the clock inside malloc, which under faketime(1) calls malloc and hangs.
	export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}allocator_release_to_os_interval_ms=-1
	mkdir "$HOME" "$QDECK_HOME" "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
	tracked_pids=()
}

common_teardown() {
	local pid

	for pid in "${tracked_pids[@]}"; do
		kill_tree "$pid"
		wait "$pid" 2>/dev/null || true
	done
	# bats would keep every test's queue managers until the last test has run.
	cd / && rm -rf "$QDECK_HOME" "$BATS_TEST_TMPDIR/work"
}

setup() {
	common_setup
}

teardown() {
	common_teardown
}

# background COMMAND... - start a command that teardown ends if the test does not; $! is its id.
# Unlike a plain `&`, it keeps the caller's standard input and does not ignore SIGINT.
background() {
	if [[ $(type -t "$1") == file ]]; then
		set -- env --default-signal "$@"
	fi
	"$@" <&0 3>&- &
	track $!
}

# track PID - have teardown end a process that the test started in another way.
track() {
	tracked_pids+=("$1")
}

# kill_tree PID - send SIGKILL to a process and to its descendants.
kill_tree() {
	local child children

	kill -STOP "$1" 2>/dev/null || return 0
	children=$(cat /proc/"$1"/task/*/children 2>/dev/null) || true
	for child in $children; do
		kill_tree "$child"
	done
	kill -KILL "$1" 2>/dev/null || true
}

# wait_until COMMAND... - repeat a command until it succeeds, for up to WAIT_SECONDS (30).
wait_until() {
	local deadline=$((SECONDS + ${WAIT_SECONDS:-30}))

	until "$@"; do
		if ((SECONDS >= deadline)); then
			fail "gave up waiting until: $*"
			return 1
		fi
		sleep 0.02
	done
}

# has_ended PID - whether a process has exited, reaped or not.
has_ended() {
	! grep -sqE '^State:\s+[^Z[:space:]]' "/proc/$1/status"
}

# assert_exit STATUS PID - wait for a background process, and check how it ended.
assert_exit() {
	local actual=0

	wait_until has_ended "$2" || return
	wait "$2" || actual=$?
	assert_equal "$actual" "$1"
}

# depth_is QUEUE COUNT - a condition for wait_until.
depth_is() {
	[[ $(qdepth --count "$1") == "$2" ]]
}

# assert_depth QUEUE COUNT
assert_depth() {
	assert_equal "$(qdepth --count "$1")" "$2"
}

# has_reader QUEUE - whether it is open for input.
has_reader() {
	[[ $(qdepth --json "$1") == *'"input_handles":'[1-9]* ]]
}

# has_lines FILE COUNT - whether it has at least so many.
has_lines() {
	[[ -f $1 && $(wc -l <"$1") -ge $2 ]]
}

# admin COMMAND... - run MQSC, a command for each argument; its report is shown only if it fails.
admin() {
	local report

	report=$(printf '%s\n' "$@" | qadmin 2>&1) || fail "$report"
}

# fails_with STATUS REASON COMMAND... - the reason is MQ's number.
fails_with() {
	run "-$1" "${@:3}"
	assert_output --partial "[$2 "
}

# without_read_only - filter JSON lines, leaving out the fields that a queue itself gives.
without_read_only() {
	sed -E 's/"(seq|commit_time)":[^,]*,//g'
}

# samples_ending SUFFIX - the files under SAMPLES, one a line.
samples_ending() {
	find -L "${SAMPLES:?name a folder}" -type f -name "*.$1" | sort
}

# damage_log QUEUE TEXT - spoil a byte of TEXT in a log.  Compact first, or the journal heals it.
damage_log() {
	local log=$QDECK_HOME/DEFAULT/queues/$1.qlog offset

	offset=$(grep -aboF -m 1 "$2" "$log" | head -n 1 | cut -d: -f1)
	printf '\377' | dd of="$log" bs=1 seek="${offset:?}" conv=notrunc status=none
}

# is_sanitized - whether the tools under test were built with the sanitizers.
is_sanitized() {
	[[ $BUILD == */sanitize ]]
}

# tool_names - one a line.
tool_names() {
	basename -a -s .c "$ROOT"/bin/*.c
}

# make_in_root ARGUMENT... - run the project's make, apart from any that is running the tests.
make_in_root() {
	env -u MAKEFLAGS -u MAKELEVEL -u DESTDIR make --silent -C "$ROOT" "$@"
}
