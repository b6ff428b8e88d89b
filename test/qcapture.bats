# qcapture: installing and managing bindings.
# shellcheck disable=SC2016
load helper
load capture

END=$(capture 'capture-point="TASK_END"')

setup() {
	common_setup
	needs libxml2
}

@test "a binding is installed, disabled, replaced, enabled, shown and discarded" {
	install_binding Ended "$END"
	qcapture run -- true
	qcapture disable 'End*'
	run -0 qcapture run -- true
	assert_output 'qcapture: warning: no binding for programs is installed and enabled'
	install_binding Ended "$END" topic=jobs/ended format=xml
	run -0 qcapture list
	assert_line --regexp '^BINDING +STATE +MODE +CAPTURED +EMITTED +FAILED +BACKED-OUT +TO$'
	assert_line --regexp '^Ended +disabled +async +1 +1 +0 +0 +topic jobs/ended$'
	qcapture enable Ended
	run -0 qcapture -v run -- true
	assert_output 'qcapture: 1 captured, 1 emitted, 0 failed, 0 backed out'
	qcapture show Ended | cmp - Ended.xml
	run -66 qcapture disable Endde
	assert_output --partial 'there is no binding Endde; did you mean Ended?'
	qcapture discard Ended
	assert_equal "$(qcapture list --json)" ''
	qcapture install - <Ended.xml
	assert_counts Ended '0 0 0 0'
}

@test "runs side by side all have their events counted" {
	install_binding ENDED "$END"
	seq 8 | xargs -P 8 -n 1 qcapture run -- true
	assert_depth ENDED 8
	assert_counts ENDED '8 8 0 0'
}

@test "a missing queue and another queue manager are warnings, and a missing schema is an error" {
	qctl init
	binding Ended "$END" queue-name=ENDED queue-manager=FARAWAY >ended.xml
	run -0 qcapture install ended.xml
	assert_line --regexp 'warning: the events of Ended will fail while .*ENDED.*--create defines it'
	assert_line --partial 'queue-manager FARAWAY has no effect: the events of Ended go to DEFAULT'
	qcapture run -- true
	assert_equal "$(qget "$DEAD" --printf '{dead_letter.dest} {dead_letter.reason}')" 'ENDED 2085'

	run -66 install_binding Typed "$END" schema=job.ended
	echo '{"type": "object"}' >any.json
	qschema add job.ended@1.0.0 any.json
	run -65 install_binding Typed "$END" schema=job.ended format=XML
	assert_output --partial 'job.ended is a schema for the format JSON, not XML'
}

@test "a mistake in a binding is named with its line, and none of the files is installed" {
	install_binding Good "$END"
	qcapture discard Good
	cp "$TESTDATA/capture/payment.cpy" .
	while IFS='|' read -r attributes content cause; do
		binding Bad "$(capture "capture-point=$attributes" "$content")" >bad.xml
		run -65 qcapture install Good.xml bad.xml
		assert_output --partial "qcapture: bad.xml: line 3: $cause"
	done <<-'END'
		"FILE_READ"||'FILE_READ' is not a capture point; choose from FILE_WRITE,
		"FILE_WRITE TASK_END"||files, programs, tasks and tables each need
		"FILE_WRITE" compnent="A"||<event-capture> has no attribute 'compnent'; did you mean component?
		"FILE_WRITE"|<filtre/>|<event-capture> has no element 'filtre'; did you mean filter?
		"FILE_WRITE"|<filter>|Opening and ending tag mismatch
		"FILE_WRITE"|AMOUNT > 5|<event-capture> takes no text
		"TABLE_INSERT"||name the table in current-context
		"TASK_END"|<filter offset="0" length="1" value=""/>|TASK_END has no CONTAINER
		"TASK_END"|<filter source="STATUS" value="bad"/>|'bad' is not a number
		"FILE_WRITE"|<filter offset="-1" length="1" value=""/>|offset '-1' is not a whole number
		"FILE_WRITE"|<filter offset="0" length="2" type="9(3)" value="1"/>|the type '9(3)' takes 3 bytes, not 2
		"FILE_WRITE"|<filter field="PAYEE" value=""/>|give an offset and a length, or a field and a copybook
		"FILE_WRITE"|<filter field="*" value=""/><capture-data copybook="payment.cpy"/>|a filter compares one value
		"FILE_WRITE"|<capture-data><data-item name="a b" field="*"/></capture-data>|'a b' is not a name
		"FILE_WRITE"|<capture-data><data-item name="a" field="*"/><data-item name="a" source="KEY"/></capture-data>|two data items are called a
	END
	run -65 install_binding Bad "$(capture 'capture-point="TASK_ABEND"')" emission-mode=SYNC
	assert_output --partial 'a synchronous binding emits only after a success'
	run -65 install_binding Bad "$END" queue-name=A topic=b
	assert_output --partial 'line 6: a binding emits to one queue'
	run -66 install_binding Bad "$(capture 'capture-point="FILE_WRITE"' '<capture-data copybook="no.cpy"/>')"
	sed '1a <!DOCTYPE event-binding [<!ENTITY other SYSTEM "payment.cpy">]>' Good.xml >bad.xml
	run -65 qcapture install bad.xml
	assert_output --partial 'line 2: a DOCTYPE is not allowed'
	run -65 qcapture install - < <(yes)
	assert_output --partial 'longer than the limit of 1 MiB'
	assert_equal "$(qcapture list --json)" ''
}

@test "a binding as Windows saves it means the same" {
	install_binding Ended "$END"
	expected=$(qcapture list --json)
	{ printf '\xef\xbb\xbf\r\n' && sed 's/$/\r/; s/TASK_END/task_end/' Ended.xml; } >marked.xml
	sed s/UTF-8/UTF-16/ Ended.xml | iconv -t UTF-16 >wide.xml
	{ sed -z 's/\n/\xc2\x85/g' Ended.xml && printf '\32'; } >transferred.xml
	for file in marked.xml wide.xml transferred.xml; do
		qcapture discard Ended
		qcapture install $file
		assert_equal "$(qcapture list --json)" "$expected"
	done
}

@test "a typographic quote in a binding is named" {
	run -65 qcapture install --create - <<<$'<event-binding name=\u201cA\u201d/>'
	assert_output --partial 'typographic quote'
}

@test "a mistake on the command line says what was meant" {
	while IFS='|' read -r words cause; do
		read -ra arguments <<<"$words"
		run -64 qcapture "${arguments[@]}"
		assert_output --partial "$cause"
	done <<-'END'
		lst|did you mean list?
		enable|name a binding to enable
		run ./payroll|the program goes after --
		list --strict|an option of another subcommand
		table orders --to Q|name the database with --db
		table --db a.db orders|tables go with --to or --to-topic
		table --db a.db --detach --follow|does not wait
	END
}
