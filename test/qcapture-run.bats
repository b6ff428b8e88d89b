# qcapture run, around real GnuCOBOL programs and others.
# shellcheck disable=SC2016,SC2154
load helper
load capture
load http

CHANGES='capture-point="FILE_WRITE FILE_REWRITE FILE_DELETE"'
PAYMENTS='capture-point="FILE_WRITE" component="PAYRUN" current-context="PAYMENTS"'
TASKS='capture-point="TASK_START, TASK_END, TASK_ABEND"'
BY_COPYBOOK='<capture-data copybook="payment.cpy"/>'

setup_file() {
	compile payrun files calls awkward reentry
	grep -sq libcob "$BUILD/left-out" ||
		cobc -m -o "$COB_LIBRARY_PATH/CREDIT.so" "$TESTDATA/capture/credit.cob"
}

setup() {
	common_setup
	needs libxml2 libcob
	cp "$TESTDATA/capture/payment.cpy" .
	printf '%s\n' 'water 12.50' 'rent 1250' 'refund -0.07' >requests
}

@test "a compiled program's writes reach an HTTP server as validated JSON, and the invalid do not" {
	needs libcurl
	start_http web
	qctl init
	echo '{"type": "object", "required": ["PAYEE"], "properties": {"AMOUNT": {"minimum": 0}}}' >paid.json
	qschema add payment.made@1.0.0 paid.json
	ADAPTER=DispatchAdapter install_binding Paid "$(capture "$PAYMENTS" "$BY_COPYBOOK")" schema=payment.made@1
	qdispatch set --url "$url/payments"
	run -0 qcapture run -- payrun <requests
	assert_line --regexp '^qcapture: an event of Paid goes to the dead-letter queue: .*AMOUNT'
	assert_line 'qcapture: 3 captured, 2 emitted, 1 failed, 0 backed out'
	qdispatch run
	diff - <(sort web/accepted) <<-'END'
		{"PAYMENT-ID":1,"PAYEE":"water","AMOUNT":12.50,"CURRENCY-CODE":"EUR"}
		{"PAYMENT-ID":2,"PAYEE":"rent","AMOUNT":1250.00,"CURRENCY-CODE":"EUR"}
	END
	assert_equal "$(http_requests web '.headers["content-type"]' | uniq)" application/json
	run -0 qreplay IBEV.UNORDERED.DISPATCH.QUEUE -n 1 --printf \
		'{properties.event_type} {properties.event_version} {properties.event_source} {properties.event_id}'
	assert_output --regexp '^payment.made 1.0.0 PAYRUN [0-9a-f-]{36}$'
	assert_equal "$(events "$DEAD" .PAYEE)" refund
	assert_counts Paid '3 2 1 0'
}

@test "every organization's changes are captured in order, but none that failed" {
	install_binding ALL "$(capture "$CHANGES")"
	expected='WRITE PLAIN null second|WRITE PLAIN null first|WRITE NOTES null short|'
	expected+='WRITE SLOTS 7 seven|WRITE STOCK null BOLT010|REWRITE PLAIN null third|'
	expected+='REWRITE SLOTS 7 sept|DELETE SLOTS 7 sept|REWRITE STOCK null BOLT009|'
	expected+='DELETE STOCK null BOLT009|WRITE SORTED null first|WRITE SORTED null third'
	mkdir alone captured
	run -4 env -C alone files
	assert_output $'22\n22\n23\n23'
	run -4 env -C captured qcapture run -- files
	assert_output $'22\n22\n23\n23'
	diff -r -x stock.dat alone captured
	assert_equal "$(events ALL '.point[5:], .file, .key, .record')" "$expected"
	assert_counts ALL '12 12 0 0'
}

@test "a program that goes through a file handler has each write captured once" {
	install_binding PAID "$(capture "$PAYMENTS" "$BY_COPYBOOK")"
	sed 's/KEYBOARD/"requests"/' "$TESTDATA/capture/payrun.cob" >handled.cob
	cobc -x -fcallfh=EXTFH handled.cob
	qcapture run -- ./handled
	assert_equal "$(events PAID .PAYEE)" 'water|rent|refund'
}

@test "a file goes by its name, its path or a pattern, and a program by its PROGRAM-ID" {
	for context in notes ./notes.txt notes.txt 'NO*'; do
		install_binding "N$((++count))" "$(capture "$CHANGES current-context='$context'")" queue-name=NOTES
	done
	install_binding OTHER "$(capture "$CHANGES component='PAYRUN'")"
	run -4 qcapture run -- files
	assert_equal "$(events NOTES '.program, .record')" 'FILES short|FILES short|FILES short|FILES short'
	assert_depth OTHER 0
}

