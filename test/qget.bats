# qget: selecting, waiting and stopping.  qget-safety.bats has what must lose nothing.
load helper

# load_orders COUNT - put the numbers from 1 on ORDERS.
load_orders() {
	seq "$1" | qput --create ORDERS
}

@test "a drain takes the highest priority first, then the oldest, and leaves nothing" {
	load_orders 2
	qput ORDERS -p 9 -d urgent
	run -0 qget ORDERS
	assert_output $'urgent\n1\n2'
	run -0 qget ORDERS
	assert_output ''
}

@test "-n takes exactly that many, and exits 1 only if there is none" {
	load_orders 5000
	qget -n 4097 ORDERS | cmp - <(seq 4097)
	qget -n 5000 ORDERS | cmp - <(seq 4098 5000)
	run -1 qget -n 1 ORDERS
	assert_output --partial '[2033 MQRC_NO_MSG_AVAILABLE]'
}

@test "-v adds totals on standard error" {
	load_orders 10
	run -0 --separate-stderr qget -v ORDERS
	# shellcheck disable=SC2154
	assert_equal "$stderr" 'qget: 10 messages (11 bytes) taken'
}

@test "ids select, and what does not match is left alone" {
	qput --create -f jsonl ORDERS <<-'END'
		{"body":"a","msg_id":"m-1","correl_id":"c-1"}
		{"body":"b","correl_id":"c-2"}
		{"body":"c","correl_id":"c-1"}
		{"body":"d","group_id":"g-1"}
		{"body":"e"}
	END
	assert_equal "$(qget --msg-id m-1 --correl-id c-2 ORDERS)" ''
	assert_equal "$(qget --correl-id c-1 ORDERS)" $'a\nc'
	assert_equal "$(qget --group-id g-1 ORDERS)" d
	assert_equal "$(qget --msg-id "$(qbrowse --printf '{msg_id}' -n 1 ORDERS)" ORDERS)" b
	assert_equal "$(qget ORDERS)" e
}

@test "--where takes what matches across batches, and keeps the order of the rest" {
	seq 10000 | sed 's/.*/{"n":&}/' >orders
	qput --create ORDERS orders
	qput ORDERS -d 'not JSON'
	run -0 qget --where "body ->> '\$.n' IN (7, 5000, 9999)" -n 2 ORDERS
	assert_output $'{"n":7}\n{"n":5000}'
	qget ORDERS | cmp - <(sed '7d; 5000d; $a not JSON' orders)
}

@test "a bad, blank or second --where is refused before anything is read" {
	load_orders 3
	for where in 'priority >' 'no_such_function(body)' ' '; do
		run -64 qget --where "$where" ORDERS
		assert_output --partial 'qget: --where: '
	done
	run -64 qget --where 'priority = 0' --where 'priority < 5' ORDERS
	assert_depth ORDERS 3
}

@test "a waiting get passes over what does not match, and takes what comes later" {
	load_orders 3
	background qget -n 1 -w 30 --where 'priority = 5' ORDERS >got
	wait_until has_reader ORDERS
	qput ORDERS -p 4 -d no
	qput ORDERS -p 5 -d yes
	assert_exit 0 $!
	assert_equal "$(cat got)" yes
	assert_depth ORDERS 4
}

@test "-w waits for a delayed message, and gives up when none comes" {
	qput --create ORDERS --delay 1h -d much-later
	qput ORDERS --delay 100ms -d later
	assert_equal "$(qget -n 1 -w 30 ORDERS)" later
	run -1 qget -n 1 -w 20ms ORDERS
}

@test "--follow commits before each wait, and a signal ends it with 0" {
	load_orders 1
	background qget --follow ORDERS >got
	wait_until depth_is ORDERS 0
	qput ORDERS -d 2
	wait_until depth_is ORDERS 0
	kill -TERM $!
	assert_exit 0 $!
	assert_equal "$(cat got)" $'1\n2'
}

# On a busy machine the time may be up before the first message.
gets_in_time() {
	qget --rate 0.01 --max-time 100ms ORDERS >got || echo "status $?" >>got
	[[ -s got ]]
}

@test "--max-time ends a --follow, and a --rate that has messages left" {
	load_orders 100
	wait_until gets_in_time
	assert_equal "$(cat got)" 1
	assert_depth ORDERS 99
	run -0 qget --follow --max-time 100ms --correl-id none ORDERS
}

@test "--rate takes at least its time, and does not sleep after the last message" {
	load_orders 21
	start=${EPOCHREALTIME/./}
	qget --rate 100 ORDERS | cmp - <(seq 21)
	assert [ $((${EPOCHREALTIME/./} - start)) -ge 200000 ]
	load_orders 1
	assert_equal "$(timeout 30 qget --rate 0.001 ORDERS)" 1
}

@test "a slow --rate commits what it has written before it sleeps" {
	load_orders 2
	background qget --rate 0.001 ORDERS >got
	wait_until depth_is ORDERS 1
	assert_equal "$(cat got)" 1
}

@test "--single-run leaves the work to a living run, but not to a dead one" {
	load_orders 1
	background qget --follow --single-run nightly --correl-id none ORDERS
	wait_until has_reader ORDERS
	run -0 qget --single-run nightly ORDERS
	assert_output ''
	kill -KILL $!
	assert_exit 137 $!
	assert_equal "$(qget --single-run nightly ORDERS)" 1
}

@test "--exclusive keeps other consumers out, but not browsers" {
	load_orders 1
	background qget --follow --exclusive --correl-id none ORDERS
	wait_until has_reader ORDERS
	run -75 qget ORDERS
	assert_output --partial MQRC_OBJECT_IN_USE
	assert_equal "$(qbrowse ORDERS)" 1
}

@test "a mistyped name creates nothing, and an inhibited queue says to try later" {
	run -66 qget ORDERS
	assert_equal "$(ls "$QDECK_HOME")" ''
	load_orders 1
	run -66 qget ORDRES
	assert_output --partial 'did you mean ORDERS?'
	qadmin -c 'ALTER QLOCAL(ORDERS) GET(DISABLED)'
	run -75 qget ORDERS
	assert_output --partial MQRC_GET_INHIBITED
}

@test "a command line that makes no sense takes nothing" {
	load_orders 1
	while read -ra words; do
		run -64 qget ORDERS "${words[@]}"
	done <<-'END'
		OTHER
		-n 0
		-w soon
		-w 1 --follow
		--max-time 0
		--rate 0
		--rate nan
		--commit-every 0
		-f xml
		-f jsonl --printf {body}
		--to-ccsid 9
		--correl-id=
		--
	END
	assert_depth ORDERS 1
}

@test "a command gets the fields of a single message in variables, and never through a shell" {
	local hostile='$(touch x)'

	qput --create ORDERS -p 3 --correl-id "$hostile" -d one -d two
	run -0 qget -n 1 ORDERS -- sh -c 'cat; printenv QDECK_QUEUE QDECK_PRIORITY QDECK_CORREL_ID'
	assert_output $'one\nORDERS\n3\n'"$hostile"
	assert [ ! -e x ]
	QDECK_MSG_ID=inherited run -0 qget ORDERS -- sh -c 'cat; ! printenv QDECK_MSG_ID'
	assert_output two
}

@test "a command runs once, or once for each unit of work, and not at all for no message" {
	load_orders 50000
	assert_equal "$(qget -n 49995 ORDERS -- wc -l)" 49995
	assert_equal "$(qget --commit-every 2 ORDERS -- wc -l)" $'2\n2\n1'
	run -0 qget ORDERS -- touch ran
	assert [ ! -e ran ]
}
