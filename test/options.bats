# What every tool's command line has in common, tried through qput.
load helper

@test "options and operands mix, and a value may be joined or apart" {
	qput -d one --create ORDERS -vp9 --data=two --data -three 2>totals
	assert_equal "$(cat totals)" 'qput: 3 messages put on ORDERS'
	assert_equal "$(qget --printf '{priority}{body} ' ORDERS)" '9one 9two 9-three '
}

@test "a mistake is one line that says what was meant" {
	while IFS='|' read -r word cause; do
		run -64 qput ORDERS "$word"
		assert_output "qput: $cause (see qput --help)"
	done <<-'END'
		--creat|there is no option --creat; did you mean --create?
		--prioirty=1|there is no option --prioirty; did you mean --priority?
		-delay|there is no option -delay; did you mean --delay?
		-Z|there is no option -Z
		--create=yes|--create: it takes no value
		--once|--once: NAME is missing
		--qmgr=|--qmgr: the name is empty
		--msg-id=0x00|--msg-id: an id cannot be empty or all zeros
		-p1x|--priority: '1x' is not a whole number from 0 to 9
		--|a command must follow --
	END
}

@test "an error shows control bytes escaped" {
	run -66 qput ORDERS $'./a\nb\e[2J\xc2\x9b'
	assert_output 'qput: cannot read ./a\x0ab\x1b[2J\xc2\x9b: No such file or directory'
}

@test "help that cannot be written is a failure" {
	run -74 bash -c 'qput --help >/dev/full'
}

# Prints "NAME LETTER VALUE TOOL" for each option of each tool, with - for what it lacks.
every_option() {
	for tool in $(tool_names); do
		"$tool" --help | sed -nE "s/^  (-(.),|   ) --([a-z-]+)( ([^ a-z]+|'[^']*'))?( .*)?\$/\3 -\2 -\5 $tool/p"
	done | sed -E "s/'[^']*'/TEXT/; s/ -([^ ])/ \1/g"
}

# disagreements KEY VALUE - the keys, in one column of the input, that have several values.
disagreements() {
	awk -v key="$1" -v value="$2" '$key != "-" { print $key, $value }' | sort -u |
		cut -d' ' -f1 | uniq -d | xargs
}

@test "an option has the same letter and the same kind of value in every tool" {
	# qadmin's -f and -v are those of runmqsc.
	every_option | grep -vE '^(file|verify|verbose) .* qadmin$' >options
	assert grep -qx 'jobs j COUNT qtrigger' options
	assert_equal "$(grep -c '^version - - ' options)" "$(tool_names | wc -l)"
	assert_equal "one letter, two names: $(disagreements 2 1 <options)" 'one letter, two names: '
	assert_equal "two letters: $(grep -v qadmin options | disagreements 1 2)" 'two letters: '
	assert_equal "two kinds of value: $(disagreements 1 3 <options)" 'two kinds of value: '
}

@test "every tool tells its version, takes -h, and refuses an unknown option without doing anything" {
	version=$(qput --version)
	for tool in $(tool_names); do
		assert_equal "$("$tool" --version)" "$tool ${version#qput }"
		assert_equal "$("$tool" -h)" "$("$tool" --help)"
		run ! "$tool" --no-such-option
		assert_output "$tool: there is no option --no-such-option (see $tool --help)"
	done
	assert_equal "$(ls "$QDECK_HOME")" ''
}

@test "a newcomer's first mistakes are each told what to do next" {
	run -66 qget -m BANK ORDERS
	assert_output --partial '; qctl init BANK creates it'
	qput --create ORDERS -d one
	qput --create small </dev/null
	qctl backup backup.gz
	touch retry.rules
	echo '//ONLY EXEC PGM=true' >job.jcl
	while IFS='|' read -r advice words; do
		eval "run ! $words"
		assert_output --partial "$advice"
	done <<-'END'
		; qdepth lists the queues, and qadmin defines one [2085|qget INVOICES
		; the text of a message goes after -d|qput ORDERS 'order 17'
		; give its words apart|qget ORDERS -- 'wc -l'
		; give its full path, as PATH is /|qwork ORDERS -- no-such-program
		starts with a typographic dash|qget ORDERS $'\u2013follow'
		1208 for UTF-8|qput ORDERS --ccsid UTF-8
		; the text of a message goes after -d|qpub rates/eur 1.07
		is written body ->> '$.cents'|qbrowse ORDERS --where 'body.cents > 5'
		; give a pattern to create it|qsub --durable audit
		'*' matches only itself|qsub 'rates/*' -n 1 -w 0
		'rates.#' matches only itself|qsub 'rates.#' -n 1 -w 0
		a table follows --rules|dlqhandler retry.rules </dev/null
		did you mean --warn?|qdepth-alert --warning 5
		; restore under a new name|qctl restore backup.gz
		; there are init, |qctl status
		lower case needs single quotes|qadmin -c 'DISPLAY QLOCAL(small)'
		a value goes in parentheses|qadmin -c 'ALTER QLOCAL(ORDERS) MAXDEPTH=5'
		most start with DEFINE|qadmin -c 'MAKE QLOCAL(NEW)'
		goes after --set|qjob job.jcl DAY=1
		; --check -v lists them|qjob job.jcl --restart LAST
	END
}
