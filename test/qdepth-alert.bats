# qdepth-alert: its limits, its reports, and one raise and one clear for each incident.
load helper

PAGE='echo "$QDECK_EVENT $QDECK_STATE $QDECK_INCIDENT" >>pages; test ! -e pager-down'
DEAD_LETTERS=SYSTEM.DEAD.LETTER.QUEUE

setup() {
	common_setup
	qadmin -c 'DEFINE QLOCAL(ORDERS) MAXDEPTH(10)' >/dev/null
	touch pages
}

# fill DEPTH [QUEUE]
fill() {
	qget "${2:-ORDERS}" >/dev/null
	seq "$1" | qput "${2:-ORDERS}"
}

# check STATUS [ARGUMENT...] - a run with hooks.
check() {
	run "-$1" qdepth-alert --on-raise "$PAGE" --on-clear "$PAGE" "${@:2}"
}

exits_with() {
	local status=0

	"${@:2}" >/dev/null || status=$?
	((status == $1))
}

# assert_pages EVENTS INCIDENTS - the events so far, and how many keys they had.
assert_pages() {
	assert_equal "$(cut -d' ' -f1 pages | xargs)" "$1"
	assert_equal "$(cut -d' ' -f3 pages | sort -u | wc -l)" "$2"
}

@test "by default it warns at 80% of MAXDEPTH and is critical at 100%" {
	fill 7
	run -0 qdepth-alert ORDERS
	assert_output 'QDECK OK - ORDERS has 7 messages | ORDERS=7;8;10;0;10'
	fill 8
	run -1 qdepth-alert ORDERS
	assert_output 'QDECK WARNING - ORDERS has 8 messages (warning at 8) | ORDERS=8;8;10;0;10'
	fill 10
	run -2 qdepth-alert ORDERS
	assert_output --partial 'QDECK CRITICAL - ORDERS has 10 messages (critical at 10)'
}

@test "limits are counts or percentages, and fire at or above their value" {
	fill 3
	run -0 qdepth-alert ORDERS --warn 4
	run -1 qdepth-alert ORDERS --warn 3
	run -0 qdepth-alert ORDERS --warn 31%
	run -2 qdepth-alert ORDERS --warn 1 --crit 30%
}

@test "a queue with the default MAXDEPTH has no threshold until it is given one" {
	qput --create LOOSE -d x
	run -0 qdepth-alert LOOSE
	assert_output --partial 'LOOSE has 1 message, and no threshold | LOOSE=1;;;0;999999999'
	run -0 qdepth-alert
	assert_line --index 0 --partial 'QDECK OK - 3 queues checked, 1 with no threshold |'
	assert_line --index 1 'OK: LOOSE has 1 message, and no threshold'
	run -2 qdepth-alert LOOSE --crit 1
}

@test "one dead letter warns, unless its queue is named with a limit" {
	qput "$DEAD_LETTERS" -d x
	run -1 qdepth-alert --warn 5
	assert_output --partial "$DEAD_LETTERS has 1 dead letter (warning at 1)"
	run -0 qdepth-alert --warn 5 "$DEAD_LETTERS"
	qadmin -c 'ALTER QMGR DEADQ(ORDERS)'
	fill 1
	run -1 qdepth-alert ORDERS
}

@test "what cannot be checked is UNKNOWN, and hides nothing critical" {
	run -3 qdepth-alert ORDERS ORDRES
	assert_output --regexp '^QDECK UNKNOWN - .*ORDRES.*did you mean ORDERS.* \| ORDERS=0;8;10;0;10$'
	run -3 qdepth-alert 'PAY*'
	assert_output --partial 'no queue matches PAY*'
	run -3 qdepth-alert -m ABSENT
	assert_output --regexp '^QDECK UNKNOWN - .*ABSENT'
	run -3 bash -c 'qdepth-alert >/dev/full'
	fill 10
	run -2 qdepth-alert ORDRES ORDERS
}

