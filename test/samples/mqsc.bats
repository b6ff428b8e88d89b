# The MQSC in a folder of outside files runs: each NAME.mqsc, and the commands printed in each NAME.txt.
load ../helper

VERBS='DEFINE|DEF|ALTER|DELETE|DISPLAY|DIS|CLEAR|START|STOP|REFRESH'
SUBJECTS='Q|QL|QLOCAL|QALIAS|QMODEL|QREMOTE|QSTATUS|PROCESS|CHANNEL|CHS|CHSTATUS|TOPIC|SUB|CONN'

# Runs a script in a new queue manager, and prints each error that is not the script's own: a #
# where a comment needs a *, something that is not running, or an object that it does not define
# and cannot expect to find.
unexpected_errors() {
	rm -rf first
	qctl init -m ./first
	qadmin -m ./first -c 'DEFINE QLOCAL(NAME); DEFINE CHANNEL(NAME) CHLTYPE(RCVR)' &>/dev/null
	qadmin -m ./first "$1" 2>&1 >report |
		grep -vE 'warning: |# does not start a comment|is running$' |
		grep -vP '^(?!.*there is no [^;]* SYSTEM\.).*MQRC_UNKNOWN_OBJECT_NAME'
	grep -qE '^(One|[0-9]+) MQSC commands? read' report || echo "$1: no command was read"
}

# Prints how the definitions that the last script left change on their way through a dump.
changes_in_dump() {
	rm -rf second
	qctl init -m ./second
	qadmin -m ./first --dump >first.mqsc
	qadmin -m ./second first.mqsc &>report || echo "$1: its dump does not load"
	qadmin -m ./second --dump | diff first.mqsc -
}

# Prints each command in a text, NUL-ended: a block that starts a line, or a phrase in a sentence.
# Where prose has a placeholder for a name, the command gets NAME.
commands_in() {
	local value='\((?:[^()\n]|\([^()\n]*\))*\)'
	local head="(?i:(?:$VERBS) (?:$SUBJECTS))$value|(?:$VERBS) QMGR"
	local keyword="(?: | \\+\\n)(?:[A-Za-z]+$value|[A-Z]{3,})"

	grep -zoP "(?m:^-- .*\\n)?(?:$head)(?:$keyword)*" "$1" | sed -z 's/(queue-name)/(NAME)/'
}

@test "every script runs, and its definitions survive a dump" {
	mapfile -t scripts < <(samples_ending mqsc)
	((${#scripts[@]} > 0)) || skip 'there are no scripts'
	for script in "${scripts[@]}"; do
		unexpected_errors "$script" >>errors || true
		changes_in_dump "$script" >>errors || true
	done
	assert_equal "$(cat errors)" ''
}

@test "every command printed in a text runs" {
	while read -r text; do
		commands_in "$text" || true
	done < <(samples_ending txt) >commands
	mapfile -d '' commands <commands
	((${#commands[@]} > 0)) || skip 'no text has a command'
	for command in "${commands[@]}"; do
		echo "$command" >command.mqsc
		unexpected_errors command.mqsc >found || true
		[[ ! -s found ]] || cat command.mqsc found
	done >errors
	assert_equal "$(cat errors)" ''
}