@test "data items come by offset or by copybook, as JSON, XML or binary" {
	items='<capture-data copybook="payment.cpy">
		<data-item name="id" offset="0" length="6" type="zoned"/>
		<data-item name="to" source="CONTAINER" container-name="ANY" offset="6" length="12"/>
		<data-item name="raw" offset="18" length="5"/>
		<data-item name="sum" offset="18" type="S9(7)V99 COMP-3"/>
		<data-item name="code" offset="23" length="3" type="hex"/>
		<data-item name="AMOUNT"/></capture-data>'
	for format in json xml binary; do
		install_binding ${format^^} "$(capture "$PAYMENTS" "$items")" format=$format
	done
	install_binding WHOLE "$(capture "$PAYMENTS")" format=BINARY
	rm payment.cpy
	packed='\x00\x00\x01\x25\x0d'
	qcapture run -- payrun <<<'a&"b" -12.5'
	assert_equal "$(qget JSON)" \
		'{"id":1,"to":"a&\"b\"","raw":"0x000001250d","sum":-12.50,"code":"0x455552","AMOUNT":-12.50}'
	assert_equal "$(qget XML)" '<XML><id>1</id><to>a&amp;"b"</to><raw>0x000001250d</raw><sum>-12.50</sum><code>0x455552</code><AMOUNT>-12.50</AMOUNT></XML>'
	cmp <(qget BINARY -f raw) <(printf '000001%-12s%b%bEUR%b' 'a&"b"' "$packed" "$packed" "$packed")
	cmp <(qget WHOLE -f raw) payments.dat
}

@test "filters compare decimals exactly, and overlapping captures make one event" {
	while read -r name expected filters; do
		install_binding "$name" "$(capture "$PAYMENTS" "$filters$BY_COPYBOOK")"
		echo "$name $expected" >>cases
	done <<-'END'
		EQ rent <filter field="AMOUNT" value="1.25e3"/>
		NE water|refund <filter field="AMOUNT" operator="ne" value="1250"/>
		GT water|rent <filter field="AMOUNT" operator="GT" value="12.499999999999999999999"/>
		GE rent <filter field="AMOUNT" operator="GE" value="12.500000000000000000001"/>
		LT refund <filter field="AMOUNT" operator="LT" value="-0.06"/>
		LE rent|refund <filter offset="6" length="12" operator="LE" value="rent"/>
		BOTH rent <filter field="PAYEE" operator="STARTS_WITH" value="re"/><filter field="AMOUNT" operator="GT" value="0"/>
	END
	install_binding EITHER "$(capture "name='big' $PAYMENTS" "<filter field='AMOUNT' operator='GT' value='99'/>$BY_COPYBOOK")
		$(capture "name='rest' $PAYMENTS")"
	qcapture run -- payrun <requests
	while read -r name expected; do
		assert_equal "$name $(events "$name" .PAYEE)" "$name $expected"
	done <cases
	assert_equal "$(qget EITHER --printf '{properties.capture_name} ')" 'rest big rest '
}

@test "what cannot be read is dead-lettered as it was, but text past a short record is blank" {
	install_binding BAD "$(capture "$CHANGES current-context='NOTES'" \
		'<capture-data><data-item name="n" offset="0" length="2" type="packed"/></capture-data>')"
	install_binding PAST "$(capture "$CHANGES current-context='NOTES'" \
		'<capture-data><data-item name="n" offset="19" length="2"/></capture-data>')"
	install_binding SHORT "$(capture "$CHANGES current-context='NOTES'" \
		'<capture-data><data-item name="n" offset="3" length="17"/></capture-data>')"
	echo '01 NOTE. 05 HEAD PIC X(4). 05 REST. 10 PIECE PIC X(8) OCCURS 2.' >note.cpy
	install_binding WHOLE "$(capture "$CHANGES current-context='NOTES'" '<capture-data copybook="note.cpy">
		<data-item name="all" field="*"/><data-item name="REST"/>
		<data-item name="last" field="PIECE(2)"/></capture-data>')"
	run -4 qcapture run -- files
	assert_equal "$(events WHOLE '.all, .REST, .last')" \
		'{"HEAD":"shor","REST":{"PIECE":["t",""]}} {"PIECE":["t",""]} '
	assert_line --partial 'an event of BAD goes to the dead-letter queue: data item n: '
	assert_equal "$(qget SHORT)" '{"n":"rt"}'
	run -0 qget "$DEAD" --printf '{properties.capture_binding} {reason_name} {body}\n'
	assert_output $'BAD MQRC_FORMAT_ERROR short\nPAST MQRC_FORMAT_ERROR short'
	assert_counts BAD '1 0 1 0'
}