@test "a wrong command line is UNKNOWN" {
	for words in --nonsense --warn=0 --warn=101% '--warn=5 --crit=4' '--warn=5 --clear-below=6' \
		--oldest=2h,1h '--oldest=,' --remind=1h --on-raise= '--silence=1h --on-raise=true' 'A|B'; do
		read -r -a arguments <<<"$words"
		run -3 qdepth-alert "${arguments[@]}"
		assert_output --partial 'see qdepth-alert --help'
	done
}

@test "the gravest findings lead, each queue counts once, and the rest follow" {
	for queue in A B C D; do
		qput --create "$queue" -d x
	done
	fill 2 D
	run -2 qdepth-alert --warn 1 --crit 2 '?' A
	assert_line --index 0 --regexp '^QDECK CRITICAL - D has .*; A has .*; B has .*; and 1 more \|'
	assert_equal "${#lines[@]}" 5
}

@test "--oldest sees a message that waits, but not one that is delayed" {
	qput ORDERS --delay 1h -d later
	qput --create OTHER -d now
	wait_until exits_with 2 qdepth-alert OTHER --oldest ,50ms
	run -1 qdepth-alert OTHER --oldest 50ms,1h
	assert_output --regexp 'the oldest waiting for .* OTHER:oldest=[0-9.]+s;0.050;3600;0$'
	run -0 qdepth-alert ORDERS --oldest 1ms --stalled 1ms
}

