# The event catalog, with the producers and consumers that use it.
# shellcheck disable=SC2016
load helper

setup() {
	common_setup
	echo '{"required": ["cents"], "properties": {"cents": {"type": "integer"}}}' >pay.json
	sed 's/integer/string/' pay.json >retyped.json
	sed 's/"properties": {/&"note": {}, /' pay.json >wider.json
	qschema add --create pay pay.json
}

versions() {
	qschema list --json "$@" | jq -r .version | paste -s -d ' '
}

consumers() {
	qschema consumers --json "$@" | jq -r '"\(.consumer):\(.major):\(.via)"' | paste -s -d ' '
}

# xsd CONTENT [ATTRIBUTES]
xsd() {
	echo "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema' ${2-}>$1</xs:schema>"
}

needs_libxml2() {
	! grep -q libxml2 "$BUILD/left-out" || skip 'this build has no libxml2'
}

@test "versions count up by number, never change, and can be added again" {
	qschema add pay wider.json
	qschema add pay wider.json
	qschema add pay@1.9 wider.json
	qschema add pay@1.10 wider.json
	qschema add pay@2 retyped.json
	qschema add pay@1.10.1 - <wider.json
	sed 's/$/\r/' pay.json | qschema add pay@1.0.0 -
	run -65 qschema add pay@1.1 pay.json
	assert_output --partial 'a version never changes'
	run -65 qschema add pay@1.2 wider.json
	assert_output --partial 'pay has the version 1.10.1; give a higher one'
	assert_equal "$(versions 'p*')" '1.0.0 1.1.0 1.9.0 1.10.0 1.10.1 2.0.0'
	qschema show pay | cmp - retyped.json
	qschema show pay@1.0 | cmp - pay.json
	assert_equal "$(qschema show --json pay@1 | jq -r .version)" 1.10.1
	run -0 qschema show --fields pay@1
	assert_line --regexp '^cents +integer; required$'
}

@test "what is unknown or mistyped is named, with what there is" {
	run -66 qschema show pey
	assert_output --partial 'did you mean pay?'
	run -66 qschema list pey
	run -66 qput --create Q --schema pay@3 -d '{}'
	assert_output --partial 'pay has no version 3; it has 1.0.0'
	run -66 qschema add pay missing.json
	: >empty
	run -65 qschema check empty
	assert_output 'qschema: empty is empty'
	sed '1i // a note' pay.json >noted.json
	run -65 qschema check noted.json
	assert_output --partial 'noted.json: line 1: it is not JSON'
	run -64 qschema lsit
	assert_output --partial 'did you mean list?'
	run -64 qschema add pay@1.x pay.json
	run -64 qschema add a/b pay.json
	run -64 qschema add pay pay.json --dialect gnucobol
	run -64 qschema list --fields
	run -64 qput Q --source teller -d '{}'
	run -64 qget Q --accept pay@1.0
}

@test "a break names the field and every kind of consumer, and nothing is added or announced" {
	qadmin -c "DEFINE QLOCAL(AUDIT)" -c "DEFINE QLOCAL(BOOKS)" \
		-c "DEFINE SUB('audit') TOPICSTR('bank/+') DEST(AUDIT)" >/dev/null
	qsub --durable fraud 'bank/#'
	qsub --durable weather 'sky/#'
	qsub --durable news 'SYSTEM/SCHEMA/#'
	qpub bank/pay --schema pay -d '{"cents":1}'
	qput BOOKS --schema pay -d '{"cents":1}'
	qschema consumers pay@1 --add branch
	qschema consumers pay@2 --add future
	for subcommand in check add; do
		run -65 qschema $subcommand pay@1.1 retyped.json
		assert_output "qschema: retyped.json: pay@1.1.0 is not compatible with 1.0.0: cents is \
retyped from integer to string; that would break BOOKS, branch, audit, fraud; make it a new major version"
	done
	qschema check pay wider.json
	assert_equal "$(versions)$(qsub --durable news)" 1.0.0

	qsub --durable fraud --delete
	qschema consumers pay --remove branch
	run -66 qschema consumers pay --remove audit
	assert_equal "$(consumers pay@1)" 'BOOKS:1:queue audit:1:subscription'
	qget AUDIT --accept pay@1 --accept pay@2 >/dev/null
	qget AUDIT --accept pay@2
	qget BOOKS --accept pay >/dev/null
	assert_equal "$(consumers pay@1)" 'BOOKS:null:accept'
	assert_equal "$(consumers pay@2)" 'AUDIT:2:accept BOOKS:null:accept future:2:declaration'
}

