# capture.bash - what qcapture adds to a COBOL program, beside the same program run alone.
#
# The program writes 200,000 records, and each becomes JSON by its copybook.  The time is that of
# the whole run, to the last event's sync, less that of the program alone.  A table's changes are
# emitted beside sqlite3(1) making them, triggers and all.
# shellcheck shell=bash
# shellcheck disable=SC2154

install_paid() {
	fresh PAID
	qcapture install - <<-END
		<event-binding name="Paid"><capture-specification>
		<event-capture capture-point="FILE_WRITE" component="PAYRUN" current-context="PAYMENTS">
		<capture-data copybook="$1/payment.cpy"/></event-capture></capture-specification>
		<event-emission><adapter-properties><property name="queue-name" value="PAID"/>
		</adapter-properties></event-emission></event-binding>
	END
}

capture_table_row() {
	local count=$1 making emitting

	fresh CHANGES
	rm -f shop.db
	sqlite3 shop.db 'CREATE TABLE orders (id INTEGER PRIMARY KEY, state, cents)'
	qcapture table --db shop.db orders --to CHANGES
	making=$(seconds sqlite3 shop.db \
		"INSERT INTO orders SELECT value, 'new', value * 7 FROM generate_series(1, $count)")
	emitting=$(seconds qcapture table --db shop.db)
	expect_depth CHANGES "$count"
	row "emit a table's changes" "$(rate "$(calculate "$count / $emitting")")" \
		"sqlite3 making them $(rate "$(calculate "$count / $making")")" \
		"$emitting * 1e6 / $count" most 20 ' us'
}

bench_capture() {
	local sources count=200000 figures

	sources=$(realpath "$here/../../testdata/capture")
	command -v cobc >/dev/null || return 0
	cobc -x -O2 -I "$sources" -o payrun "$sources/payrun.cob"
	seq -f 'payee %g.25' $count >requests
	install_paid "$sources"
	measure "$repeats" sh -c 'qcapture run -- ./payrun <requests' + sh -c './payrun <requests'
	[[ $(qbrowse PAID -n 1) == *'"AMOUNT":1.25,'* && $(($(qdepth --count PAID) % count)) == 0 ]]
	row "capture a COBOL program's writes" "$(rate "$(calculate "$count / ${figures[0]}")")" \
		"the program alone $(rate "$(calculate "$count / ${figures[2]}")")" \
		"(${figures[0]} - ${figures[2]}) * 1e6 / $count" most 20 ' us'
	capture_table_row $count
}
