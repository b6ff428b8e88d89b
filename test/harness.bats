# `make test` itself: each way in which a test can go wrong fails the run.
# passes: plain
load helper

setup() {
	common_setup
	mkdir -p bin lib/base test/unit
	cp "$ROOT"/Makefile .
	cp "$ROOT"/lib/{*.h,find-optional} "$BUILD"/include/*.h lib/
	cp "$ROOT"/lib/base/{*.h,error.c} lib/base/
	cp "$ROOT"/test/{run,helper.bash} test/
	cp "$ROOT"/test/unit/check.h test/unit/
	# bats puts its inner programs first on the PATH, and they cannot start a run of their own.
	PATH=${PATH//"$BATS_LIBEXEC":/}
}

# bats_test NAME COMMAND
bats_test() {
	printf 'load helper\n@%s "%s" {\n%s\n}\n' test "$1" "$2" >"test/$1.bats"
}

make_test() {
	env -i PATH="$PATH" make test JOBS=1 CFLAGS= "$@"
}

@test "a failed check or a crash fails one C test, and the others still run" {
	cat >test/unit/sample.c <<-'END'
		#include "check.h"
		TEST(adds) { CHECK_INT(1 + 1, 3); }
		TEST(refuses) { CHECK_OK(qd_fail(&error, 2053, "full")); }
		TEST(crashes) { raise(SIGKILL); }
		TEST(skips) { check_skip("not here"); }
		TEST(passes) { CHECK_TEXT("a", "a"); }
	END
	run -2 make_test PASSES=plain
	assert_line '# test/unit/sample.c:2: 1 + 1 is 2, not 3'
	assert_line --partial 'gave 2053 (full), not 0'
	assert_line 'not ok 3 crashes'
	assert_line '1 skipped'
	assert_line '1 passed, 3 failed'
}

@test "a program that stops short of its plan, ends badly or hangs fails the run" {
	mkdir -p build/test
	printf '#!/bin/sh\necho 1..2; echo ok 1 a\n' >build/test/short
	printf '#!/bin/sh\necho 1..1; echo ok 1 a; exit 3\n' >build/test/bad
	printf '#!/bin/sh\nexec sleep 100\n' >build/test/hangs
	chmod +x build/test/*
	PASSES=plain run -1 test/run test/{short,bad}.c
	assert_line --partial 'ran 1 of 2 planned tests'
	assert_line 'not ok - exit status 3'
	assert_line '2 passed, 2 failed'
	PASSES=plain TEST_TIMEOUT=0.1 run -1 test/run test/hangs.c
	assert_line --partial 'still running'
}

@test "a sanitizer's report fails the run though the status and the output are ignored" {
	cat >bin/faulty.c <<-'END'
		#include <limits.h>
		#include <stdlib.h>
		char *volatile memory;
		volatile int number = INT_MAX;
		int main(int argc, char *argv[])
		{
			memory = malloc(1);
			if (*argv[1] == 'o') memory[argc] = 0;
			if (*argv[1] == 'u') number += argc;
			memory = NULL;
			return 0;
		}
	END
	bats_test ignores 'for fault in overflow undefined leak; do faulty $fault &>/dev/null || true; done'
	run -2 make_test PASSES=sanitize
	assert_output --partial heap-buffer-overflow
	assert_output --partial 'signed integer overflow'
	assert_output --partial 'detected memory leaks'
	assert_line '1 passed, 3 failed'
}

@test "teardown ends what a test left in the background, and its children" {
	bats_test leaves "background sh -c 'sleep 100 & echo \$! >\"$PWD/pid\"; wait'
		wait_until test -s '$PWD/pid'"
	run -0 make_test PASSES=plain
	assert_equal "${lines[-1]}" '1 passed, 0 failed'
	wait_until has_ended "$(cat pid)"
}

@test "wait_until gives up" {
	WAIT_SECONDS=0 run -1 wait_until false
	assert_output --partial 'gave up waiting until: false'
}

@test "a file that is plain only for speed is sanitized too in a thorough run" {
	bats_test slow true
	bats_test pointless true
	echo '# passes: plain, for speed' >>test/slow.bats
	echo '# passes: plain' >>test/pointless.bats
	PASSES='plain sanitize' run -0 test/run test/{slow,pointless}.bats
	assert_line '2 passed, 0 failed'
	PASSES='plain sanitize' THOROUGH=1 run -0 test/run test/{slow,pointless}.bats
	assert_line --regexp '^sanitize +test/slow\.bats'
	assert_line '3 passed, 0 failed'
}
