# qsql: applying messages, --query, and units of work in doubt.
# passes: plain, for speed
load helper
load sql

INSERT='INSERT INTO t VALUES (:body)'

setup() {
	common_setup
	sql 'CREATE TABLE t (n INTEGER UNIQUE CHECK (n > 0)); CREATE TABLE log (n)'
}

@test "every part of a message is bound as a value, and none is taken for SQL" {
	body="x'); DROP TABLE t; --"
	qput --create Q -d "$body" --msg-id m-1 -p 7 -P region=north -P cents:int64=250 -P a-b.c=yes
	run -0 qsql Q --db bank.db --init 'CREATE TABLE parts (a, b, c, d, e, f, g, h, i, j)' --sql \
		'INSERT INTO parts VALUES (:body, :MSG_ID, :seq, :priority, quote(:correl_id), @region,
		 typeof(@cents), :property(a-b.c), quote(@absent), :body_length)'
	assert_output ''
	assert_rows 'SELECT * FROM parts' "$body|m-1|1|7|NULL|north|integer|yes|NULL|21"
	assert_rows 'SELECT count(*) FROM t' 0
	assert_depth Q 0
}

@test ":body is converted text, :body_blob is exact, and what cannot be converted is set aside" {
	printf '\xc1\x51' | qput --create Q -f raw --ccsid 37
	printf '\xd8\x00' | qput Q -f raw --ccsid 1200
	run -1 qsql Q --db bank.db --sql "INSERT INTO log VALUES (:body || hex(:body_blob))"
	assert_output --partial 'not text in CCSID 1200'
	assert_rows 'SELECT * FROM log' AéC151
	assert_depth "$DEAD" 1
}

@test "a refused message leaves nothing behind and is set aside, and the rest proceed" {
	qadmin -c 'DEFINE QLOCAL(BAD)' -c 'DEFINE QLOCAL(Q) BOQNAME(BAD)' >/dev/null
	for clause in '' 'OR FAIL' 'OR ROLLBACK'; do
		sql 'DELETE FROM t; DELETE FROM log'
		put Q 1 2 -3 4 2 5 -6
		run -1 qsql -v Q --db bank.db \
			--sql "INSERT INTO log VALUES (:body); INSERT $clause INTO t VALUES (:body)"
		assert_equal "${#lines[@]}" 5
		assert_line --index 1 --regexp '^qsql: message .*: UNIQUE constraint failed: t.n; set aside on BAD$'
		assert_line 'qsql: 4 messages applied'
		assert_line 'qsql: 3 messages set aside'
		assert_rows 'SELECT * FROM log' '1 2 4 5'
		assert_rows 'SELECT * FROM t' '1 2 4 5'
		assert_equal "$(causes BAD | head -n 1)" 'CHECK constraint failed: n > 0'
		assert_equal "$(qget BAD | xargs)" '-3 2 -6'
		assert_depth Q 0
	done
}

@test "refusals anywhere in a long run cost only their own messages" {
	seq 12000 | awk '{ print ($1 % 250 == 0 && $1 > 5000 ? -$1 : $1) }' >numbers
	qput --create Q numbers
	run -1 qsql Q --db bank.db --sql "INSERT INTO log VALUES (:body); $INSERT"
	assert_line --regexp '^qsql: [0-9]+ more were set aside with those$'
	sqlite3 bank.db 'SELECT * FROM log' | cmp - <(grep -v - numbers)
	qget "$DEAD" | cmp - <(grep - numbers)
}

@test "malformed JSON, a trigger and a deferred foreign key each refuse one message" {
	sql "INSERT INTO t VALUES (1), (13);
	     CREATE TABLE child (n REFERENCES t (n) DEFERRABLE INITIALLY DEFERRED);
	     CREATE TRIGGER guard BEFORE INSERT ON child WHEN new.n = 13
	     BEGIN SELECT RAISE(ROLLBACK, 'frozen'); END"
	put Q '{"n":1}' '{"n":2}' '{"n"' '{"n":13}' '{"n":1}'
	run -1 qsql Q --db bank.db --sql "INSERT INTO child VALUES (:body ->> 'n')"
	assert_rows 'SELECT * FROM child' '1 1'
	assert_equal "$(causes "$DEAD" | paste -s -d ,)" 'FOREIGN KEY constraint failed,malformed JSON,frozen'
}

