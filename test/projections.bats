# qsql --project: read models, snapshots, rebuilding, and going back in time.
# passes: plain, for speed
load helper
load sql

ADD='UPDATE total SET n = n + :body'

setup() {
	common_setup
	qadmin -c 'DEFINE QLOCAL(EVENTS) HISTORY(FOREVER)' >/dev/null
	sql 'CREATE TABLE total (n CHECK (n >= 0)); INSERT INTO total VALUES (1000)'
}

project() {
	qsql EVENTS --db bank.db --project sums "$@"
}

# put_at HH:MM BODY...
put_at() {
	printf '%s\n' "${@:2}" | faketime "2024-07-01 $1" qput EVENTS
}

@test "a projection reads consumed and waiting events once each, and takes none" {
	put EVENTS 1 2
	qget -n 1 EVENTS
	qctl compact EVENTS
	put EVENTS 4
	run -0 project --sql "$ADD" -n 2
	assert_output ''
	assert_rows 'SELECT * FROM total' 1003
	run -0 project --sql "$ADD" -v
	assert_output 'qsql: 1 event applied; sums has gone from seq 2 to seq 3'
	project --sql "$ADD"
	assert_rows 'SELECT * FROM total' 1007
	assert_rows 'SELECT name, queue, seq FROM qdeck_projections' 'sums|EVENTS|3'
	assert_bodies EVENTS '2 4'
}

@test "a follower keeps up, passes what it does not select, and has the projection to itself" {
	background project --sql "$ADD" --follow --where "body <> '9'"
	put EVENTS 1 9 2 9
	wait_until rows_are 'SELECT * FROM total' 1003
	run -75 project --sql "$ADD" --rebuild
	assert_output --partial 'another run is building the projection sums'
	assert_rows 'SELECT seq, applied FROM qdeck_projections' '4|2'
}

@test "it warns of a short history, and never passes a gap" {
	qadmin -c 'ALTER QLOCAL(EVENTS) HISTORY(NONE)' >/dev/null
	put EVENTS 1
	run -0 project --sql "$ADD"
	assert_output --partial 'EVENTS has HISTORY(NONE), so events that sums needs may be dropped'
	put EVENTS 2
	qget EVENTS
	qctl compact EVENTS
	put EVENTS 4
	run -66 project --sql "$ADD"
	assert_line --partial 'sums needs the events from seq 2, but HISTORY has kept those of EVENTS only from seq 3'
	run -66 project --sql "$ADD" --rebuild
	assert_rows 'SELECT n, seq FROM total, qdeck_projections' '1001|1'
	qadmin -c 'ALTER QLOCAL(EVENTS) HISTORY(FOREVER) HISTSIZE(100000)' >/dev/null
	run project --sql "$ADD"
	assert_line --partial 'EVENTS has HISTSIZE(100000)'
}

@test "a log that is missing from the middle of the history is a gap too" {
	for body in 1 2 4; do
		put EVENTS $body
		qget EVENTS
		qctl compact EVENTS
	done
	rm "$QDECK_HOME"/DEFAULT/history/EVENTS/00000002-*
	run -66 project --sql "$ADD"
	assert_rows 'SELECT * FROM total' 1000
}

@test "events that a crash could take back draw one warning" {
	seq 2 | qput EVENTS --non-persistent
	run -0 project --sql "$ADD"
	assert_output 'qsql: some events are not persistent; give --rebuild after a crash of the machine'
}

@test "a queue that was defined again is not taken for the old one" {
	put EVENTS 1
	project --sql "$ADD"
	qadmin -c 'DELETE QLOCAL(EVENTS) PURGE' -c 'DEFINE QLOCAL(EVENTS) HISTORY(FOREVER)' >/dev/null
	put EVENTS 20 300
	run -65 project --sql "$ADD"
	assert_output --partial 'give --rebuild'
	project --sql "$ADD" --rebuild
	assert_rows 'SELECT * FROM total' 1320
}

@test "it stops at an event that the database refuses, with all before it and none of that" {
	sql 'CREATE TABLE log (n)'
	put EVENTS 1 2 -5000 4
	for _ in 1 2; do
		run -65 project --sql "INSERT INTO log VALUES (:body); $ADD" --snapshot-every 1
		assert_output --partial 'sums cannot apply event 3: CHECK constraint failed'
		assert_rows 'SELECT n FROM total UNION ALL SELECT n FROM log' '1003 1 2'
	done
	assert_rows 'SELECT seq FROM qdeck_snapshots' '1 2'
	project --sql "$ADD" --where 'seq <> 3'
	assert_rows 'SELECT * FROM total' 1007
	assert_depth "$DEAD" 0
}

