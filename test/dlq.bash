# dlq.bash - what the tests of dlqhandler share; load it after helper.
# shellcheck shell=bash

DEAD=SYSTEM.DEAD.LETTER.QUEUE

setup() {
	common_setup
	printf 'DEFINE QLOCAL(%s)\n' PAY FEES PARKED | qadmin >/dev/null
}

# letters DEST [JSON MEMBERS] - make each line of input a dead letter that found DEST full.
letters() {
	awk -v dest="$1" -v more="${2:+,$2}" '{
		printf "{\"body\":\"%s\",\"dead_letter\":{\"reason\":2053,\"dest\":\"%s\"}%s}\n", $0, dest, more
	}' | qput -f jsonl $DEAD
}

# rules LINE... - write the table that `handle` uses.
rules() {
	printf '%s\n' "$@" >rules
}

handle() {
	dlqhandler --rules rules "$@"
}

alter() {
	qadmin -c "ALTER QLOCAL($1) $2" >/dev/null
}

ledger() {
	sqlite3 -cmd '.timeout 30000' "$QDECK_HOME/DEFAULT/ledger.db" "$@"
}

# audit COLUMNS - the audit trail on one line.
audit() {
	ledger "SELECT $1 FROM dlq_audit ORDER BY rowid" | paste -sd ' '
}

# bodies QUEUE - on one line.
bodies() {
	qbrowse "$1" | paste -sd ' '
}
