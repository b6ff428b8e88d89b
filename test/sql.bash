# sql.bash - what the tests of qsql and of the gate share; load it after helper.
# shellcheck shell=bash

export DEAD=SYSTEM.DEAD.LETTER.QUEUE

# sql STATEMENTS - run them on bank.db, or on $DB, and print the rows on one line.
sql() {
	sqlite3 -cmd '.timeout 30000' "${DB:-bank.db}" "$1" | paste -s -d ' '
}

# rows_are QUERY ROWS - a condition for wait_until.
rows_are() {
	[[ $(sql "$1") == "$2" ]]
}

# assert_rows QUERY ROWS
assert_rows() {
	assert_equal "$(sql "$1")" "$2"
}

# put QUEUE BODY... - in one commit.
put() {
	printf '%s\n' "${@:2}" | qput --create "$1"
}

# assert_bodies QUEUE BODIES - those that are ready, with blanks between.
assert_bodies() {
	assert_equal "$(qbrowse "$1" | paste -s -d ' ')" "$2"
}

# causes QUEUE - why each of its messages was set aside.
causes() {
	qbrowse "$1" -f jsonl | jq -r .properties.qdeck_failure
}
