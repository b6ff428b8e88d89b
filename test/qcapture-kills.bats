# qcapture table under kill -9.  `make torture-capture` sets KILLS to 1,000.
# passes: plain, for speed
load helper
load capture
load sql

KILLS=${KILLS:-25}

# doomed COMMAND... - start it, to be killed within the span unless it is quicker.
doomed() {
	timeout --foreground -s KILL "$((1 + span_us * RANDOM / 32768))e-6" "$@" 2>>errors 3>&- &
}

@test "competing relays and an application that are killed emit each committed change once, in order" {
	needs libxml2
	RANDOM=1 span_us=60000 kills=0
	for mode in delete wal; do
		sql "PRAGMA journal_mode = $mode; CREATE TABLE IF NOT EXISTS postings (n INTEGER PRIMARY KEY)"
		qcapture table --db bank.db postings --to POSTINGS --create
		sql 'INSERT INTO postings VALUES (NULL)' # on a slow machine no other may get through
		for ((goal = kills + KILLS / 2; kills < goal; )); do
			relays=()
			for _ in 1 2; do
				doomed qcapture table --db bank.db --commit-every 3
				relays+=($!)
			done
			doomed sqlite3 -cmd '.timeout 30000' bank.db \
				"$(yes 'INSERT INTO postings VALUES (NULL), (NULL), (NULL), (NULL);' | head -n 5)"
			wait $! || true
			# The span follows the speed of the machine, so that kills fall on all of a run.
			for relay in "${relays[@]}"; do
				status=0
				wait "$relay" || status=$?
				if ((status == 137)); then
					kills=$((kills + 1)) span_us=$((span_us * 21 / 20))
					span_us=$((span_us < 500000 ? span_us : 500000))
				else
					((status == 0 || status == 124)) || fail "status $status: $(tail -n 3 errors)"
					span_us=$((span_us * 4 / 5 + 100))
				fi
			done
		done
	done
	qcapture table --db bank.db
	count=$(sql 'SELECT count(*) FROM postings')
	qget POSTINGS | jq .new.n | cmp - <(seq "$count")
	assert_counts bank.db.postings "$count $count 0 0"
	assert_rows 'PRAGMA integrity_check' ok
	qctl check
	echo "# $kills kills, $count changes," \
		"$(sql 'SELECT decisions FROM qdeck_identity') units settled from the database" >&3
}

@test "a relay that is killed at any of its syncs is not overtaken by the next" {
	needs libxml2
	strace -o /dev/null true || skip 'strace does not work here'
	sql 'CREATE TABLE postings (n INTEGER PRIMARY KEY)'
	qcapture table --db bank.db postings --to POSTINGS --create
	for ((sync = 1; sync <= 8; sync++)); do
		sql 'INSERT INTO postings VALUES (NULL), (NULL), (NULL)'
		run -137 strace -o /dev/null -e "inject=fdatasync,fsync:signal=KILL:when=$sync" \
			qcapture table --db bank.db --commit-every 1
		qcapture table --db bank.db
	done
	assert_equal "$(qget POSTINGS | jq .new.n)" "$(seq 24)"
	assert_counts bank.db.postings '24 24 0 0'
}
