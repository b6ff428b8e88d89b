# On a full disk puts fail with 75 and lose nothing, gets work, and the space comes back.
# passes: plain
load helper

DISK_KIB=20480

teardown() {
	unset LD_PRELOAD
	common_teardown
}

# A tmpfs that only one process of ours has mounted, and that goes with it.
use_small_tmpfs() {
	local -a unshare=(unshare --mount)

	((EUID == 0)) || unshare+=(--map-root-user)
	mkdir disk
	"${unshare[@]}" mount -t tmpfs none disk 2>/dev/null || skip 'cannot mount a tmpfs here'
	background "${unshare[@]}" sh -c \
		"mount -t tmpfs -o size=${DISK_KIB}k none disk && touch mounted && exec sleep 600"
	wait_until test -e mounted
	export QDECK_HOME=/proc/$!/root$PWD/disk
}

use_counted_disk() {
	cc -shared -fPIC -o small-disk.so "$TESTDATA/small-disk.c"
	export LD_PRELOAD=$PWD/small-disk.so SMALL_DISK=$QDECK_HOME SMALL_DISK_KIB=$DISK_KIB
}

# numbered FIRST COUNT - lines of 1,000 bytes.
numbered() {
	seq -f '%0999.0f' "$1" $(($1 + $2 - 1))
}

# Puts ever smaller batches until not one message fits, and sets total.
fill() {
	local count status

	total=0
	for count in 1000 100 10 1; do
		status=0
		while ((status == 0)); do
			numbered $((total + 1)) $count | qput PARCELS 2>refusal || status=$?
			((status != 0)) || total=$((total + count))
		done
		assert_equal $status 75
		grep -q 'No space left on device.*nothing was put' refusal
	done
	assert_depth PARCELS $total
}

fill_and_drain() {
	local first_total

	qadmin -c 'DEFINE QLOCAL(PARCELS) MAXDEPTH(100000)' >/dev/null
	fill
	first_total=$total
	((total > 5000))

	# As after a restart, and one commit for each message.
	rm -r "$QDECK_HOME/DEFAULT/run"
	qget -n 300 --commit-every 1 PARCELS >got
	run -75 qput PARCELS <(numbered 1 1000)
	qget PARCELS >>got
	cmp got <(numbered 1 $total)
	qctl check

	fill
	((total > first_total * 9 / 10))
	cmp <(qget PARCELS) <(numbered 1 $total)
	qput PARCELS -d 'room again'
	qctl check
}

@test "a tmpfs that is full refuses puts, is drained, and has room again" {
	use_small_tmpfs
	fill_and_drain
}

@test "a disk with a counted size refuses puts, is drained, and has room again" {
	use_counted_disk
	fill_and_drain
}

@test "a disk that another program has filled is drained too" {
	use_small_tmpfs
	numbered 1 3000 | qput --create PARCELS
	run ! dd if=/dev/zero of="$QDECK_HOME/other" bs=4k
	run -75 qput PARCELS <(numbered 1 10)
	cmp <(qget --commit-every 7 PARCELS) <(numbered 1 3000)
	numbered 1 1000 | qput PARCELS
	qctl check
}
