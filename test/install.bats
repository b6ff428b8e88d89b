# What `make install` installs, and `make demo`.
# passes: plain
load helper

setup() {
	common_setup
	prefix=$PWD/prefix
	make_in_root install PREFIX="$prefix"
	export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
}

# build_program PKG_CONFIG_OPTION...
build_program() {
	local -a flags

	read -ra flags < <(pkg-config --cflags --libs "$@" qdeck)
	cc -std=c99 -Wall -Wextra -pedantic -Werror -o program "$TESTDATA/round-trip.c" \
		"${flags[@]/#-lqdeck/${library:--lqdeck}}"
}

needed_libraries() {
	readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | grep -v '^ld-'
}

@test "a program builds against the installed shared library, and the tools see its message" {
	build_program
	run needed_libraries program
	assert_line --regexp '^libqdeck\.so\.[0-9]+$'
	run -0 env LD_LIBRARY_PATH="$prefix/lib" ./program
	assert_output 'order 17'
	run -0 "$prefix/bin/qget" ORDERS
	assert_output 'order 17'
}

@test "a program builds against the installed static library" {
	library=-l:libqdeck.a build_program --static
	rm -r "$prefix"
	run -0 ./program
	assert_output 'order 17'
}

@test "the shared library exports exactly the functions that the headers declare" {
	cc -E -P "$prefix"/include/qdeck*.h | grep -v '^typedef' | grep -oE '\bqd_\w+\(' | tr -d '(' |
		sort -u >declared
	nm --dynamic --defined-only --just-symbols "$prefix/lib/libqdeck.so" | sort >exported
	grep -qx qd_connect declared
	diff declared exported
}

@test "the tools and the shared library need no library but libc to start" {
	for file in "$prefix"/bin/* "$prefix/lib/libqdeck.so"; do
		assert_equal "$file: $(needed_libraries "$file")" "$file: libc.so.6"
	done
}

@test "installed tools run from wherever they are moved" {
	mv "$prefix/bin" elsewhere
	rm -r "$prefix"
	elsewhere/qput --create ORDERS -d 'order 17'
	run -0 elsewhere/qget ORDERS
	assert_output 'order 17'
}

@test "DESTDIR stages files that name the real prefix and that all can read" {
	(umask 077 && make_in_root install PREFIX=/opt/qdeck DESTDIR="$PWD/my stage")
	cd 'my stage/opt/qdeck'
	ls bin/qput include/qdeck.h lib/libqdeck.{a,so} share/man/{man1/qput.1,man7/qdeck.7}
	grep -qx libdir=/opt/qdeck/lib lib/pkgconfig/qdeck.pc
	run -0 find -L . ! -perm -o=r
	assert_output ''
}

@test "uninstall removes all that install put there, and nothing else" {
	touch "$prefix/bin/other"
	make_in_root uninstall PREFIX="$prefix"
	run -0 find "$prefix" ! -type d
	assert_output "$prefix/bin/other"
}

@test "the demo runs to its end, leaves nothing behind and touches no queue manager of the user's" {
	mkdir temporary
	TMPDIR=$PWD/temporary QDECK_QMGR=$PWD/mine run -0 make_in_root demo
	assert_output --partial 'the same, byte for byte'
	assert_output --partial $'$ qget REFUNDS\nrefund 11\nrefund 12\n'
	for tool in qput qget qbrowse qpub qsub dlqhandler qdepth-alert qreplay; do
		assert_output --regexp "[\$|] $tool "
	done
	assert [ ! -e mine ]
	run -0 find temporary "$QDECK_HOME" "$HOME" -mindepth 1
	assert_output ''
}