@test "a version is announced once, and not added if it cannot be" {
	qsub --durable news 'SYSTEM/SCHEMA/pay'
	for _ in 1 2; do
		qschema add pay@1.1 wider.json --producer teller --topic bank/pay --description notes
	done
	assert_equal "$(qsub --durable news | jq -c 'del(.added)')" "$(jq -cn '{type: "pay",
		version: "1.1.0", kind: "json", description: "notes", producers: ["teller"],
		topics: ["bank/pay"], consumers: [], previous: "1.0.0", breaking: false,
		previous_consumers: []}')"
	qadmin -c "DEFINE TOPIC(NEWS) TOPICSTR('SYSTEM/SCHEMA') PUB(DISABLED)" >/dev/null
	run -75 qschema add pay@2 retyped.json --producer atm
	assert_output --partial 'cannot announce the version, so it was not added'
	assert_equal "$(versions)" '1.0.0 1.1.0'
	assert_equal "$(sqlite3 "$QDECK_HOME/DEFAULT/ledger.db" \
		"SELECT count(*) FROM schema_producers WHERE producer = 'atm'")" 0
}

@test "whenever add is killed, the catalog and the announcements agree" {
	local span_us=20000 killed=0 status

	! is_sanitized || skip 'the sanitizers add nothing'
	RANDOM=1
	qsub --durable news 'SYSTEM/SCHEMA/kept'
	for ((minor = 0; minor < 40 || killed == 0 || killed == minor; minor++)); do
		status=0
		timeout --foreground -s KILL "$((1 + span_us * RANDOM / 32768))e-6" \
			qschema add kept@1.$minor pay.json || status=$?
		((status == 0)) || killed=$((killed + 1))
		span_us=$((status == 0 ? span_us * 4 / 5 + 100 : span_us * 11 / 10))
	done
	assert_equal "$(qsub --durable news | jq -r .version | paste -s -d ' ')" "$(versions 'kep?')"
}

@test "of rivals for one version, one wins" {
	local pids=() wins=0

	for n in 1 2 3 4; do
		sed "s/note/note$n/" wider.json >$n.json
		background qschema add pay@1.1 $n.json 2>>errors
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		! wait "$pid" || wins=$((wins + 1))
	done
	assert_equal "$wins $(grep -c 'never changes' errors)" '1 3'
}

@test "--schema stamps each message, and keeps an id that it has" {
	printf '\357\273\277{"cents":1}\r\n\r\n{"cents":2}' |
		qput --create Q --schema pay --source teller -P branch=west
	qget Q -f jsonl >first
	run -0 jq -r '.properties | [.event_type, .event_version, .event_source, .branch] | join(" ")' first
	assert_output $'pay 1.0.0 teller west\npay 1.0.0 teller west'
	assert_equal "$(jq -r .properties.event_id first | sort -u |
		grep -cE '^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$')" 2
	jq -e '.properties.event_time | sub("\\..*"; "Z") | now - fromdate | fabs < 600' first

	qschema add pay wider.json
	qput Q --schema pay -f jsonl first
	assert_equal "$(qget Q -f jsonl | jq -cS .properties)" \
		"$(jq -cS '.properties | .event_version = "1.1.0"' first)"
	qput Q --schema pay@1.0 --group-id G -d '{"cents":1}' -d '{"cents":2}'
	assert_equal "$(qget Q -f jsonl | jq -r '"\(.properties.event_source) \(.group_id)"' | uniq -c | xargs)" \
		'2 DEFAULT G'
	assert_equal "$(qschema list --json pay | jq -c .producers | uniq)" '["teller"]'
}

@test "one bad body among many is named, and nothing is sent or noted" {
	seq 3000 | sed 's/.*/{"cents":&}/; 2500s/2500/25.5/' >bodies
	qsub --durable all '#'
	run -65 qpub bank/pay --schema pay bodies
	assert_output "qpub: bodies: line 2500: not a valid pay@1.0.0: cents is 25.5, but must be of \
the type integer; nothing was published"
	assert_equal "$(qsub --durable all)$(consumers pay)" ''
	echo '{}' >>bodies
	run -65 qschema validate -v pay bodies
	assert_line -n 0 --partial 'bodies: line 2500: '
	assert_line -n 1 --partial 'line 3001: not a valid pay@1.0.0: cents is missing'
	assert_line -n 2 'qschema: 2999 valid, 2 not'
}

@test "a whole document, a queue's messages and other code pages can be validated" {
	jq -n '{cents: 1}' >pretty.json
	run -65 qput --create Q --schema pay pretty.json
	assert_output --partial '-f raw takes a whole file'
	qput Q --schema pay -f raw pretty.json
	iconv -t IBM037 pretty.json | qput Q --schema pay -f raw --ccsid 37
	qbrowse Q -f jsonl | qschema validate pay -f jsonl
	qput Q -d '{"cents":"1"}'
	run -65 qschema validate pay -f jsonl < <(qbrowse Q -f jsonl)
	assert_output --partial 'line 3: '
}