@test "--stalled counts from the last get, or from when there was work" {
	fill 3
	wait_until exits_with 1 qdepth-alert ORDERS --stalled 100ms
	qget -n 1 ORDERS
	run -0 qdepth-alert ORDERS --json
	[[ $output =~ \"oldest_ms\":([0-9]+),\"stalled_ms\":([0-9]+) ]]
	((BASH_REMATCH[1] >= BASH_REMATCH[2] + 100))
	fill 0
	run -0 qdepth-alert ORDERS --stalled 1ms
}

@test "--json has the same facts" {
	fill 9
	check 3 --json ORDERS 'NONE*'
	assert_output --regexp '^\{"state":"UNKNOWN","summary":"[^"]+","queues":\[\{"queue":"ORDERS","state":"WARNING","summary":"[^"]+","depth":9,"max_depth":10,"warn":8,"crit":10,"oldest_ms":[0-9]+,"stalled_ms":[0-9]+,"incident":"DEFAULT:ORDERS:[0-9]+"\},\{"queue":"NONE\*",.*"reason":2085,.*\}\]\}$'
}

@test "the example: a backlog that is checked by repeated runs pages once and clears once" {
	run -0 "$TESTDATA/backlog-alert"
	assert_output - <<-'END'
		The consumer is down, and payouts pile up.
		raise WARNING: PAYOUTS has 800 messages (warning at 800)
		The consumer is back.
		clear OK: PAYOUTS has 0 messages
	END
}

@test "an incident outlives a restart and a change of limits, and the next has a new key" {
	fill 8
	check 1
	rm -r "$QDECK_HOME/DEFAULT/run"
	check 2 --crit 3
	fill 0
	check 0
	check 0
	assert_pages 'raise clear' 1
	fill 9
	check 1
	assert_pages 'raise clear raise' 2
}

@test "a run that overlaps a slow hook waits, and does not page again" {
	fill 8
	mkfifo gate
	background qdepth-alert ORDERS --on-raise "$PAGE; cat gate"
	first=$!
	wait_until test -s pages
	run -3 qdepth-alert ORDERS --on-raise "$PAGE" --hook-timeout 5ms
	assert_output --partial 'another run of this check is still busy'
	background qdepth-alert ORDERS --on-raise "$PAGE"
	: >gate
	assert_exit 1 "$first"
	assert_exit 1 $!
	assert_pages raise 1
}

@test "a hook that fails is tried again with the same key, and in order" {
	fill 8
	touch pager-down
	check 3
	assert_output --partial 'the raise hook for ORDERS exited with status 1'
	fill 0
	check 3
	rm pager-down
	run -3 qdepth-alert --on-raise "$PAGE" --on-clear "$PAGE; false"
	check 0
	check 0
	assert_pages 'raise raise raise clear clear' 1
}

@test "a backlog that returns while its clear is failing is still the same incident" {
	fill 8
	check 1
	fill 0
	touch pager-down
	check 3
	fill 8
	check 3
	rm pager-down
	check 1
	fill 0
	check 0
	assert_pages 'raise clear clear clear' 1
}

@test "a hook that hangs, or whose run is killed, is tried again" {
	fill 8
	for signal in KILL:137 TERM:143; do
		rm -f started
		background qdepth-alert --on-raise "$PAGE; touch started; exec sleep 600"
		wait_until test -e started
		kill "-${signal%:*}" $!
		assert_exit "${signal#*:}" $!
	done
	run -3 qdepth-alert --on-raise 'exec sleep 600' --hook-timeout 50ms
	assert_output --partial 'was stopped after 50ms'
	check 1
	assert_pages 'raise raise raise' 1
}

@test "a store that cannot be written does not keep a page from going out" {
	fill 8
	run -3 bash -c 'ulimit -f 0; qdepth-alert ORDERS --on-raise "echo paged"'
	assert_line paged
	assert_line --regexp '^QDECK UNKNOWN - ORDERS has 8 messages .*cannot write'
}

@test "a hook learns the facts from variables, and its output stays off standard output" {
	fill 10
	run -2 --separate-stderr qdepth-alert ORDERS --on-raise \
		'echo "$QDECK_QUEUE $QDECK_DEPTH/$QDECK_MAX_DEPTH $QDECK_STATE $QDECK_SINCE $(qdepth --count ORDERS)"'
	assert_equal "${#lines[@]}" 1
	assert_regex "${stderr:-}" '^ORDERS 10/10 CRITICAL 2.*Z 10$'
}

@test "--for lets a short spike pass, and starts again after it" {
	fill 8
	check 0 ORDERS --for 1h
	assert_output --partial 'but not yet for 1h'
	fill 0
	check 0 ORDERS --for 1h
	fill 8
	check 0 ORDERS --for 100ms
	assert_pages '' 0
	wait_until exits_with 1 qdepth-alert ORDERS --for 100ms --on-raise "$PAGE"
	assert_pages raise 1
}

@test "--clear-below holds an incident open, but opens none" {
	for step in 5:0 8:1 5:1 3:1 2:0 5:0; do
		fill "${step%:*}"
		check "${step#*:}" --clear-below 3
	done
	assert_pages 'raise clear' 1
}

@test "--remind repeats the page, and --on-escalate runs once" {
	fill 8
	check 1 --remind 1h --on-escalate "$PAGE"
	check 1 --remind 1h --on-escalate "$PAGE"
	for step in 10:2 9:1 10:2; do
		fill "${step%:*}"
		check "${step#*:}" --on-escalate "$PAGE"
	done
	check 2 --remind 1ms
	assert_pages 'raise escalate remind' 1
}

@test "a silence holds back raises until it ends, but not clears" {
	run -0 qdepth-alert --silence 1h ORDERS
	fill 8
	check 1
	assert_output --partial 'silenced until'
	assert_pages '' 0
	run -1 qdepth-alert --silence 1ms ORDERS
	wait_until bash -c '! qdepth-alert ORDERS | grep -q silenced'
	check 1
	run -1 qdepth-alert --silence 1h ORDERS
	check 1 --remind 1ms
	fill 0
	check 0
	assert_pages 'raise clear' 1
	run -0 qdepth-alert --silence 0 ORDERS
	refute_output --partial silenced
}

@test "checks with other names, or with no hooks, leave an incident alone" {
	fill 5
	run -1 qdepth-alert --warn 5 --clear-below 1
	for _ in 1 2; do
		check 1 --warn 5
		check 0 --name pager
		run -0 qdepth-alert
	done
	assert_pages raise 1
}

@test "a missing queue raises, and one that leaves a pattern clears" {
	check 3 LATE 'NEW*'
	qput --create LATE -d x
	qput --create NEWS -d x
	check 0 LATE 'NEW*'
	assert_pages 'raise raise clear clear' 2
	check 1 --warn 1 '*S'
	qadmin -c 'DELETE QLOCAL(NEWS) PURGE'
	check 0 --warn 1 '*S'
	assert_pages 'raise raise clear clear raise clear' 3
}
