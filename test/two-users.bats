# Two users of one group share a queue manager, whatever their umask and whoever makes a file.
# passes: plain
load helper

GROUP=61000 FIRST=61001 SECOND=61002 OUTSIDER=61003

setup() {
	common_setup
	((EUID == 0)) || skip 'only root can act as other users'
	setpriv --reuid $FIRST --regid $FIRST --groups $GROUP true || skip 'cannot change user here'
	# Neither the test's own directory nor the build need be open to others.
	public=$(mktemp -d)
	chmod 755 "$public"
	install -m 755 -t "$public" "$BUILD"/bin/{qput,qget,qctl,qadmin,qmove}
	install -d -g $GROUP -m 770 "$public/depot"
	export QDECK_QMGR=$public/depot
	cd "$public" || return
	umask 077
}

teardown() {
	common_teardown
	rm -rf "${public:-}"
}

# as USER TOOL ARGUMENT... - the shared group is not the user's primary one.
as() {
	local groups=--groups=$GROUP

	(($1 != OUTSIDER)) || groups=--clear-groups
	setpriv --reuid "$1" --regid "$1" $groups "./$2" "${@:3}"
}

assert_all_is_shared() {
	assert_equal "$(find depot ! -group $GROUP -o ! -perm -g=rw -o -perm /o=rwx)" ''
}

@test "each user takes what the other put, through rotation, recovery and new queues" {
	as $FIRST qput --create PARCELS -d one -d two -d three
	assert_equal "$(as $SECOND qget -n 1 PARCELS)" one
	as $SECOND qctl compact
	as $SECOND qput --create SORTED -d zero
	assert_equal "$(as $FIRST qget -n 1 PARCELS)" two
	as $FIRST qctl compact
	rm -r depot/run
	as $SECOND qmove PARCELS SORTED
	assert_equal "$(as $FIRST qget SORTED)" $'zero\nthree'
	assert_all_is_shared
	as $FIRST qadmin -c 'DELETE QLOCAL(SORTED)'
	as $SECOND qctl check
}

@test "what root creates or repairs stays usable, and an outsider is refused" {
	qput --create PARCELS -d one
	rm depot/journal
	qctl repair
	as $FIRST qput PARCELS -d two
	as $FIRST qctl check
	printf x | dd of=depot/queues/PARCELS.qlog conv=notrunc status=none
	as $SECOND qctl repair
	assert_all_is_shared
	run -77 as $OUTSIDER qget PARCELS
	assert_equal "$(as $FIRST qget PARCELS)" $'one\ntwo'
}

@test "one user's put wakes the other's waiting get" {
	as $FIRST qput --create PARCELS </dev/null
	background as $SECOND qget -n 1 -w 30 PARCELS >got
	wait_until bash -c "qadmin -c 'DISPLAY QLOCAL(PARCELS) IPPROCS' | grep -q 'IPPROCS(1)'"
	as $FIRST qput PARCELS -d one
	assert_exit 0 $!
	assert_equal "$(cat got)" one
}