@test "a group is applied whole or set aside whole" {
	put Q 1
	{ seq 100 5000 && echo -1 && echo 99; } | qput Q --group-id bad
	seq 2 3 | qput Q --group-id good
	run -1 qsql Q --db bank.db --sql "$INSERT"
	assert_rows 'SELECT * FROM t' '1 2 3'
	assert_depth "$DEAD" 4903
	assert_depth Q 0
}

@test "a failure that is not the message's, or no queue for it, leaves all as it was" {
	put Q 1 -2 3
	qadmin -c "ALTER QMGR DEADQ('')" >/dev/null
	run -66 qsql Q --db bank.db --sql "$INSERT"
	assert_output --regexp 'CHECK constraint failed.*neither a BOQNAME nor a DEADQ'
	run -75 qsql Q --db bank.db --init 'PRAGMA max_page_count = 1' \
		--sql 'INSERT INTO log VALUES (zeroblob(100000))'
	assert_output --partial 'disk is full; nothing was taken'
	assert_rows 'SELECT count(*) FROM t UNION ALL SELECT count(*) FROM log' '0 0'
	assert_equal "$(qbrowse Q --printf '{body}:{backout_count} ')" '1:0 -2:0 3:0 '
}

@test "a follower leaves the database free while it waits, and stops if its table goes" {
	put Q 1
	background qsql Q --db bank.db --follow --sql "$INSERT" 2>errors
	wait_until depth_is Q 0
	sql 'DROP TABLE t'
	put Q 2
	assert_exit 65 $!
	assert_equal "$(cat errors)" 'qsql: no such table: t; only 1 message was taken'
	assert_bodies Q 2
}

@test "a run that keeps to a rate lets others write" {
	seq 100000 | qput --create Q
	background qsql Q --db bank.db --sql "$INSERT" --rate 500
	wait_until rows_are 'SELECT count(*) > 0 FROM t' 1
	for turn in 1 2 3; do
		sqlite3 -cmd '.timeout 10000' bank.db "INSERT INTO t VALUES ('other $turn')"
	done
}

@test "selection, limits and competing consumers apply each message once" {
	seq 300 | qput --create Q
	qsql Q --db bank.db --sql "$INSERT" -n 2 --where 'seq > 10'
	assert_rows 'SELECT * FROM t' '11 12'
	background qsql Q --db bank.db --sql "$INSERT" --commit-every 20
	qsql Q --db bank.db --sql "$INSERT" --commit-every 30
	assert_exit 0 $!
	assert_rows 'SELECT count(*), sum(n) FROM t' '300|45150'
	run -1 qsql Q --db bank.db --sql "$INSERT" -n 1
}

@test "SQL that is wrong or unsafe is refused before any message is taken" {
	put Q 1
	while IFS='|' read -r text cause; do
		run -65 qsql Q --db bank.db --init "ATTACH 'other.db' AS other;
			CREATE TABLE IF NOT EXISTS other.far (n)" --sql "$text"
		assert_output --partial "qsql: --sql: $cause"
	done <<-'END'
		INSERT INTO nowhere VALUES (:body)|no such table: nowhere
		INSERT INTO t VALUES (:bdoy)|a message has no field :bdoy; did you mean body?
		INSERT INTO t VALUES (:amount)|a message has no field :amount; a property is @amount
		INSERT INTO t VALUES (?)|write a parameter as :body
		INSERT INTO t VALUES (:body); COMMIT|it runs in a transaction already
		PRAGMA synchronous = OFF|it may only read and write rows
		DROP TABLE log|it may only read and write rows
		INSERT INTO t VALUES (:body); VACUUM|it may only read and write rows
		SELECT :body|it writes no table, so every message would be lost
		DELETE FROM qdeck_units|the tables named qdeck_... are not for it to write
		INSERT INTO far VALUES (:body)|an attached database is no part of the commit
		 ; -- nothing|there is no statement
	END
	run -65 qsql Q --db bank.db --sql "$INSERT" --init 'PRAGMA journal_mode = OFF'
	assert_output --partial 'a crash would damage the database'
	run -65 qsql Q --db bank.db --sql "$INSERT" --init BEGIN
	run -66 qsql Q --db bnak.db --sql "$INSERT"
	assert [ ! -e bnak.db ]
	seq 1000 >text.db
	run -74 qsql Q --db text.db --sql "$INSERT"
	assert_depth Q 1
}

