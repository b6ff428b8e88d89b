# peers.bash - find, start and stop the peers.  Each starts empty, in the current directory.

servers=()

# Debian's packages are unpacked, not installed, so that no service is started.
find_peers() {
	local unpacked=$1

	PATH=$PATH:$unpacked/usr/bin
	if command -v redis-server >/dev/null && command -v beanstalkd >/dev/null; then
		return
	fi
	mkdir -p "$unpacked"
	(cd "$unpacked" && apt-get -qq download redis-server redis-tools beanstalkd &&
		for package in *.deb; do dpkg-deb --extract "$package" .; done) >&2
}

await_port() {
	until (exec <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; do
		kill -0 "${servers[-1]}"
		sleep 0.02
	done
}

# Sets redis and beanstalkd to their ports, and makes queue.db.
start_peers() {
	stop_peers
	mkdir redis beanstalkd
	redis=$(timer port)
	redis-server --bind 127.0.0.1 --port "$redis" --dir redis --save '' --appendonly yes \
		--appendfsync always --auto-aof-rewrite-percentage 0 >redis/output &
	servers+=($!)
	await_port "$redis"
	beanstalkd=$(timer port)
	beanstalkd -l 127.0.0.1 -p "$beanstalkd" -b beanstalkd -f0 &
	servers+=($!)
	await_port "$beanstalkd"
	sqlite3 queue.db >/dev/null \
		'PRAGMA journal_mode=WAL; CREATE TABLE queue(id INTEGER PRIMARY KEY, body BLOB)'
}

stop_peers() {
	if ((${#servers[@]} > 0)); then
		kill "${servers[@]}"
		wait "${servers[@]}" 2>/dev/null || true
	fi
	servers=()
	rm -rf redis beanstalkd queue.db*
}