@test "entries and exits show the arguments going in and coming out, of contained programs too" {
	install_binding FLOW "$(capture 'capture-point="PROGRAM_ENTRY PROGRAM_EXIT"')$(capture "$CHANGES")"
	install_binding ARGUMENTS "$(capture 'capture-point="PROGRAM_ENTRY PROGRAM_EXIT" current-context="CALLS"' \
		'<capture-data><data-item name="account" offset="0" length="4"/>
		<data-item name="balance" offset="4" length="3" type="zoned"/></capture-data>')"
	run -0 qcapture run -- calls
	assert_output 060
	credit='PROGRAM_ENTRY CREDIT|FILE_WRITE CREDIT|PROGRAM_EXIT CREDIT'
	assert_equal "$(events FLOW '.point, .program')" \
		"PROGRAM_ENTRY CALLS|$credit|$credit|PROGRAM_ENTRY HALVE|PROGRAM_EXIT HALVE|PROGRAM_EXIT CALLS"
	assert_equal "$(events ARGUMENTS '.account, .balance')" \
		'A-17 100|A-17 110|A-17 110|A-17 120|A-17 120|A-17 60'
}

@test "arguments that are omitted or overstated do no harm, nor do recursion and functions" {
	install_binding ENTRIES "$(capture 'capture-point="PROGRAM_ENTRY" current-context="?*"' \
		'<capture-data><data-item name="to" source="COMPONENT"/>
		<data-item name="first" offset="0" length="1"/></capture-data>')"
	install_binding WHOLE "$(capture 'capture-point="PROGRAM_EXIT"')" format=BINARY
	run -0 qcapture run -- awkward
	assert_output 4
	assert_equal "$(events ENTRIES '.to, .first')" 'TWICE 2|DESCEND 2|DESCEND 1|DESCEND 0|DESCEND 0'
	assert_counts WHOLE '6 6 0 0'
}

@test "a program that has called itself at an ENTRY still comes to its end" {
	install_binding FLOW "$(capture 'capture-point="PROGRAM_ENTRY PROGRAM_EXIT"')"
	background qcapture run -- reentry >shown
	assert_exit 0 $!
	assert_equal "$(cat shown) $(events FLOW '.point[8:]')" 'back ENTRY|ENTRY|EXIT|EXIT'
}

@test "however a program ends, its status and output stay, and only a success commits what is synchronous" {
	install_binding TASK "$(capture "$TASKS component='calls'")"
	install_binding AT.ONCE "$(capture "$CHANGES")"
	install_binding IF.GOOD "$(capture "$CHANGES")" emission-mode=SYNC
	while read -r ending committed event; do
		run calls "$ending"
		alone="$status $output"
		run qcapture run -- calls "$ending"
		assert_equal "$status $output" "$alone"
		assert_equal "$(events TASK '.point, .status, .signal')" "TASK_START null null|$event"
		assert_equal "$(events AT.ONCE .record)" '110|120'
		assert_depth IF.GOOD "$committed"
	done <<-'END'
		code 0 TASK_END 8 null
		error 0 TASK_ABEND 1 null
		fault 0 TASK_ABEND 11 11
		kill 0 TASK_ABEND 137 9
		well 2 TASK_END 0 null
	END
	assert_counts IF.GOOD '10 2 0 8'
}

@test "events flow while the program runs, and a binding is disabled and enabled meanwhile" {
	install_binding PAID "$(capture "$PAYMENTS" "$BY_COPYBOOK")"
	install_binding HELD "$(capture "$PAYMENTS")" emission-mode=synchronous
	mkfifo input
	background bash -c 'exec qcapture run -- payrun <input'
	task=$!
	exec {input}>input
	echo 'early 1' >&"$input"
	wait_until depth_is PAID 1
	assert_depth HELD 0
	qcapture disable PAID
	install_binding LATE "$(capture "$PAYMENTS")"
	pay_until_late() { echo 'between 2' >&"$input" && ! depth_is LATE 0; }
	wait_until pay_until_late
	echo 'late 3' >&"$input"
	exec {input}>&-
	assert_exit 0 $task
	refute grep late <(qget PAID)
	assert_depth HELD $(($(stat -c %s payments.dat) / 26))
}

@test "programs that a script runs side by side fill the ring many times, and nothing is lost" {
	install_binding BIG "$(capture 'capture-point="FILE_WRITE"' \
		'<capture-data><data-item name="id" offset="0" length="6" type="zoned"/>
		<data-item name="by" offset="6" length="1"/></capture-data>')"
	sed 's/PIC X(3)\./& 05 FILLER PIC X(60000)./' "$TESTDATA/capture/payment.cpy" >payment.cpy
	sed 's|"payments.dat"|"/dev/null"|' "$TESTDATA/capture/payrun.cob" >big.cob
	cobc -x big.cob
	qcapture run -- bash -c 'for by in a b c; do yes "$by 1" | head -n 400 | ./big & done; wait'
	qget BIG >got
	for by in a b c; do
		assert_equal "$(jq "select(.by == \"$by\").id" got)" "$(seq 400)"
	done

	# With the collector killed, what it did not start itself overfills the ring and runs on.
	mkfifo input
	background qcapture run -- bash -c './big <input >finished & wait'
	exec {input}>input
	echo 'd 1' >&"$input"
	wait_until depth_is BIG 1
	kill -KILL $!
	assert_exit 137 $!
	yes 'd 1' | head -n 899 >&"$input"
	exec {input}>&-
	wait_until grep -sq '000900 WRITTEN' finished
}