@test "SQL in a file may be saved as Windows does, and a mistake there has its line" {
	put Q 1
	printf '\xef\xbb\xbf-- entries\r\ninsert into t\r\n\tvalues (:body);\r\n\r\n/* x */ selec 1' >a.sql
	run -65 qsql Q --db bank.db --sql @a.sql
	assert_output 'qsql: a.sql: line 5: near "selec": syntax error'
	head -n 3 a.sql | iconv -f UTF-8 -t UTF-16LE >b.sql
	qsql Q --db bank.db --sql @b.sql
	assert_rows 'SELECT * FROM t' 1
	put Q 2
	printf 'SELECT 1; -- and then\r%s' "$INSERT" >c.sql
	qsql Q --db bank.db --sql @c.sql
	assert_rows 'SELECT * FROM t' '1 2'
	yes 'SELECT 1;' | head -c 1100000 >long.sql
	run -65 qsql Q --db bank.db --sql @long.sql
	assert_output --partial 'longer than the limit of 1 MiB'
}

@test "no message is written to a database that has been replaced" {
	sql 'PRAGMA journal_mode = WAL'
	cp bank.db backup.db
	put Q 1
	background qsql Q --db bank.db --sql "$INSERT" --follow 2>errors
	wait_until depth_is Q 0
	mv backup.db bank.db
	put Q 2
	assert_exit 74 $!
	assert_regex "$(cat errors)" 'bank.db has been moved, replaced or deleted while in use'
	assert_bodies Q 2
}

@test "options that do not go together are refused" {
	for words in '--sql x --query x' '--query x --follow' '--query x --dedupe seq' '--sql x --rebuild' \
		'--sql x --create' '--sql x --project p --in-order seq --skip-gaps' '--sql x --per seq' '' \
		'--sql x --project p --as-of now --follow' '--sql x --project p --as-of never'; do
		# shellcheck disable=SC2086
		run -64 qsql Q --db bank.db $words
	done
}

# ---- --query ----

@test "a query's rows are put as JSON, once" {
	qctl init
	sql "CREATE TABLE outbox (id, rate, note, data, sent DEFAULT 0);
	     INSERT INTO outbox VALUES (9007199254740993, 0.5, 'é\"' || char(10), x'00ff', 0),
	     (2, NULL, '', x'', 0)"
	for _ in 1 2; do
		qsql --create OUT --db bank.db \
			--query 'UPDATE outbox SET sent = 1 WHERE NOT sent RETURNING id, rate, note, data AS b'
	done
	run qget OUT
	assert_output - <<-'END'
		{"id":9007199254740993,"rate":0.5,"note":"é\"\n","b":"AP8="}
		{"id":2,"rate":null,"note":"","b":""}
	END
}

@test "a query whose rows cannot all be put changes nothing" {
	sql 'INSERT INTO t SELECT value FROM generate_series(1, 9000)'
	qadmin -c 'DEFINE QLOCAL(OUT) MAXDEPTH(8999)' >/dev/null
	run -75 qsql OUT --db bank.db --query 'DELETE FROM t RETURNING n'
	assert_output --partial 'nothing was put or changed [2053'
	run -65 qsql OUT --db bank.db --query "DELETE FROM t RETURNING iif(n = 7, CAST(x'ff' AS TEXT), n) AS v"
	assert_output --partial 'row 7: v is not UTF-8'
	run -65 qsql OUT --db bank.db --query 'DELETE FROM t RETURNING n, n'
	run -65 qsql OUT --db bank.db --query 'DELETE FROM t RETURNING :body'
	assert_rows 'SELECT count(*) FROM t' 9000
	assert_depth OUT 0
	qsql OUT --db bank.db --query 'DELETE FROM t WHERE n > 1 RETURNING n'
	qget OUT | jq .n | sort -n | cmp - <(seq 2 9000)
}

@test "a signal ends a query that is still at work, and nothing is changed" {
	put OUT first
	qsql OUT --db bank.db --query 'SELECT 1 WHERE FALSE'
	background qsql OUT --db bank.db --query 'INSERT INTO t VALUES (1) RETURNING n;
		WITH RECURSIVE forever AS (SELECT 1 UNION ALL SELECT 1 FROM forever) SELECT count(*) FROM forever'
	wait_until test -e bank.db-journal
	kill -TERM $!
	assert_exit 143 $!
	assert_rows 'SELECT count(*) FROM t' 0
	assert_bodies OUT first
}