@test "a rebuild starts from the first rows, follows a new schema, and spares other tables" {
	sql 'CREATE TABLE notes (n)'
	put EVENTS 1 2
	project --sql "$ADD" --snapshot-every 1
	sql 'INSERT INTO notes VALUES (7); ALTER TABLE total ADD events DEFAULT 10'
	project --sql 'UPDATE total SET n = n + 2 * :body, events = events + 1' --rebuild
	assert_rows 'SELECT * FROM total, notes' '1006|12|7'
	assert_rows 'SELECT count(*) FROM qdeck_snapshots' 0
}

@test "as of a time it starts from the nearest snapshot, backwards or forwards" {
	put_at 09:00 1 2 4
	put_at 10:00 8 16
	put_at 11:00 32 64
	project --sql "$ADD" --snapshot-every 2
	while read -r time total from to; do
		run -0 project --sql "$ADD" --snapshot-every 2 -v --as-of "2024-07-01 $time" --tz Europe/Oslo
		assert_output --partial "from seq $from to seq $to"
		assert_rows 'SELECT * FROM total' "$total"
	done <<-END
		11:30 1007 2 3
		10:30 1000 0 0
		12:30 1031 4 5
		12:45 1031 5 5
	END
	project --sql "$ADD" --snapshot-every 2
	assert_rows 'SELECT * FROM total' 1127
	assert_rows 'SELECT qdeck_seq, n FROM qdeck_snapshot_1_total' '2|1003 4|1015 6|1063'
}

@test "--into leaves the database as it is, and a clock that was set back leaves no hole" {
	put_at 09:00 1
	put_at 11:00 2
	put_at 09:30 4
	project --sql "$ADD"
	project --sql "$ADD" --as-of '2024-07-01 10:00' --into past.db
	DB=past.db assert_rows 'SELECT * FROM total' 1001
	assert_rows 'SELECT * FROM total' 1007
	assert [ "$(sql 'SELECT identity FROM qdeck_identity')" != "$(DB=past.db sql 'SELECT identity FROM qdeck_identity')" ]
	run -65 project --sql "$ADD" --into past.db
	assert_output --partial 'File exists'
}

@test "going back restores what triggers, foreign keys, rowids and counters had made" {
	sql 'CREATE TABLE "odd ""one" (id INTEGER PRIMARY KEY AUTOINCREMENT, v, twice AS (2 * v));
	     CREATE TABLE child (id REFERENCES "odd ""one" ON DELETE CASCADE, data);
	     CREATE TABLE counts (v PRIMARY KEY, n) WITHOUT ROWID;
	     CREATE TRIGGER fill AFTER INSERT ON "odd ""one" BEGIN
	         INSERT INTO child VALUES (new.id, zeroblob(2));
	         INSERT INTO counts VALUES (new.v, 1) ON CONFLICT DO UPDATE SET n = n + 1; END'
	cp bank.db direct.db
	cat >model.sql <<-'END'
		INSERT INTO "odd ""one" (v) VALUES (:body);
		DELETE FROM "odd ""one" WHERE v = :body AND :body = '0';
	END
	state='SELECT * FROM "odd ""one"; SELECT rowid, id, hex(data) FROM child; SELECT * FROM counts'
	put_at 09:00 5 0 5 0 7
	put_at 10:00 0 6 6
	project --sql @model.sql --snapshot-every 4
	run -0 project -v --sql @model.sql --as-of '2024-07-01 09:30'
	assert_output --partial 'from seq 4 to seq 5'
	qsql EVENTS --db direct.db --sql @model.sql -n 5
	assert_rows "$state" "$(DB=direct.db sql "$state")"
	assert_rows 'SELECT id FROM child' '1 3 5'
}

