# users.bash - run the tools as other users, who are only numbers; load it after helper.
# shellcheck shell=bash
# shellcheck disable=SC2034

OWNER=61000 ANN=61001 BOB=61002 STORE_GROUP=62000 TILLS=62001 AUDIT=62002

# Leaves the test in $place, which all can reach, with a queue manager of OWNER and STORE_GROUP.
users_setup() {
	common_setup
	((EUID == 0)) || skip 'only root can act as other users'
	setpriv --reuid $ANN --regid $ANN --clear-groups true || skip 'setpriv cannot change users here'
	place=$(mktemp -d /tmp/qdeck-users.XXXXXX)
	chmod 755 "$place"
	cd "$place" || return
	install -d -o $OWNER -g $STORE_GROUP -m 770 bank
	export QDECK_QMGR=$place/bank
	qctl init
	printf 'DEFINE QLOCAL(%s)\n' PAY.IN PAY.IN.EU PAY.OUT OPEN | qadmin >/dev/null
}

teardown() {
	common_teardown
	[[ -z ${place:-} ]] || rm -rf "$place"
}

# as USER[:GROUP,...] COMMAND... - the user's own group has the user's number.
as() {
	local user=${1%%:*}

	setpriv --reuid "$user" --regid "$user" --groups "${1#*:}" -- "${@:2}"
}

# grant TYPE PROFILE ENTITY RIGHTS - the entity is such as GROUP(62001).
grant() {
	qadmin -c "SET AUTHREC OBJTYPE($1) PROFILE('$2') $3 AUTHADD($4)" >/dev/null
}

# refused COMMAND...
refused() {
	run -77 "$@"
	assert_output --partial 2035
}
