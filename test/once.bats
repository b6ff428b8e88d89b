# --dedupe and --in-order, on each of the tools that have them.
# shellcheck disable=SC2016
load helper
load sql

# A body such as A12 is event 12 of the key A.
ORDER=(--in-order 'substr(body, 2)' --per 'substr(body, 1, 1)')

# The same for a body with one digit, and then any text.
NUMBERED=(--in-order 'substr(body, 2, 1)' --per 'substr(body, 1, 1)')

setup() {
	common_setup
	sql "CREATE TABLE t (body CHECK (body NOT LIKE '%!'))"
}

# consume TOOL OPTION... - process Q, and add the bodies to the file got.
consume() {
	local status=0

	case $1 in
	qget) qget Q "${@:2}" >>got || status=$? ;;
	qwork) qwork Q "${@:2}" -f lines -- cat >>got || status=$? ;;
	qsql)
		qsql Q --db bank.db --sql 'INSERT INTO t VALUES (:body)' "${@:2}" || status=$?
		sqlite3 bank.db 'SELECT * FROM t; DELETE FROM t' >>got
		;;
	esac
	return $status
}

assert_got() {
	assert_equal "$(paste -s -d ' ' got)" "$1"
	: >got
}

# Each tool in turn has a queue manager of its own.
for_each_tool() {
	for tool in qget qwork qsql; do
		QDECK_QMGR=$tool "$1"
	done
}

drops_duplicates() {
	put Q a b a c b
	run -0 consume "$tool" --dedupe body -v
	assert_line "$tool: 2 duplicates dropped"
	assert_got 'a b c'
	put Q c a d e
	consume "$tool" --dedupe body -n 1
	assert_got d
	assert_bodies Q e
}

@test "a duplicate is dropped, in the same run or a later one, and does not count towards -n" {
	for_each_tool drops_duplicates
}

@test "the tools share what a queue has seen, until it is forgotten; other queues do not" {
	put Q 7 8
	consume qget --dedupe 'CAST(body AS INTEGER)' --dedupe-for 1h -n 1
	consume qsql --dedupe body --dedupe-for 3h
	put Q 7 8
	consume qwork --dedupe body
	assert_got '7 8'
	put Q 7 8
	assert_equal "$(faketime -f +2h qget Q --dedupe body)" 7
	for queue in A.NAME.THAT.IS.FAR.TOO.LONG.FOR.A.TABLE.{1,2}; do
		put "$queue" 8 8
		assert_equal "$(qget "$queue" --dedupe body)" 8
	done
	qctl check
}

sets_aside_the_nameless() {
	put Q '{"id":1}' '{}' 'not JSON' '{"id":12345678901234567890}' '{"id":"1"}' '{"id":2}'
	run -1 consume "$tool" --dedupe "body ->> 'id'"
	assert_equal "${#lines[@]}" 3
	assert_got '{"id":1} {"id":2}'
	assert_equal "$(causes "$DEAD" | uniq -c | xargs)" '3 --dedupe finds no text or whole number in it'
}

@test "a message with no exact id is set aside" {
	for_each_tool sets_aside_the_nameless
}

@test "a message that nothing can take stops the run, and none is lost" {
	put Q A1 Ax A2
	qadmin -c "ALTER QMGR DEADQ('')" >/dev/null
	for tool in qget qwork qsql; do
		run -66 consume $tool "${ORDER[@]}"
		assert_output --partial 'no whole number'
	done
	assert_got A1
	assert_bodies Q 'Ax A2'
}

@test "what has failed or been set aside has not been seen" {
	put Q a
	run -69 qget Q --dedupe body -- false
	run -1 qwork Q --dedupe body -- sh -c 'exit 65'
	put Q 'a!'
	run -1 consume qsql --dedupe 'substr(body, 1, 1)'
	put Q a a
	consume qget --dedupe body
	assert_got a
}

