# Whatever fails, a get loses nothing.
load helper

setup() {
	common_setup
	seq 10 >orders
	qput --create ORDERS orders
}

assert_untouched() {
	qbrowse ORDERS | cmp - orders
	assert_equal "$(qbrowse --printf '{backout_count}\n' ORDERS | sort -u)" 0
}

backout_counts() {
	qbrowse --printf '{body}:{backout_count} ' "$@" ORDERS
}

holds() {
	[[ $(qdepth --json ORDERS) == *"\"uncommitted_gets\":$1,"* ]]
}

# start_unread_get - a get into a pipe that is open on descriptor 7, and that nobody reads.
start_unread_get() {
	mkfifo pipe
	exec 7<>pipe
	background qget ORDERS >pipe 7<&-
}

@test "a reader that reads nothing takes nothing" {
	run -74 bash -c 'qget ORDERS | false; exit "${PIPESTATUS[0]}"'
	assert_output --partial 'went away'
	assert_output --partial 'nothing was taken'
	assert_untouched
}

@test "a reader that goes away after part of a batch sends it all back" {
	start_unread_get
	wait_until holds 10
	read -r -u 7 first
	exec 7<&-
	assert_exit 74 $!
	assert_equal "$first" 1
	assert_untouched
}

@test "a batch in a pipe is committed when it has been read, and not before" {
	start_unread_get
	wait_until holds 10
	head -n 10 <&7 | cmp - orders
	assert_exit 0 $!
	assert_depth ORDERS 0
}

@test "output that is full, closed, read-only or past a size limit takes nothing" {
	run -74 bash -c 'qget ORDERS >/dev/full'
	assert_output --partial 'No space left on device'
	run -74 bash -c 'qget ORDERS >&-'
	run -74 bash -c 'qget ORDERS 1<orders'
	truncate -s 1G big
	run -74 bash -c 'ulimit -f 500000; qget ORDERS >>big'
	assert_output --partial 'File too large'
	assert_untouched
}

@test "a file that cannot be synced takes nothing" {
	cc -shared -fPIC -o failing.so "$TESTDATA/fail-output-sync.c"
	run -74 bash -c 'LD_PRELOAD=./failing.so qget ORDERS >got'
	assert_output --partial 'cannot sync standard output'
	assert_untouched
}

@test "a command that fails, is killed, cannot start or reads too little takes nothing" {
	run -69 qget ORDERS -- sh -c 'cat >/dev/null; exit 3'
	assert_output 'qget: sh exited with status 3; nothing was taken'
	run -69 qget ORDERS -- false
	run -69 qget ORDERS -- sh -c 'cat >/dev/null; kill -KILL $$'
	run -69 qget -n 1 ORDERS -- ./no-such-command
	run -69 qget -n 1 ORDERS -- true
	run -69 qget ORDERS -- sh -c 'read -r first'
	assert_output --partial 'did not read all of its input'
	run -75 qget -n 1 ORDERS -- sh -c 'exit 75'
	assert_untouched
}

@test "a command that fails late in a long run takes nothing" {
	seq 11 100000 | tee -a orders | qput ORDERS
	run -69 qget ORDERS -- sh -c 'head -n 90000 >/dev/null; exit 1'
	assert_untouched
}

@test "a message that fails alone has its backouts counted, until BOTHRESH moves it" {
	qadmin -c 'ALTER QLOCAL(ORDERS) BOTHRESH(2)'
	run -69 qget -n 1 ORDERS -- false
	assert_equal "$(backout_counts -n 2)" '1:1 2:0 '
	run -69 qget -n 1 ORDERS -- false
	assert_equal "$(qbrowse --printf '{body} {dest}' SYSTEM.DEAD.LETTER.QUEUE)" '1 ORDERS'
	assert_depth ORDERS 9
}

@test "a failed unit is retried singly, and only the message at fault is blamed" {
	run -69 qget --commit-every 4 ORDERS -- \
		sh -c 'cat >unit; ! grep -qx 7 unit && cat unit >>delivered'
	assert_line --partial 'only 6 messages were taken'
	cmp delivered <(seq 6)
	assert_equal "$(backout_counts)" '7:1 8:0 9:0 10:0 '
}

