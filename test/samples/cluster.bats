# Each outside script that defines a CLUSRCVR makes a working member, with nothing added but NATSURL.
load ../helper
load ../nats
load ../channels
load ../cluster

teardown() {
	common_teardown
	nats_stop
}

@test "a script with a CLUSRCVR joins its cluster" {
	local script qmgr count=0

	mapfile -t scripts < <(grep -RilE --include '*.mqsc' '^DEF.*CHLTYPE\(CLUSRCVR\)' "${SAMPLES:?name a folder}")
	((${#scripts[@]} > 0)) || skip 'no script has one'
	nats_start 1
	for script in "${scripts[@]}"; do
		qmgr=QM$((++count))
		member $qmgr
		qadmin -m $qmgr "$script" &>/dev/null
		CLUSTER=$(qadmin -m $qmgr --json -c 'DISPLAY CLUSQMGR(*)' | jq -r .cluster)
		mqsc $qmgr "DEFINE QLOCAL(PROBE) CLUSTER($CLUSTER)"
		join GUEST$count
		turn $qmgr GUEST$count
		qput -m GUEST$count PROBE -d "$script"
		turn GUEST$count $qmgr
		assert_equal "$(qget -m $qmgr PROBE)" "$script"
	done
}
