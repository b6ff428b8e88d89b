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
	run -66 qput ORDERS $'a\nb\e[2J\xc2\x9b'
	assert_output 'qput: cannot read a\x0ab\x1b[2J\xc2\x9b: No such file or directory'
}

@test "help that cannot be written is a failure" {
	run -74 bash -c 'qput --help >/dev/full'
}