@test "a table that cannot be taken back in time is named, and kept" {
	put EVENTS 1
	project --sql "$ADD"
	qsql EVENTS --db bank.db --project again --sql "$ADD"
	run -65 project --sql "$ADD" --rebuild
	assert_output --partial 'the projection again writes total too'
	assert_rows 'SELECT * FROM total' 1002
	words=(EVENTS --db bank.db --project search --sql 'INSERT INTO words VALUES (:body)')
	qsql "${words[@]}" --init 'CREATE VIRTUAL TABLE words USING fts5 (text)'
	run -65 qsql "${words[@]}" --snapshot-every 5
	assert_output --partial 'words is a virtual table'
	assert_rows "SELECT * FROM words('1')" 1
}

# ---- Duplicates and order ----

# A body such as A2 is event 2 of the key A.
sifted() {
	project --init 'CREATE TABLE IF NOT EXISTS t (body CHECK (body <> "A9"), seq)' \
		--sql 'INSERT INTO t VALUES (:body, :seq)' \
		--in-order 'substr(body, 2)' --per 'substr(body, 1, 1)' "$@"
}

@test "a projection drops duplicates and holds early events, and both go back in time with it" {
	put_at 09:00 A2 B1 A2 A4 B1
	put_at 10:00 A1
	put_at 11:00 A3 B3 A1
	run -0 sifted --dedupe body -n 5 -v --snapshot-every 1
	assert_line 'qsql: 1 event applied; sums has gone from seq 0 to seq 5'
	assert_line 'qsql: 1 duplicate dropped'
	run -1 sifted --dedupe body --snapshot-every 2
	assert_output --regexp '^qsql: a gap on sums in B: number 3 has waited .* for number 2; put that$'
	all='B1|2 A1|6 A2|1 A3|7 A4|4'
	assert_rows 'SELECT * FROM t' "$all"
	run -0 sifted --dedupe body --as-of '2024-07-01 10:30' -v
	assert_line 'qsql: 0 events applied; sums has gone from seq 6 to seq 6'
	assert_rows 'SELECT body FROM t' 'B1 A1 A2'
	for options in '' --rebuild; do
		run -0 sifted --dedupe body --gap-timeout 36500d $options
		assert_output 'qsql: sums holds 1 early event; --gap-timeout 0 names what is missing'
		assert_rows 'SELECT * FROM t' "$all"
	done
}

@test "a projection's ids age by the times of its events, and it keeps to its options" {
	put_at 09:00 1 1
	put_at 09:30 1 20
	put_at 10:10 1 20
	project --sql "$ADD" --dedupe body --dedupe-for 1h
	assert_rows 'SELECT * FROM total' 1022
	run -65 project --sql "$ADD"
	assert_output --partial 'sums was built with --dedupe; go on like that, or give --rebuild'
	project --sql "$ADD" --rebuild
	assert_rows 'SELECT * FROM total' 1044
	run -65 project --sql "$ADD" --dedupe body
}

@test "a projection stops at an event that is late, has no number, or is refused when its turn comes" {
	put EVENTS A7 A7 Ax A9 A8
	run -65 sifted --first-number 7
	assert_output --partial 'cannot apply event 2: number 7 comes too late'
	run -65 sifted --first-number 7 --where 'seq > 2'
	assert_output --partial 'cannot apply event 3: --in-order finds no whole number'
	run -65 sifted --first-number 7 --where 'seq > 3'
	assert_output --regexp 'cannot apply event 4: CHECK .* with --where and --rebuild'
	assert_rows 'SELECT body FROM t' A7
}

@test "a following projection reports a gap, and an event that it has held is whole" {
	printf '2\0\377' | qput EVENTS -f raw -p 7 --correl-id c -P note=x --reply-to BACK
	fields=':seq, hex(:body_blob), :msg_id, :correl_id, :priority, :put_time, :reply_to, :ccsid, @note'
	sql 'CREATE TABLE held (row); CREATE TABLE direct (row)'
	background project --sql "INSERT INTO held VALUES (json_array($fields))" --follow \
		--in-order 'substr(body, 1, 1)' --gap-timeout 100ms 2>errors
	wait_until grep -q 'for number 1' errors
	put EVENTS 1
	wait_until rows_are 'SELECT count(*) FROM held' 2
	qsql EVENTS --db bank.db --sql "INSERT INTO direct VALUES (json_array($fields))"
	assert_rows 'SELECT * FROM held ORDER BY 1' "$(sql 'SELECT * FROM direct ORDER BY 1')"
	assert_equal "$(wc -l <errors)" 1
}