# ---- Between the two phases ----

# die before|after OPTION... - run qsql on Q, and kill it as the database commits.
die() {
	if [[ ! -e die.so ]]; then
		cc -D_GNU_SOURCE -shared -fPIC -o die.so "$TESTDATA/die-in-commit.c"
		qsql Q --db bank.db --sql "$INSERT" --where FALSE
	fi
	run -137 env "DIE_${1^^}=1" LD_PRELOAD="$PWD/die.so" qsql Q --db bank.db "${@:2}"
}

@test "the next tool finishes a commit that was cut short, or backs it out" {
	put Q 1 2
	die before --sql "$INSERT"
	assert_bodies Q '1 2'
	assert_rows 'SELECT count(*) FROM t' 0
	die after --sql "$INSERT"
	assert_bodies Q ''
	assert_rows 'SELECT * FROM t' '1 2'
	die before --query 'DELETE FROM t WHERE n = 1 RETURNING n'
	assert_bodies Q ''
	die after --query 'DELETE FROM t WHERE n = 2 RETURNING n'
	assert_bodies Q '{"n":2}'
	assert_rows 'SELECT * FROM t' 1
}

# Moves the database away, and sets id to that of the unit which is then in doubt.
lose_database() {
	mkdir away
	mv bank.db* away
	run -0 qadmin -c 'DISPLAY CONN(*) ALL'
	assert_output --partial 'UOWSTATE(UNRESOLVED)'
	assert_output --regexp 'OBJNAME\((.*,)?Q[,)]'
	assert_output --partial "DATABASE($(pwd -P)/bank.db)"
	id=$(grep -oP 'CONN\(\K[0-9]+' <<<"$output")
}

@test "a unit in doubt holds its messages, is shown, and can be backed out" {
	put Q 1 2
	die before --sql "$INSERT"
	lose_database
	run -1 qget -n 1 Q
	assert_depth Q 2
	qadmin -c "RESOLVE CONN($id) ACTION(BACKOUT)"
	mv away/* .
	qsql Q --db bank.db --sql "$INSERT"
	assert_rows 'SELECT * FROM t' '1 2'
}

@test "a unit in doubt can be committed, and until then its ids are processed nowhere else" {
	put Q 1 2
	die after --sql "$INSERT" --dedupe body
	lose_database
	put Q 2
	run -75 qsql Q --db new.db --init 'CREATE TABLE t (n)' --sql "$INSERT" --dedupe body
	assert_output --partial 'DISPLAY CONN(*)'
	run -75 --separate-stderr qget Q --dedupe body
	assert_output ''
	run -75 qwork Q --dedupe body -- touch ran
	assert [ ! -e ran ]
	qadmin -c "RESOLVE CONN($id) ACTION(COMMIT)"
	qsql Q --db new.db --sql "$INSERT" --dedupe body
	assert_depth Q 0
	DB=new.db assert_rows 'SELECT count(*) FROM t' 0
	DB=away/bank.db assert_rows 'SELECT * FROM t' '1 2'
}

@test "SQL that would lose messages or rows is refused, and each mistake is told its cure" {
	put IN one
	sql 'DROP TABLE t; CREATE TABLE t (n); INSERT INTO t VALUES (0)'
	while IFS='|' read -r option text advice; do
		run -65 qsql IN --db bank.db "$option" "$text"
		assert_output --partial "$advice"
	done <<-'END'
		--query|UPDATE t SET n = 1|; add RETURNING
		--sql|INSERT INTO t VALUES (':body')|in quotes :body is only text
		--sql|INSERT INTO t VALUES (body)|; the message's body is :body
		--sql|INSERT INTO u VALUES (:body)|; --init can create it
		--sql|post.sql|is written @post.sql
	END
	run -65 qsql IN --db bank.db --init 'CREATE TABLE t (n)' --sql 'DELETE FROM t'
	assert_output --partial 'add IF NOT EXISTS'
	assert_rows 'SELECT * FROM t' 0
	assert_bodies IN one
	qsql -m NEW --create OUT --db bank.db --query 'SELECT * FROM t'
}
