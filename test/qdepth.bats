# qdepth: which queues it reports on, and its figures.
load helper

setup() {
	common_setup
	seq 3 | qput --create PAY.IN
	qput --create PAY.OUT -d one
	qput --create ORDERS </dev/null
}

@test "with no operand the table has the users' queues and the dead-letter queue" {
	run -0 qdepth
	assert_line --index 0 --regexp '^QUEUE +DEPTH +READY +DELAYED +TAKEN +INCOMING +OLDEST .* DISK$'
	assert_line --regexp '^ORDERS +0 +0 +0 +0 +0 +- +- +- +0 +[0-9.]+K$'
	assert_line --regexp '^PAY.IN +3 +3 +0 +0 +0 +[0-9]+s +[0-9]+s +- '
	assert_equal "$(qdepth | cut -d ' ' -f 1 | xargs)" \
		'QUEUE ORDERS PAY.IN PAY.OUT SYSTEM.DEAD.LETTER.QUEUE'
}

@test "names and patterns are reported in their order, each queue once" {
	assert_equal "$(qdepth --count PAY.OUT 'PAY.*' 'O?DERS' | xargs)" '1 3 0'
}

@test "a missing queue is named and exits 66, and the others are still reported" {
	run -66 --separate-stderr qdepth --count PAY.ON 'NONE*' PAY.IN
	assert_output 3
	# shellcheck disable=SC2154
	assert_equal "${#stderr_lines[@]}" 2
	run -64 qdepth 'not a name'
	run -66 qdepth -m OTHER
}

@test "JSON tells ready, delayed and consumed messages apart" {
	qput PAY.IN --delay 1h -d later
	qget -n 1 PAY.IN
	run -0 qdepth --json PAY.IN ORDERS
	assert_line --index 0 --regexp '^\{"queue":"PAY.IN","time":"20.*Z","depth":3,"ready":2,"delayed":1,'
	assert_line --index 0 --regexp '"last_get_age_seconds":[0-9.]+,.*"enqueued":4,"dequeued":1\}$'
	assert_line --index 1 --partial '"oldest_age_seconds":null'
}

@test "Prometheus metrics have types, and show a queue that cannot be read as down" {
	run -66 qdepth --prometheus PAY.IN GONE
	assert_line '# TYPE qdeck_queue_enqueued_total counter'
	assert_line 'qdeck_queue_depth{qmgr="DEFAULT",queue="PAY.IN"} 3'
	assert_line 'qdeck_queue_up{qmgr="DEFAULT",queue="GONE"} 0'
	refute_line --regexp '^qdeck_queue_(depth.*GONE|last_get)'
}

@test "--watch sees rates and new queues, and ends with 0 on a signal" {
	background qdepth --watch --interval 20ms --json 'PAY.*' >reports
	wait_until grep -q '"put_rate":null' reports
	qput PAY.IN -d four
	qput --create PAY.NEW -d one
	wait_until grep -qE 'PAY.IN.*"put_rate":([1-9]|0.[1-9]).*"get_rate":0.0' reports
	wait_until grep -q PAY.NEW reports
	kill -INT $!
	assert_exit 0 $!
}

@test "--interval alone reports once with rates, and --max-time ends a watch" {
	run -0 qdepth --interval 10ms PAY.IN
	assert_equal "${#lines[@]}" 2
	assert_line --index 1 --regexp ' 0\.0 +0\.0$'
	run -0 qdepth --watch --interval 10ms --max-time 50ms --count PAY.IN
	assert_line --index 0 3
}

@test "a failed write, and options that clash, are errors" {
	run -74 bash -c 'qdepth >/dev/full'
	run -64 qdepth --json --count
	run -64 qdepth --max-time 1
	run -64 qdepth --watch --interval 0
}
