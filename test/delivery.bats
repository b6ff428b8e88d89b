# Message groups and reports, as qdeck-delivery(7) describes them.
load helper

DEAD=SYSTEM.DEAD.LETTER.QUEUE

setup_queues() {
	qadmin -c "DEFINE QLOCAL(IN) $*" -c 'DEFINE QLOCAL(NEWS)' >/dev/null
}

# member GROUP NUMBER FLAGS - put one member by itself.
member() {
	qput IN -f jsonl -d "{\"body\":\"$1$2\",\"group_id\":\"$1\",\"msg_seq_number\":$2,\"msg_flags\":$3}"
}

words() {
	"$@" | paste -sd' '
}

news() {
	words qget NEWS --printf '{correl_id}:{feedback}:{body}\n'
}

@test "the whole input is one group, across files and commits" {
	setup_queues
	printf 'a\nb\n' >one
	printf 'c\n' >two
	qput IN --group-id G --commit-every 2 one two
	assert_equal "$(words qget IN --printf '{body}:{group_id}:{msg_seq_number}:{msg_flags}\n')" \
		'a:G:1:8 b:G:2:8 c:G:3:24'
}

@test "a group is passed over until it is complete, and then comes in order" {
	setup_queues
	member A 3 24
	member A 1 8
	qput IN -d alone
	run -0 qget IN
	assert_line alone
	assert_line --partial 'keeps 2 messages of incomplete groups'
	background qget -n 1 -w 30 IN >got
	member A 2 8
	assert_exit 0 $!
	assert_equal "$(words cat got)" 'A1 A2 A3'
}

@test "interleaved groups come out one after the other, and --ignore-groups takes a remnant" {
	setup_queues
	member A 1 8
	member B 1 8
	member C 2 24
	qput IN -d x -d y
	member B 2 24
	member A 2 24
	assert_equal "$(words qget IN 2>/dev/null)" 'A1 A2 B1 B2 x y'
	assert_equal "$(qget IN --ignore-groups)" C2
}

@test "a large group, and groups that share an id, stay whole" {
	setup_queues
	seq 10000 | qput IN --group-id G
	seq 3 | qput IN --group-id G
	assert_equal "$(qget -n 1 IN | cksum)" "$(seq 10000 | cksum)"
	assert_equal "$(words qget IN)" '1 2 3'
}

@test "competing consumers never share a group" {
	setup_queues
	for n in 1 2 3; do
		background qget IN --follow --commit-every 1 --printf '{group_id} {body}\n' >"got$n"
		pids+=($!)
	done
	wait_until eval 'qdepth --json IN | grep -q input_handles.:3'
	for group in $(seq 25); do
		seq 40 | qput IN --group-id "g$group" --commit-every 15
	done
	wait_until depth_is IN 0
	for pid in "${pids[@]}"; do
		kill -TERM "$pid"
		assert_exit 0 "$pid"
	done
	assert_equal "$(cut -d' ' -f1 got? | uniq | wc -l)" 25
	assert_equal "$(cut -d' ' -f2 got? | cksum)" "$(for _ in $(seq 25); do seq 40; done | cksum)"
}

@test "qwork gives a group to one worker, in order" {
	setup_queues
	for group in a b c d; do
		seq 5 | qput IN --group-id $group
	done
	qwork IN -j 4 -- sh -c '{ cat; echo; } >>"group-$QDECK_GROUP_ID"'
	for group in a b c d; do
		assert_equal "$(words cat group-$group)" '1 2 3 4 5'
	done
	assert_depth IN 0
}

@test "a group fails, is retried and is set aside as one" {
	setup_queues 'BOTHRESH(2)'
	seq 3 | qput IN --group-id G
	run -1 qwork IN -- sh -c 'tee -a seen | grep -qv 2'
	assert_equal "$(cat seen)" 1212
	assert_equal "$(words qget $DEAD)" '1 2 3'
	seq 3 | qput IN --group-id H
	run ! qget -n 1 IN -- sh -c 'cat >/dev/null; false'
	assert_equal "$(words qbrowse IN --printf '{backout_count}\n')" '1 1 1'
}

@test "a published group reaches a subscriber as a group" {
	setup_queues
	qsub --durable all 'bills/#'
	seq 3 | qpub bills/new --group-id G
	assert_equal "$(words qsub --durable all 'bills/#' -n 1)" '1 2 3'
}

@test "reports of arrival and delivery commit with their cause" {
	setup_queues
	run ! qput IN --reply-to NEWS --report coa -- sh -c 'echo lost; false'
	qput IN -d paid --msg-id m1 --reply-to NEWS --report coa,cod:full
	assert_equal "$(news)" m1:259:
	run ! qget IN -- false
	run -75 qwork IN -- sh -c 'exit 75'
	qbrowse IN
	assert_depth NEWS 0
	qget IN
	assert_equal "$(qbrowse NEWS --printf '{msg_type} {report} {original_length}')" '4 0 4'
	assert_equal "$(news)" m1:260:paid
}

@test "a message that is given back makes no report of delivery" {
	setup_queues
	qput IN -d $'two\nlines' -d fine --reply-to NEWS --report cod:data
	run -65 qget IN
	assert_equal "$(qget NEWS)" fine
}

@test "report options choose the ids and the data" {
	setup_queues
	qput IN -d "$(printf '%0150d' 7)" --msg-id m --correl-id c --reply-to NEWS \
		--report COA:data,pass-msg-id,pass-correl-id
	assert_equal "$(qget NEWS --printf '{msg_id} {correl_id} {length}')" 'm c 100'
	run -64 qput IN -d x --report coa
	run -64 qput IN -d x --reply-to NEWS --report cao
}

has_news() {
	qget IN
	[[ $(qbrowse NEWS) ]]
}

@test "an expired message is reported, even to its own queue" {
	setup_queues
	qput IN -d late --msg-id m --expiry 1ms --reply-to NEWS --report expiry:data
	wait_until has_news
	assert_equal "$(news)" m:258:late
	qput NEWS -d self --msg-id s --reply-to NEWS --report coa
	assert_equal "$(news)" ':0:self s:259:'
}

@test "a failure is reported, and discard spares the dead-letter queue" {
	setup_queues
	qput IN -d one --msg-id kept --reply-to NEWS --report exception,cod
	qput IN -d two --msg-id gone --reply-to NEWS --report exception,discard
	run -1 qwork IN -- sh -c 'exit 65'
	assert_equal "$(qget $DEAD)" one
	assert_equal "$(news)" 'kept:901: gone:901:'
	qadmin -c 'ALTER QLOCAL(IN) PUT(DISABLED)' -c "DEFINE SUB(S) TOPICSTR('t') DEST(IN)"
	qpub t -d three --reply-to NEWS --report exception:data,discard,pass-correl-id
	assert_equal "$(news)" :2051:three
	assert_depth $DEAD 0
}

@test "a report that has nowhere to go is dead-lettered" {
	setup_queues
	qput IN -d x --reply-to MISSING --report coa
	assert_equal "$(qget $DEAD --printf '{feedback} {reason} {dest}')" '259 2085 MISSING'
	assert_depth IN 1
}
