# The source archive, the Debian package, PROGRAM_PREFIX and the sample systemd units.
# passes: plain
load helper
load mqi

# use_installed PREFIX - from here on there are no tools but those, and they pass the README.
use_installed() {
	PATH=$1/bin:$PWD:${PATH//"$BUILD/bin:"/}
	export PKG_CONFIG_PATH=$1/lib/pkgconfig PROGRAMS=$PWD
	assert_equal "$(command -v qput)" "$1/bin/qput"
	QDECK_BUILD=$1 "$ROOT/test/run-examples" "$1/share/doc/qdeck/README.md"
	build_c mq-put "$TESTDATA/mqi/put.c"
	mqsc <<<'DEFINE QLOCAL(ORDERS)'
	mq-put ORDERS <<<'order 17'
	assert_equal "$(qget ORDERS)" 'order 17'
}

@test "the source archive builds and installs with none of the optional libraries" {
	local -a install=(install -j2 CFLAGS=-O0 PREFIX="$PWD/prefix"
		WITHOUT='libcob libcurl libnats libpcre2 libxml2')

	make_in_root dist PACKAGES_DIRECTORY="$PWD"
	tar -xf qdeck-*.tar.gz
	ROOT=$(echo "$PWD"/qdeck-*/) run -0 make_in_root "${install[@]}"
	assert_line --partial 'Without libnats, this build leaves out channels'
	# Installing what has been built writes nothing there, so root and rivals may do it.
	touch built
	ROOT=$(echo "$PWD"/qdeck-*/) make_in_root "${install[@]}"
	run -0 find qdeck-*/ -newer built
	assert_output ''
	rm -r qdeck-*
	use_installed "$PWD/prefix"
	mqsc <<<"ALTER QMGR NATSURL('nats://127.0.0.1:1'); DEFINE CHANNEL(IN) CHLTYPE(RCVR)"
	run -69 qchannel
	assert_output --partial libnats
	echo '{"type": "string", "pattern": "^a"}' >name.json
	run -69 qschema add name@1.0 name.json
	assert_output --partial libpcre2
}

@test "the source archive has every file that a clone has" {
	git -C "$ROOT" ls-files >tracked 2>/dev/null && [ -s tracked ] || skip 'this is not a clone'
	make_in_root dist PACKAGES_DIRECTORY="$PWD"
	run -0 comm -23 <(sort tracked) <(tar -tf qdeck-*.tar.gz | cut -d / -f 2- | sort)
	assert_output ''
}

@test "the Debian package runs the README, and C and COBOL programs build against it" {
	command -v dpkg-deb || skip 'there is no dpkg here'
	make_in_root deb PACKAGES_DIRECTORY="$PWD"
	run -0 dpkg-deb --field qdeck_*.deb Depends Conflicts
	assert_line --regexp '^Depends: libc6 .*, libjson-c5, libsqlite3-0, zlib1g$'
	assert_line --partial gridengine-client
	dpkg-deb --extract qdeck_*.deb root
	sed -i "s|=/usr|=$PWD/root/usr|" root/usr/lib/pkgconfig/*
	use_installed "$PWD/root/usr"
	build_cobol load-payments "$TESTDATA/mqi/load-payments.cbl" cobc
	printf 'ACC-000001\0\0\1\x23\x45\x6c' >payments
	load-payments payments ORDERS
	qget ORDERS -f raw | cmp - payments
}

@test "PROGRAM_PREFIX renames the tools, their pages and their completion, and uninstalls" {
	make_in_root install PREFIX="$PWD/prefix" PROGRAM_PREFIX=mq-
	run -0 find prefix -name 'qsub*'
	assert_output ''
	ls prefix/share/{man/man1/mq-qsub.1,bash-completion/completions/mq-qsub}
	grep -q "^ExecStart=$PWD/prefix/bin/mq-qtrigger " prefix/share/doc/qdeck/examples/*trigger*
	prefix/bin/mq-qput --create ORDERS -d 'order 17'
	assert_equal "$(prefix/bin/mq-qget ORDERS)" 'order 17'
	make_in_root uninstall PREFIX="$PWD/prefix" PROGRAM_PREFIX=mq-
	run -0 find prefix ! -type d
	assert_output ''
}

@test "the command of each sample systemd unit runs" {
	qctl init WORK
	qput --create WORK -d 'order 17'
	echo 'ACTION(IGNORE)' >WORK.rules
	ln -s /bin/cat WORK.worker
	for unit in "$TESTDATA"/systemd/*; do
		read -ra command < <(sed -n "s|/etc/qdeck|$PWD|; s|%i|WORK|g; s|^ExecStart=/usr/local/bin/||p" "$unit")
		run "${command[0]}" --max-time 100ms "${command[@]:1}"
		assert_equal "$unit: $status" "$unit: 0"
	done
	assert_depth WORK 0
}