@test "a full queue neither stops the program nor loses events, and --strict tells of it" {
	install_binding PAID "$(capture "$PAYMENTS" "$BY_COPYBOOK")"
	qadmin -c 'ALTER QLOCAL(PAID) MAXDEPTH(1)'
	run -74 qcapture run --strict -- payrun <requests
	assert_line '000003 WRITTEN'
	assert_line --partial 'goes to the dead-letter queue: PAID is full'
	qadmin -c 'ALTER QLOCAL(PAID) MAXDEPTH(4)'
	dlqhandler <<<$'WAIT(NO)\nACTION(RETRY)'
	assert_equal "$(qbrowse PAID | jq -r .PAYEE | paste -s)" $'water\trent\trefund'

	# With nowhere to put one of them, synchronous events are all withheld.
	install_binding PAID "$(capture "$PAYMENTS" "$BY_COPYBOOK")" emission-mode=SYNC
	qadmin -c "ALTER QMGR DEADQ(' ')"
	run -0 qcapture run -- payrun <requests
	assert_line --regexp '^qcapture: events are lost: PAID is full.* no DEADQ'
	assert_depth PAID 3
	assert_counts PAID '6 1 5 0'
}

@test "a quiesce keeps a program from starting, but loses no event of one that runs" {
	install_binding PAID "$(capture "$PAYMENTS")"
	qcapture run --strict -- sh -c 'qctl quiesce && payrun' <requests
	assert_depth PAID 3
	fails_with 75 2161 qcapture run -- touch ran
	assert [ ! -e ran ]
}

@test "events go to a topic's subscribers" {
	install_binding PAID "$(capture "$PAYMENTS" "$BY_COPYBOOK")" topic=bank/paid
	qsub --durable audit 'bank/#'
	qcapture run -- payrun <requests
	assert_equal "$(qsub --durable audit | jq -r .PAYEE | paste -s)" $'water\trent\trefund'
}

@test "a program inherits its files, limits and signals as if it ran alone" {
	install_binding TASK "$(capture "$TASKS")"
	probe=(bash -c 'ls /proc/self/fd; grep -E "^Sig(Ign|Blk)" /proc/self/status; ulimit -n; cat')
	shielded=(env --ignore-signal=INT --ignore-signal=PIPE --block-signal=USR1)
	assert_equal "$("${shielded[@]}" qcapture run -- "${probe[@]}" <requests)" \
		"$("${shielded[@]}" "${probe[@]}" <requests)"
	run -69 qcapture run -- ./nothing
	assert_output --partial 'cannot run ./nothing: No such file'
	run -66 qcapture -m NOSUCH run -- touch ran
	assert [ ! -e ran ]
	assert_depth TASK 2
}

@test "a signal is passed on to the program, which decides what comes of it" {
	install_binding TASK "$(capture "$TASKS")"
	background qcapture run -- bash -c 'trap "exit 3" TERM; touch ready; while :; do sleep 0.02; done'
	wait_until test -e ready
	kill $!
	assert_exit 3 $!
	background qcapture run -- sleep 600
	wait_until depth_is TASK 3
	kill -INT $!
	assert_exit 130 $!
	assert_equal "$(events TASK '.program, .point[5:], .signal')" \
		'bash START null|bash END null|sleep START null|sleep ABEND 2'
}

@test "the library is found under any prefix, and adds nothing but its hooks to a program" {
	! is_sanitized || skip 'make install takes the plain build'
	install_binding PAID "$(capture "$PAYMENTS")"
	make_in_root install-capture PREFIX="$PWD/first"
	install -D "$BUILD/bin/qcapture" first/bin/qcapture
	mv first 'moved here'
	ln -s 'moved here/bin/qcapture' linked
	run -0 ./linked run -- payrun <requests
	assert_output '000003 WRITTEN'
	assert_depth PAID 3
	run -0 nm --dynamic --defined-only --just-symbols 'moved here/lib/qdeck/libqdeck-capture.so'
	refute_line --regexp '^([^c]|c[^o])'
	mv 'moved here' first
	make_in_root uninstall-capture PREFIX="$PWD/first"
	run -69 first/bin/qcapture run -- payrun
	assert_output --partial "parted from its library $PWD/first/lib/qdeck/"
}
