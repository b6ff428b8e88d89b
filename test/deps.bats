# `make deps`, against a mock package manager: the PATH holds nothing else that could install.
# passes: plain
load helper

setup() {
	common_setup
	mkdir mocks
	for tool in env grep sed find nproc make; do
		ln -s "$(command -v "$tool")" mocks/
	done
	mock apt-get "echo \"apt-get \$*\" >>'$PWD/calls'"
	mock sudo "echo sudo >>'$PWD/calls'; exec \"\$@\""
	mock id 'echo 0'
	missing
}

mock() {
	printf '#!/bin/sh\n%s\n' "$2" >"mocks/$1"
	chmod +x "mocks/$1"
}

# missing PACKAGE... - all others are installed.
missing() {
	mock dpkg-query "case ' $* ' in *\" \$4 \"*) printf 'not-installed ' ;; *) printf 'installed ' ;; esac"
}

install_packages() {
	PATH=$PWD/mocks "$ROOT/test/install-packages" "$@"
}

@test "deps does nothing when nothing is missing" {
	run -0 install_packages
	assert_output ''
	assert [ ! -e calls ]
}

@test "deps installs only what is missing, and only what the goal needs" {
	missing zlib1g-dev bats clang-tidy
	install_packages demo
	install_packages test
	install_packages
	run sed -n 's/.* --no-install-recommends //p' calls
	assert_output $'zlib1g-dev\nzlib1g-dev bats\nzlib1g-dev bats clang-tidy'
}

@test "deps keeps the service of nats-server from starting, now and at the next boot" {
	mock systemctl "echo \"systemctl \$*\" >>'$PWD/calls'"
	missing nats-server
	install_packages test
	run grep -oE '(un)?mask|disable|install --yes' calls
	assert_output $'mask\ninstall --yes\nunmask\ndisable'
}

@test "deps uses sudo only when it is not root" {
	missing gcc
	install_packages
	run ! grep sudo calls
	mock id 'echo 1000'
	install_packages
	grep -q sudo calls
}

@test "deps says what to run when it is not root and has no sudo" {
	missing gcc
	mock id 'echo 1000'
	rm mocks/sudo
	run -1 install_packages
	assert_output --partial 'As root, run: apt-get install gcc'
}

@test "deps lists the packages where there is no apt" {
	rm mocks/apt-get
	run -0 install_packages test
	assert_output --regexp 'libjson-c-dev .* bats-assert'
}

@test "nothing is built before deps has succeeded, even under -j" {
	cp -R "$ROOT"/{Makefile,bin,lib,test} .
	missing gcc
	mock apt-get 'exit 100'
	for goal in all demo test lint install; do
		run -2 env PATH="$PWD/mocks" make -j4 deps "$goal" PREFIX="$PWD/prefix"
		refute_output --partial 'not found'
		assert_equal "$(grep -c '\*\*\*' <<<"$output")" 1
		assert_output --partial 'deps] Error 100'
	done
}
