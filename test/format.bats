# A queue manager of format 1 opens whole.  Never remake the specimen to make these pass.
load helper

setup() {
	common_setup
	tar -xf "$TESTDATA/format-1/specimen.tar.gz"
	export QDECK_QMGR=./SPECIMEN
	run -75 qput LATEST -d refused
	qctl resume
}

# A later release may add attributes, and so lines, but must keep all that there were.
assert_whole() {
	"$TESTDATA/format-1/describe" >now
	assert_equal "$(diff <(sed 's/ +$//' description) <(sed 's/ +$//' now) | grep '^<')" ''
}

@test "every definition, message and log of history is as it was written" {
	assert_whole
	qctl check
	run -66 qget GONE
}

@test "it has each internal queue and each table of the ledger that qdeck-records(5) describes" {
	sed -n 's/^\.It Li \(SYSTEM\.QDECK\.[A-Z.]*\).*/\1/p' "$ROOT/man/qdeck-records.5" | sort >described
	basename -a -s .qlog SPECIMEN/queues/SYSTEM.QDECK.* | sed -E 's/(SEEN\.|TURN\.).*/\1/' | sort -u >kept
	assert_equal "$(comm -3 described kept)" ''
	grep -rhoP 'define \w*TABLE "\K[A-Z.]+' "$ROOT/lib" | sed 's/^/SYSTEM.QDECK./' | sort >named
	assert_equal "$(comm -23 named described)" ''
	sed -n "/^\.Ss The ledger/,/^\.Ss/ s/^\.It Li \(.*\)/SELECT '\1' FROM \1 LIMIT 1;/p" \
		"$ROOT/man/qdeck-records.5" | sqlite3 SPECIMEN/ledger.db | sort >filled
	assert_equal "$(cat filled)" "$(sqlite3 SPECIMEN/ledger.db .tables | xargs -n 1 | sort)"
}

@test "it is whole after every log has been rewritten, and after a backup and a restore" {
	qctl compact FIELDS RETRIES LATEST 'SYSTEM.*'
	qctl backup backup.gz
	qctl restore backup.gz ./RESTORED
	QDECK_QMGR=./RESTORED assert_whole
}

@test "it remembers its loads, ids, numbers and cursors" {
	printf '1\n2\n' | qput EVENTS --once day-1
	assert_depth EVENTS 0
	printf '2\n4\n3\n' | qput EVENTS
	run -0 qreplay EVENTS --cursor reader
	assert_output $'2\n4\n3'
	run -0 qget EVENTS --dedupe body --in-order body
	assert_output $'3\n4'
	qput A.NAME.THAT.IS.TOO.LONG.FOR.A.TABLE -d 1 -d 2
	run -0 qget A.NAME.THAT.IS.TOO.LONG.FOR.A.TABLE --dedupe body
	assert_output 2
}

@test "its finished run is not repeated, and its interrupted saga goes on and is undone" {
	run -0 qjob --run-id day-1 files/nightly.jcl
	refute_output --partial ONLY
	sqlite3 SPECIMEN/ledger.db "UPDATE job_notes SET path = '$PWD/receipt';
		UPDATE job_runs SET directory = '$PWD', user = $EUID"
	touch mended receipt
	run -3 qjob --run-id 17 --set CENTS=250 files/saga.jcl
	assert_output --partial 'COMPENSATED with code 3'
	assert_line --regexp 'HOLD +true .* earlier$'
	assert_equal "$(cat released)" 250
}

@test "its circuit breaker, incident, silence and subscriptions still act" {
	run -75 qwork RETRIES --breaker 3 -- false
	assert_output --partial 'open after 3 failures in a row'
	run -2 qdepth-alert RETRIES --crit 1
	assert_output --partial 'silenced until'
	qget SMALL >/dev/null
	run -0 qdepth-alert SMALL --name night --on-raise false --on-clear 'touch cleared'
	assert [ -e cleared ]
	qpub rates/usd -d 1.00
	assert_equal "$(qget SMALL)" 1.00
	assert_equal "$(qsub --durable AUDIT | tail -n 1)" 1.00
}

@test "its schemas of each kind validate" {
	while read -r type good bad; do
		qschema validate "$type" -d "$good"
		run -65 qschema validate "$type" -d "$bad"
	done <<-'END'
		payment@1.0.0 {"cents":1} {"cents":"1"}
		order@2.1.3 <order>1</order> <order>x</order>
		entry@1.0.0 250A.. 25xA..
	END
	qget STAMPED --accept payment@1
}

@test "an application's change is emitted, and its projection goes on" {
	qcapture table --db files/shop.db
	assert_equal "$(qget CHANGES | jq -r .new.state)" $'new\npaid'
	qcapture enable Written

	model=(NUMBERS --db files/model.db --project all --sql 'INSERT INTO numbers VALUES (:body)'
		--dedupe body --dedupe-for 36500d --in-order body --gap-timeout 36500d)
	qput NUMBERS -d 2 -d 3
	qsql "${model[@]}"
	assert_equal "$(sqlite3 files/model.db 'SELECT * FROM numbers' | xargs)" '1 2 3 4'
	qsql "${model[@]}" --rebuild
	assert_equal "$(sqlite3 files/model.db 'SELECT * FROM numbers' | xargs)" '1 2 3 4'
}

@test "its unconfirmed batch calls for a sender, and can be put back" {
	admin 'STOP CHANNEL(SDR)'
	run -1 qtrigger -v STARTS
	assert_output --partial 'channel SDR is stopped'
	admin 'RESOLVE CHANNEL(SDR) ACTION(BACKOUT)'
	assert_equal "$(qbrowse BRANCH)" $'unconfirmed 1\nunconfirmed 2'
}

@test "a cluster's queue, topic and unfinished group lead to the other member" {
	qput LOANS -d loan
	qpub news -d item
	echo '{"body":"ended","group_id":"loan","msg_flags":16,"msg_seq_number":2}' | qput LOANS -f jsonl
	assert_equal "$(qbrowse SYSTEM.CLUSTER.TRANSMIT.TO.BRANCH | xargs)" 'begun loan item ended'
}

@test "its unit in doubt can be resolved" {
	id=$(qadmin -c 'DISPLAY CONN(*)' | grep -oP 'CONN\(\K[0-9]+')
	qadmin -c "RESOLVE CONN($id) ACTION(BACKOUT)"
	run -0 qget POSTINGS
	assert_output $'in doubt\nready'
}
