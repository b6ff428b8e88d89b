# Bash completion, as it is installed.
# passes: plain
load helper

setup_file() {
	make_in_root install-extras PREFIX="$BATS_FILE_TMPDIR"
}

setup() {
	common_setup
	qput --create ORDERS </dev/null
	qput --create OFFERS </dev/null
	qput --create -m BANK PAYMENTS </dev/null
}

# offers TOOL WORD... - print what is offered for the last word, on one line.
offers() {
	# shellcheck disable=SC2016 # for the inner shell
	bash -c 'source "$0/$1"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); complete -p "$1" >/dev/null &&
		_qdeck && printf "%s\n" "${COMPREPLY[@]}" | sort -u | xargs' \
		"$BATS_FILE_TMPDIR/share/bash-completion/completions" "$@"
}

@test "queue names complete as operands and as values, in the queue manager that -m names" {
	assert_equal "$(offers qget O)" 'OFFERS ORDERS'
	assert_equal "$(offers qget -n 1 --follow OR)" ORDERS
	assert_equal "$(offers qmove ORDERS OF)" OFFERS
	assert_equal "$(offers qreplay ORDERS --to OF)" OFFERS
	assert_equal "$(offers qget -m BANK P)" PAYMENTS
	assert_equal "$(offers qget --qmgr = BANK P)" PAYMENTS
	assert_equal "$(offers qbrowse SYSTEM.ADMIN.C)" SYSTEM.ADMIN.CONFIG.EVENT
	assert_equal "$(offers qget ORDERS O)" ''
	assert_equal "$(offers qget -m NOWHERE O 2>&1)" ''
}

@test "queue managers, subcommands, formats, files and commands complete" {
	touch orders.txt
	assert_equal "$(offers qget -m '')" 'BANK DEFAULT'
	assert_equal "$(offers qctl re)" 'repair restore resume'
	assert_equal "$(offers qctl check ORDERS OF)" OFFERS
	assert_equal "$(offers qctl backup or)" orders.txt
	assert_equal "$(offers qget -f r)" 'raw rdw'
	assert_equal "$(offers qput ORDERS or)" orders.txt
	assert_equal "$(offers qwork ORDERS -- sha256s)" sha256sum
}

@test "every option of every tool completes" {
	for tool in "$BUILD"/bin/*; do
		tool=${tool##*/}
		assert_equal "$(offers "$tool" --)" \
			"$("$tool" --help | sed -nE 's/^ +(-., )?(--[a-z0-9-]+).*/\2/p' | sort -u | xargs)"
	done
}
