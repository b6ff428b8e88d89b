# mqi.bash - for tests that build MQ programs as a user would: against an installed qdeck.
# shellcheck shell=bash

# Call it from setup_file.  Programs are built in $PROGRAMS, which is on the PATH.
install_mqi() {
	export PREFIX=$BATS_FILE_TMPDIR/prefix PROGRAMS=$BATS_FILE_TMPDIR/programs
	export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig PATH=$PROGRAMS:$PATH
	make_in_root install PREFIX="$PREFIX"
	mkdir "$PROGRAMS"
}

# build_c PROGRAM SOURCE [PACKAGE...]
build_c() {
	local -a flags

	read -ra flags < <(pkg-config --cflags --libs qdeck-mqi "${@:3}")
	cc -std=c99 -Wall -Wextra -pedantic -Werror -o "$PROGRAMS/$1" "$2" "${flags[@]}"
}

# build_cobol PROGRAM SOURCE VARIABLE [OPTION...] - the variable is one of qdeck-mqi.pc's.
build_cobol() {
	local -a flags

	read -ra flags < <(pkg-config --variable="$3" qdeck-mqi)
	cobc -x -o "$PROGRAMS/$1" -I "${2%/*}" "$2" "${@:4}" "${flags[@]}"
}

# mqsc - run the commands on the standard input.
mqsc() {
	qadmin >/dev/null
}
