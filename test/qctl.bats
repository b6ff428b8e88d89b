# qctl: init, check and compact.
load helper

log_of() {
	echo "$QDECK_HOME/DEFAULT/queues/$1.qlog"
}

@test "init creates a queue manager silently, by default, by name or by directory" {
	for words in init 'init BANK' '-m ./here init'; do
		# shellcheck disable=SC2086
		run -0 qctl $words
		assert_output ''
	done
	for qmgr in DEFAULT BANK ./here; do
		assert_equal "$(qdepth -m $qmgr --count SYSTEM.DEAD.LETTER.QUEUE)" 0
	done
}

@test "init touches neither a queue manager that exists nor a directory with other files" {
	qput --create ORDERS -d one
	run -65 qctl init
	assert_depth ORDERS 1
	mkdir mine
	touch mine/notes
	run -64 qctl init ./mine
	assert_equal "$(ls mine)" notes
}

@test "a mistyped subcommand or an unclear name creates nothing" {
	run -64 qctl chekc
	assert_output --partial 'did you mean check?'
	run -64 qctl
	run -64 qctl -m ONE init TWO
	run -64 qctl init ''
	run -66 qctl check
	assert_equal "$(ls "$QDECK_HOME")" ''
}

@test "check is silent about sound queues, names each damaged one, and goes on" {
	for queue in A B C; do
		qput --create $queue -d "body of $queue"
	done
	qctl compact
	run -0 qctl check
	assert_output ''
	damage_log A 'body of A'
	rm "$(log_of B)"
	run -74 qctl -v check
	assert_line --regexp '^qctl: .*\bA\b.*MQRC_OBJECT_DAMAGED'
	assert_line --regexp '^qctl: B .*missing'
	assert_line --regexp '^qctl: C is sound: 1 message, '
	run -0 qctl check C
	run -66 qctl check C D
}

@test "compact shrinks a log that is mostly alive, and keeps what is left as it was" {
	seq -f '%0200g' 5000 | qput --create ORDERS
	qget -n 1000 ORDERS >/dev/null
	qbrowse -f jsonl ORDERS >before
	size=$(stat -c %s "$(log_of ORDERS)")
	qctl compact 'ORD*'
	assert [ "$(stat -c %s "$(log_of ORDERS)")" -lt "$size" ]
	qbrowse -f jsonl ORDERS | cmp - before
	qctl check
}