@test "no two workers or consumers have one id in hand, and a failure passes it on" {
	put Q a a b a
	background qwork Q --dedupe body -n 1 -- sh -c 'touch started; until [ -e go ]; do sleep 0.02; done; exit 65' 2>/dev/null
	first=$!
	wait_until test -e started
	background qwork Q --dedupe body -j 4 -f lines -- cat >>got
	wait_until grep -q b got
	assert_got b
	touch go
	assert_exit 1 "$first"
	assert_exit 0 $!
	assert_got a
	assert_depth Q 0
}

restores_order() {
	put Q A3 B2 A1 A002 B4 A4
	run -0 consume "$tool" "${ORDER[@]}"
	assert_output "$tool: Q keeps 2 early events; --gap-timeout 0 names what is missing"
	assert_got 'A1 A002 A3 A4'
	put Q B3 B1 A2
	run -1 consume "$tool" "${ORDER[@]}"
	assert_output --partial 'number 2 comes too late, for the next is 5; set aside'
	assert_got 'B1 B2 B3 B4'
	assert_bodies "$DEAD" A2
	assert_depth Q 0
}

@test "early events wait on the queue until the gap fills, and late ones are set aside" {
	for_each_tool restores_order
}

reports_gaps() {
	put Q A0 A2 A5 A6 B0
	consume "$tool" "${ORDER[@]}" --first-number 0 --gap-timeout 1h 2>/dev/null
	assert_got 'A0 B0'
	run -1 consume "$tool" "${ORDER[@]}" --gap-timeout 0
	assert_output --regexp "^$tool: a gap on Q in A: number 2 has waited [0-9a-z]+ for number 1; put that, or give --skip-gaps$"
	assert_got ''
	run -1 consume "$tool" "${ORDER[@]}" --gap-timeout 0 --skip-gaps
	assert_equal "${#lines[@]}" 2
	assert_got 'A2 A5 A6'
}

@test "a gap that outlives its time is reported once, and passed only if that is asked for" {
	for_each_tool reports_gaps
}

@test "an event that waits for a retry is not skipped, however old those behind it are" {
	printf '%s\n' A1 A2 B2 | faketime -f -1h qput --create Q
	run qwork Q "${ORDER[@]}" --skip-gaps --retry-delay 1h -f lines -- grep -v A1
	assert_line --partial 'for number 1; an event in the gap is still on the queue'
	assert_line B2
	refute_line A2
	assert_equal "$(faketime -f +2h qget Q "${ORDER[@]}" --skip-gaps | xargs)" 'A1 A2'
}

@test "nor is one whose id another consumer has in hand" {
	rules=(--dedupe 'substr(body, 3)' "${NUMBERED[@]}" --skip-gaps --gap-timeout 0)
	put Q B1x A1x A2y
	background qwork Q "${rules[@]}" -n 1 -- sh -c 'touch started; until [ -e go ]; do sleep 0.02; done; exit 65' 2>/dev/null
	wait_until test -e started
	run -0 qget Q "${rules[@]}" --max-time 1500ms
	refute_output --partial A2y
	touch go
	assert_exit 1 $!
	assert_equal "$(qget Q "${rules[@]}" | xargs)" 'A1x A2y'
}

@test "a clock that has been set back does not hide a gap" {
	faketime -f +1h qput --create Q -d 2
	run -1 qget Q --in-order body --gap-timeout 0
}

@test "a gap's age counts across runs, and a backlog that fills it is no gap" {
	{ seq 2 6000 && echo 1; } | faketime -f -1h qput --create Q
	run -0 consume qget --in-order body
	assert_output ''
	cmp got <(seq 6000)
	faketime -f -6m qput Q -d 6002
	run -1 qget Q --in-order body
	assert_output --regexp 'a gap on Q: number 6002 has waited 6m.* for number 6001'
}

