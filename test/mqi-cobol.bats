# libmqmcb translates each kind of argument, however a COBOL program was compiled and linked.
# passes: plain
load helper
load mqi

PROGRAMS_BUILT=(calls calls-native calls-preloaded)

setup_file() {
	local source=$ROOT/test/mqi/programs/calls.cbl

	install_mqi
	build_cobol calls "$source" cobc -std=ibm -fstatic-call
	build_cobol calls-native "$source" cobc_native
	cobc -x -o "$PROGRAMS/unlinked" -fnot-reserved=OPTIONS "$source" \
		-I "$(pkg-config --variable=copydir qdeck-mqi)"
}

setup() {
	common_setup
	mqsc <<<'DEFINE QLOCAL(ORDERS)'
}

calls-preloaded() {
	COB_PRE_LOAD=$(pkg-config --variable=libdir qdeck-mqi)/libmqmcb.so unlinked "$@"
}

@test "numbers of any usage go by reference, content or value, and version 1 ends where it should" {
	for program in "${PROGRAMS_BUILT[@]}"; do
		run -0 "$program" arguments
		assert_output - <<-'END'
			1 2121
			no id by content
			0 0000
			1 2080
			priority 7
			version 1 only
		END
		run -0 qget ORDERS
		assert_output $'literal\nzoned'
	done
}

@test "a short structure or table, a bad version, an omission and a miscount get their reasons" {
	for program in "${PROGRAMS_BUILT[@]}"; do
		run -0 "$program" mistakes
		assert_output - <<-'END'
			2 2026
			2 2186
			2 2044
			2 2018
			2 2065
			2 2321
			return code 2321
		END
	done
	assert_depth ORDERS 0
}

@test "MQSET and MQINQ take tables in the program's byte order" {
	for program in "${PROGRAMS_BUILT[@]}"; do
		mqsc <<<"ALTER QLOCAL(ORDERS) TRIGDPTH(1) TRIGDATA('') MAXMSGL(123456)"
		run -0 "$program" attributes
		assert_output $'70000 nightly\n123456'
		run -0 qadmin -c 'DISPLAY QLOCAL(ORDERS) TRIGDPTH'
		assert_output --partial 'TRIGDPTH(70000)'
	done
}

@test "a string is found by its offset or its pointer" {
	qpub rates/eur --retain -d 'euro 1.10'
	for program in "${PROGRAMS_BUILT[@]}"; do
		run -0 "$program" topics
		assert_output $'rates/#\nstill an offset\n1 euro 1.10'
	done
}

@test "the numbers in properties keep their values, to and from the tools" {
	for program in "${PROGRAMS_BUILT[@]}"; do
		qput ORDERS -f jsonl <<<'{"body": "order 17", "properties": {"count": "70000"}}'
		run -0 "$program" properties
		assert_output $'count 70000\nhandle -1'
		run -0 qget ORDERS --printf '{properties.large} {properties.small} {properties.ratio}'
		assert_output '123456789012345 -300 2.5'
	done
}

@test "MQ's headers are in the program's byte order, in both directions" {
	mqsc <<-'END'
		DEFINE PROCESS(REFUND) APPLTYPE(UNIX) APPLICID('true')
		DEFINE QLOCAL(REFUNDS) TRIGGER TRIGTYPE(FIRST) PROCESS(REFUND) INITQ(ORDERS)
	END
	for program in "${PROGRAMS_BUILT[@]}"; do
		qput REFUNDS -d 'refund 1'
		qput ORDERS -d 'order 17' -P region=north
		run -0 "$program" headers
		assert_output $'REFUNDS 6\n<usr><region>north</region></usr>\norder 17\nas declared'
		run -0 qget ORDERS --printf '{dead_letter.reason} {dead_letter.dest} {body}'
		assert_output --regexp '^(2053|MQRC_Q_FULL) ELSEWHERE undelivered$'
		qget REFUNDS >/dev/null
	done
}