@test "a last unit that succeeds when it is retried singly ends the run well" {
	run -0 qget --commit-every 99 ORDERS -- sh -c 'read -r one && ! read -r two && echo "$one" >>got'
	cmp got orders
	assert_depth ORDERS 0
}

@test "SIGTERM sends back a batch that has not been read" {
	start_unread_get
	wait_until holds 10
	kill -TERM $!
	assert_exit 143 $!
	assert_untouched
}

@test "SIGTERM commits what has reached a file, so nothing is written twice" {
	background qget --rate 0.001 --commit-every 5 ORDERS >got
	wait_until test -s got
	kill -TERM $!
	assert_exit 143 $!
	qget ORDERS >>got
	cmp got orders
}

@test "SIGTERM stops a command before it sees the end of its input" {
	background qget -w 60 ORDERS -- sh -c 'cat >got; touch finished'
	wait_until cmp -s got orders
	kill -TERM $!
	assert_exit 143 $!
	assert [ ! -e finished ]
	assert_untouched
}

@test "kill -9 counts a backout against a single message, but not against a batch" {
	start_unread_get
	wait_until holds 10
	kill -KILL $!
	assert_exit 137 $!
	assert_untouched
	background qget -n 1 ORDERS >pipe
	wait_until holds 1
	kill -KILL $!
	assert_exit 137 $!
	assert_equal "$(backout_counts -n 2)" '1:1 2:0 '
}

@test "kill -9 at any moment loses nothing, and what was committed never comes back" {
	local total=300000 depth=300000 round

	seq 11 $total | qput ORDERS
	RANDOM=2
	for round in {1..25}; do
		background qget --commit-every 500 ORDERS >got
		sleep "0.0$((RANDOM % 2))$((RANDOM % 10))"
		kill -KILL $! 2>/dev/null || true
		wait $! 2>/dev/null || true
		first=$((total - depth + 1))
		depth=$(qdepth --count ORDERS)
		echo "round $round: from $first, $depth left"
		head -n $((total - depth - first + 1)) got | cmp - <(seq $first $((total - depth)))
	done
	qget ORDERS | cmp - <(seq $((total - depth + 1)) $total)
	qctl check
}

@test "four producers and four consumers deliver every message exactly once, and in order" {
	local -a producers consumers

	qget ORDERS >/dev/null
	for name in a b c d; do
		seq -f "$name%06g" 20000 >"sent.$name"
		background qget --follow --commit-every 300 ORDERS >"got.$name"
		consumers+=($!)
	done
	# One that had not come so far would die of the signal below.
	wait_until eval 'qdepth --json ORDERS | grep -q input_handles.:4'
	for name in a b c d; do
		background qput --commit-every 170 ORDERS "sent.$name"
		producers+=($!)
	done
	for pid in "${producers[@]}"; do
		assert_exit 0 "$pid"
	done
	wait_until depth_is ORDERS 0
	for pid in "${consumers[@]}"; do
		kill -TERM "$pid"
		assert_exit 0 "$pid"
	done
	sort got.* | cmp - <(cat sent.*)
	for file in got.*; do
		sort -s -k 1.1,1.1 "$file" | sort -c
	done
}

@test "a large drain needs little memory, and its disk space comes back" {
	local empty_kib

	empty_kib=$(du -sk "$QDECK_HOME" | cut -f 1)
	seq -f '%0255g' 300000 | tee -a orders | qput ORDERS
	(
		is_sanitized || ulimit -d 32768
		qget ORDERS | cmp - orders
	)
	assert [ "$(du -sk "$QDECK_HOME" | cut -f 1)" -lt $((empty_kib + 4096)) ]
}

@test "damage stops a drain with 74, after what lies before it has been delivered once" {
	seq -f '%0255g' 20000 | tee -a orders | qput ORDERS
	qctl compact ORDERS
	damage_log ORDERS 0019999
	run -74 bash -c 'qget ORDERS >got'
	assert_output --partial MQRC_OBJECT_DAMAGED
	head -n $((20010 - $(qdepth --count ORDERS))) orders | cmp - got
	assert [ -s got ]
	run -74 --separate-stderr qget ORDERS
	assert_output ''
}