@test "records are checked by the copybook in the catalog, with its dialect" {
	printf '%s\n' '01 R. 05 N PIC 99 COMP.' '05 CENTS PIC S9(5) COMP-3. 05 FILLER PIC X.' >entry.cpy
	qschema add entry entry.cpy --dialect gnucobol
	printf '\001\000\022\074 ' | qput --create Q --schema entry -f fixed:5
	qput Q --schema entry --copybook entry.cpy --dialect gnucobol -d '{"N":2,"CENTS":-5}'
	assert_equal "$(qget Q --copybook entry.cpy --dialect gnucobol | jq .CENTS | xargs)" '123 -5'
	run -65 qput Q --schema entry -f fixed:5 < <(printf '\001\000\272\074 ')
	assert_output --regexp 'not a valid entry@1.0.0: .*CENTS'
	run -65 qschema add entry entry.cpy
	assert_output --partial 'the record changes its length from 5 to 6'
	run -65 qschema add entry pay.json
	assert_output --partial 'its kind changes from copybook to json'
}

@test "an XSD imports from the catalog, and from nowhere else" {
	needs_libxml2
	xsd "<xs:simpleType name='Cents'><xs:restriction base='xs:int'/></xs:simpleType>" \
		"targetNamespace='urn:money'" >money.xsd
	xsd "<xs:import namespace='urn:money' schemaLocation='money.xsd'/>
	     <xs:element name='sum' type='m:Cents'/>" "xmlns:m='urn:money'" >sum.xsd
	run -65 qschema add sum sum.xsd
	assert_output --partial "sum.xsd: line 1: 'money.xsd' is outside the catalog"
	sed -i 's/money.xsd/money@1.0.0/' sum.xsd
	run -66 qschema add sum sum.xsd
	qschema add money money.xsd
	qschema add sum sum.xsd
	rm money.xsd
	qput --create Q --schema sum -d '<sum>12</sum>'
	run -65 qput Q --schema sum -d '<sum>1.5</sum>'
	assert_output --regexp "not a valid sum@1.0.0: line 1: Element 'sum': '1.5' is not"
	run -65 qschema validate sum -d '<other/>' -d '<sum>' \
		-d '<!DOCTYPE sum [<!ENTITY n "1">]><sum>&n;</sum>'
	assert_equal ${#lines[@]} 3
	assert_line -n 2 --partial 'a DOCTYPE is not allowed'
	assert_depth Q 1
}

@test "XML is read in the encoding that it has" {
	needs_libxml2
	{
		echo '<?xml version="1.0" encoding="utf-16"?>'
		xsd "<xs:element name='unit' type='xs:string' fixed='£'/>"
	} | iconv -t UTF-16 >unit.xsd
	qschema add unit unit.xsd
	echo '<?xml version="1.0" encoding="ISO-8859-1"?><unit>£</unit>' | iconv -t ISO-8859-1 >body
	qschema validate unit -f raw body
	qschema validate unit -f raw --ccsid 819 body
	run -65 qschema validate unit -d '<unit>$</unit>'
	iconv -f UTF-16 unit.xsd | sed s/utf-16/ISO-8859-1/ | iconv -t ISO-8859-1 >narrow.xsd
	qschema add narrow narrow.xsd
	qschema validate narrow -d '<unit>£</unit>'
}

@test "--accept sets aside other versions, other types and unstamped messages, on every consumer" {
	local dead=SYSTEM.DEAD.LETTER.QUEUE consumer

	qschema add pay wider.json
	qschema add pay@10 retyped.json
	qschema add fee pay.json
	qadmin -c 'DEFINE QLOCAL(Q)' >/dev/null
	qsub --durable reader --dest Q bank
	sqlite3 bank.db 'CREATE TABLE t (body)'
	for consumer in qget qwork qsql qsub; do
		qpub bank --schema pay@1.0 -d '{"cents":1}'
		qpub bank --schema pay@10 -d '{"cents":"2"}'
		qpub bank --schema fee -d '{"cents":3}'
		qpub bank -d '{"cents":4}'
		qpub bank --schema pay@1.1 -d '{"cents":5}'
		case $consumer in
		qget) set -- qget Q --accept pay@1 --dedupe event_id ;;
		qwork) set -- qwork Q --accept pay@1 -- cat ;;
		qsql) set -- qsql Q --accept pay@1 --db bank.db --sql 'INSERT INTO t VALUES (:body)' ;;
		qsub) set -- qsub --durable reader --accept pay@1 ;;
		esac
		run -1 --separate-stderr "$@"
		output+=$(sqlite3 bank.db 'SELECT * FROM t; DELETE FROM t')
		assert_equal "$consumer $(jq .cents <<<"$output" | xargs)" "$consumer 1 5"
		assert_depth Q 0
		run -0 jq -r .properties.qdeck_failure < <(qget $dead -f jsonl)
		assert_output 'pay@10.0.0 is not accepted
fee@1.0.0 is not accepted
--accept finds no event_type and event_version in it'
	done
}

@test "--accept with a mistyped type reads nothing, yet needs no catalog" {
	qput --create Q --schema pay -d '{"cents":1}'
	run -66 qget Q --accept pey@1
	assert_output --partial 'did you mean pay?'
	qget Q -f jsonl | qput -m FAR --create Q -f jsonl
	run -0 qget -m FAR Q --accept pay@1
	assert_output '{"cents":1}'
}
