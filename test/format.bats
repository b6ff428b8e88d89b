# A queue manager of format 1 opens whole.  Never remake the specimen to make these pass.
load helper

setup() {
	common_setup
	tar -xf "$TESTDATA/format-1/specimen.tar.gz"
	export QDECK_QMGR=./SPECIMEN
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

@test "it is whole after every log has been rewritten, and after a backup and a restore" {
	qctl compact FIELDS RETRIES LATEST 'SYSTEM.*'
	qctl backup backup.gz
	qctl restore backup.gz ./RESTORED
	QDECK_QMGR=./RESTORED assert_whole
}

@test "it remembers its loads, ids, positions, cursors and runs" {
	printf '1\n2\n' | qput EVENTS --once day-1
	assert_depth EVENTS 0
	printf '2\n4\n3\n' | qput EVENTS
	run -0 qreplay EVENTS --cursor reader
	assert_output $'2\n4\n3'
	run -0 qget EVENTS --dedupe body --in-order body
	assert_output $'3\n4'
	printf '//NIGHTLY JOB\n//ONLY EXEC PGM=IEFBR14\n' >nightly.jcl
	run -0 qjob --run-id day-1 nightly.jcl
	refute_output --partial ONLY
}

@test "its unit in doubt can be resolved" {
	id=$(qadmin -c 'DISPLAY CONN(*)' | grep -oP 'CONN\(\K[0-9]+')
	qadmin -c "RESOLVE CONN($id) ACTION(BACKOUT)"
	run -0 qget POSTINGS
	assert_output $'in doubt\nready'
}