@test "a follower reports a gap, and goes on when another consumer has filled it" {
	put Q 2 3
	background qget Q --in-order body --follow --gap-timeout 100ms --where 'priority = 0' >>got 2>errors
	wait_until grep -q 'for number 1' errors
	qput Q -p 5 -d 1
	assert_equal "$(qget Q --in-order body --where 'priority = 5')" 1
	wait_until depth_is Q 0
	assert_got '2 3'
	assert_equal "$(wc -l <errors)" 1
}

@test "an event that is not processed holds up its key, and no other" {
	put Q A1 'A2!' B1 A3 B2
	run -1 consume qsql "${NUMBERED[@]}"
	assert_got 'A1 B1 B2'
	qput Q -d $'A2\nin two lines' -d B3
	run -65 consume qget "${NUMBERED[@]}"
	assert_got B3
	put Q B4
	run -1 qwork Q "${NUMBERED[@]}" --batch 9 -f nul -- sh -c '! grep -z A >>refused || exit 65'
	assert_equal "$(tail -z -n 1 refused | tr -d '\0')" $'A2\nin two lines'
	assert_bodies Q A3
	put Q A2
	consume qwork "${NUMBERED[@]}" --batch 9
	assert_got 'A2 A3'
}

@test "a batch that fails is retried singly, and still in order" {
	put Q 3 1 2 4
	run -1 qwork Q --in-order body --batch 4 -- sh -c 'x=$(cat); case $x in *3*) exit 65; esac; echo "$x" >>got'
	assert_got '1 2'
	assert_bodies Q 4
}

@test "a trial of an open circuit never takes an event before its turn" {
	put Q A1 A2 A3 A4
	for _ in 1 2 3 4 5 6; do
		run -75 qwork Q "${ORDER[@]}" --breaker 1 --cooldown 0 -f lines -- sh -c 'cat >>got; exit 75'
	done
	assert_equal "$(sort -u got)" A1
}

# Every event twice, in an order that depends only on the count.
shuffled_events() {
	awk -v count="$1" 'BEGIN { srand(count); for (i = 0; i < 2 * count; i++)
		printf "%f %c%d\n", rand(), 65 + i % 4, int(i % count / 4) + 1 }' | sort | cut -d ' ' -f 2
}

@test "competing consumers process each event once, and each key in order" {
	shuffled_events 240 | qput --create Q
	pids=()
	for options in '-j 3' '--batch 5 -j 2'; do
		# shellcheck disable=SC2086
		background qwork Q --dedupe body "${ORDER[@]}" $options -w 1 -f lines -- cat >>got
		pids+=($!)
	done
	qget Q --dedupe body "${ORDER[@]}" --commit-every 2 --rate 500 -w 1 >>got
	for pid in "${pids[@]}"; do
		assert_exit 0 "$pid"
	done
	for key in A B C D; do
		grep "$key" got | cmp - <(seq -f "$key%g" 60)
	done
	assert_depth Q 0
	assert_depth "$DEAD" 0
}

@test "competing consumers of whole batches lose and repeat nothing" {
	shuffled_events 12000 | qput --create Q
	background qget Q --dedupe body -- sh -c 'cat >>first'
	qget Q --dedupe body >second
	assert_exit 0 $!
	touch first
	assert_equal "$(sort first second | uniq -c | awk '{ print $1 }' | uniq -c | xargs)" '12000 1'
	assert_depth Q 0
}

@test "a mistake in these options is named" {
	while IFS='|' read -r words cause; do
		# shellcheck disable=SC2086
		run -64 qget Q $words
		assert_output --partial "$cause"
	done <<-'END'
		--dedupe-for 1h|--dedupe-for needs --dedupe
		--dedupe seq --per seq|--per needs --in-order
		--gap-timeout 1|--gap-timeout needs --in-order
		--dedupe seq --dedupe seq|give it once
		--dedupe seq>1|expected a value but found a condition
		--in-order=|expected a value
	END
}
