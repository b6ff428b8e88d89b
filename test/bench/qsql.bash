# qsql.bash - qsql beside sqlite3's .import of the same rows, which is one synced transaction.
#
# Each starts with an empty table and SQLite's default journal.  qsql also reads its rows from a
# queue and removes them, in units of work with two phases.  The first rows are the million lines
# as one column.  The second are four columns, as JSON for qsql and as CSV for sqlite3.

# compare_with_import WORK TABLE MESSAGES SQL ROWS
compare_with_import() {
	local applies=() imports=() apply import

	for ((round = 0; round < ${repeats:?}; round++)); do
		fresh Q
		qput Q "$3"
		rm -f applied.db imported.db
		sqlite3 applied.db "$2"
		sqlite3 imported.db "$2"
		sync -f .
		imports+=("$(seconds sqlite3 imported.db ".import --csv $5 t")")
		sync -f .
		applies+=("$(seconds qsql Q --db applied.db --sql "$4")")
		expect_depth Q 0
	done
	cmp <(sqlite3 applied.db 'SELECT * FROM t') <(sqlite3 imported.db 'SELECT * FROM t')
	rm applied.db imported.db
	apply=$(median "${applies[@]}")
	import=$(median "${imports[@]}")
	row "$1" "$(duration "$apply")" ".import $(duration "$import")" "$apply / $import" most 2
}

bench_qsql() {
	compare_with_import 'qsql inserts 1,000,000 lines' 'CREATE TABLE t (body TEXT)' million \
		'INSERT INTO t VALUES (:body)' million
	seq 1000000 | awk '{ printf "%d,A%07d,%d,EUR\n", $1, $1 * 7919 % 1000003, $1 % 99991 }' >rows.csv
	awk -F , '{ printf "{\"id\":%s,\"account\":\"%s\",\"cents\":%s,\"currency\":\"%s\"}\n", $1, $2, $3, $4 }' \
		rows.csv >rows.json
	compare_with_import 'the same, four columns from JSON' \
		'CREATE TABLE t (id INTEGER PRIMARY KEY, account TEXT, cents INTEGER, currency TEXT)' rows.json \
		"INSERT INTO t VALUES (:body ->> '\$.id', :body ->> '\$.account', :body ->> '\$.cents',
			:body ->> '\$.currency')" rows.csv
	rm rows.csv rows.json
}
