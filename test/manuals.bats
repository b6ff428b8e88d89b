# The manual pages and the README say what the tools do.  test/README.md gives the conventions.
load helper

# The examples of qdeck(3) compile against an installed library.
setup_file() {
	local prefix=$BATS_FILE_TMPDIR/prefix

	make_in_root install PREFIX="$prefix"
	export PKG_CONFIG_PATH=$prefix/lib/pkgconfig CPATH=$prefix/include
	export LIBRARY_PATH=$prefix/lib LD_LIBRARY_PATH=$prefix/lib
}

options_in_help() {
	"$1" --help | sed -nE 's/^ {1,8}(-.*)/\1/p' | sed 's/  .*//' |
		grep -oE '(^| )--?[[:alnum:]][[:alnum:]-]*' | tr -d ' ' | sort -u
}

options_in_page() {
	sed -n 's/\\-/-/g; /^\.It Fl /p' "$1" | grep -oE '\bFl [^ ]+' | sed 's/^Fl /-/' | sort -u
}

# page LINE... - write a page whose one example is these lines.
page() {
	printf '%s\n' '.Dd May 1, 2026' '.Dt PAGE 1' .Os '.Sh EXAMPLES' '.Bd -literal -offset indent' \
		"$@" .Ed >page.1
}

@test "each tool's page documents exactly the options that its --help lists" {
	for tool in $(tool_names); do
		options_in_help "$tool" >>"$tool.help"
		options_in_page "$ROOT/man/$tool.1" >"$tool.page"
		grep -qx -- --help "$tool.help"
		diff -U0 "$tool.help" "$tool.page" >>differences || true
	done
	assert_equal "$(cat differences)" ''
}

@test "qdeck(7) and the README introduce every tool" {
	for tool in $(tool_names); do
		assert grep -q "^\.It Xr $tool 1" "$ROOT/man/qdeck.7"
		assert grep -qF "\`$tool\`" "$ROOT/README.md"
	done
}

@test "qdeck(7) leads to every other page" {
	for page in "$ROOT"/man/*; do
		name=${page##*/}
		[[ $name == qdeck.7 ]] || assert grep -qE "Xr ${name%.*} ${name##*.}\b" "$ROOT/man/qdeck.7"
	done
}

@test "qdeck(3) describes every function that the library exports" {
	nm -D --defined-only "$LIBRARY_PATH/libqdeck.so" | grep -o 'qd_.*' | sort >exported
	grep -oE 'Fn qd_\w+' "$ROOT/man/qdeck.3" | cut -c4- | sort -u >described
	assert grep -qx qd_connect exported
	assert_equal "$(comm -3 exported described)" ''
}

@test "every reference to a page of qdeck's leads to one" {
	while read -r _ name section; do
		assert [ -e "$ROOT/man/$name.$section" ]
	done < <(grep -ohE '\bXr (dl)?q[a-z-]+ [1-8]' "$ROOT"/man/* | grep -v qsort)
}

@test "the examples of every page and of the README run as printed" {
	for file in "$ROOT"/man/* "$ROOT/README.md"; do
		QDECK_BUILD=$BUILD "$ROOT/test/run-examples" "$file" >>results ||
			echo "FAILED: $file" >>results
	done
	run cat results
	refute_line --partial FAILED
	refute_line --regexp '(\.1|\.md): ran 0 commands'
}

@test "an example may go on over lines, share variables and leave out some output" {
	page '$ word=one' '$ printf "%s\en" "$word" \e' '    two |' '    tac' two one \
		'$ cat <<END' '$ not a command' END '\&... command' '$ echo "a    [b]* 12:00"' 'a [b]* ...'
	run -0 "$ROOT/test/run-examples" page.1
	assert_output 'page.1: ran 4 commands'
}

@test "an example that fails, prints something else or ends the shell is caught" {
	page '$ false' '$ true'
	run -1 "$ROOT/test/run-examples" page.1
	assert_line '--- exit status 1'
	page '$ echo one' 'o*'
	run -1 "$ROOT/test/run-examples" page.1
	assert_line '--- should print'
	page '$ exit 0'
	run -1 "$ROOT/test/run-examples" page.1
	assert_output --partial 'did not finish'
}

# Such a display is a crontab line, or a command that never ends or that needs a server.
@test "the options in displays that are not run are ones that the tools accept" {
	tools=$(tool_names | paste -sd'|')
	cat "$ROOT"/man/* | sed -n '/^\.Bd -literal/,/^\.Ed/p' | sed -z 's/\\e\n//g' |
		awk '/^\.Bd/ { is_run = 0 } /^(\$ |#include)/ { is_run = 1 } !is_run' |
		grep -oE "(^|[ /])($tools) [^|<>&]*" |
		sed -E 's/^[ /]//; s/( -- | # |; done).*//; s/[$][(][^)]*[)]/word/g' >commands
	assert grep -q '^qchannel --single-run' commands
	while read -r command; do
		# xargs takes the quotes off, and expands nothing.
		xargs env <<<"$command --help" >/dev/null
	done <commands
}

# display_of PAGE WORD - the first display that has the word.
display_of() {
	sed -n '/^\.Bd -literal/,/^\.Ed/ { /^\.Bd/d; s/^\.Ed/\x00/; p }' "$ROOT/man/$1" |
		grep -zm1 -- "$2" | tr -d '\0' | grep .
}

@test "the samples of each language are accepted by its reader" {
	display_of qdeck-mqsc.5 DEFINE >script
	display_of qdeck-shared.7 NATSURL >>script
	sed -n 's/^\.Dl SET/SET/p' "$ROOT/man/qdeck-authority.7" >>script
	qadmin --verify script
	qput --create PARKED -d '{"currency":"EUR"}' -p 5 -P region=east
	display_of qdeck-rules.5 RETRYINT | dlqhandler --dry-run
	assert_equal "$(qbrowse PARKED --where "$(display_of qdeck-selector.5 north)")" '{"currency":"EUR"}'
	display_of qdeck-once.7 event_id >expressions
	while read -r expression; do
		qget SYSTEM.DEAD.LETTER.QUEUE --dedupe "$expression"
	done <expressions
}
