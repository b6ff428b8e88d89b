# Each check of `make lint` can fail.  The tests plant one fault in an otherwise clean, tiny tree.
load ../helper

setup() {
	common_setup
	mkdir -p bin lib/{base,cli,mqsc,qmgr,store} man test/lint
	cp "$ROOT"/{Makefile,.clang-format,.clang-tidy,.shellcheckrc} .
	cp "$ROOT"/test/lint/{layers,symbols} test/lint/
	touch lib/qdeck.h lib/{base,cli,mqsc,qmgr,store}/part.h
}

# plant FILE STATEMENT... - write a C file with one function.
plant() {
	printf '#include <stdio.h>\n#include <stdlib.h>\n\nint qd_f(long n);\n\nint qd_f(long n)\n{\n' >"$1"
	printf '\t%s\n' "${@:2}" >>"$1"
	echo '}' >>"$1"
}

# refuses FILE TEXT
refuses() {
	run -2 make lint FILES="$1"
	assert_output --partial "$2"
}

@test "a clean file passes, and is checked again only when a header of its changes" {
	plant lib/base/f.c 'return n > 0;'
	sed -i '1i #include "base/part.h"\n' lib/base/f.c
	run -0 make lint FILES=lib/base/f.c
	run -0 make lint FILES=lib/base/f.c
	assert_output 'lint: clean'
	echo '#error changed' >lib/base/part.h
	refuses lib/base/f.c changed
}

@test "bad layout is refused every time, until make format mends it" {
	plant lib/base/f.c 'return n>0;'
	refuses lib/base/f.c clang-format-violations
	refuses lib/base/f.c clang-format-violations
	make format lint FILES=lib/base/f.c
}

@test "a compiler's warning is refused" {
	plant lib/base/f.c 'return n;'
	refuses lib/base/f.c -Werror
}

@test "a leak is refused" {
	plant lib/base/f.c 'char *memory = malloc(1);' 'return memory && n;'
	refuses lib/base/f.c clang-analyzer-unix.Malloc
}

@test "only the tools and lib/cli may print or exit" {
	plant lib/store/f.c 'fprintf(stderr, "%ld", n);' 'exit(1);'
	refuses lib/store/f.c 'uses stderr'
	assert_output --partial 'uses exit'
	cp lib/store/f.c lib/cli/f.c
	make lint FILES=lib/cli/f.c
}

@test "an external name without the prefix is refused" {
	echo 'int counter = 1;' >lib/base/f.c
	refuses lib/base/f.c 'counter is external'
}

@test "an include that points upwards, or behind the public interface, is refused" {
	for pair in lib/base:store lib/store:qmgr lib/qmgr:mqsc lib/mqsc:store lib/mqsc:qmgr \
		lib/mqsc:cli lib/cli:qmgr bin:store lib:base lib/base:../store; do
		echo "#include \"${pair#*:}/part.h\"" >"${pair%:*}/f.h"
		refuses "${pair%:*}/f.h" "may not include ${pair#*:}/part.h"
	done
}

@test "a file of 600 lines is refused" {
	seq -f '/* %g */' 600 >lib/base/f.h
	refuses lib/base/f.h 'has 600 lines'
}

@test "a fault in a script or a bats file is refused" {
	printf '#!/bin/sh\nrm $1\n' >script
	refuses script SC2086
	printf '@test "x" {\n\trm $PWD\n}\n' >test/f.bats
	refuses test/f.bats SC2086
}

@test "a fault in a manual page is refused" {
	printf '.Dd May 1, 2026\n.Dt F 1\n.Os\n.Sh NAME\n.Nm f\n.Nd f\n.Bl -tag\n' >man/f.1
	refuses man/f.1 'missing end of block'
}

@test "a mistyped file is not called clean" {
	refuses man/missing.1 man/missing.1
}
