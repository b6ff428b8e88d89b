# The steps of qdeck-cluster(7), with TLS.  nats.bats has what TLS refuses.
# passes: plain, for speed
load helper
load nats
load channels
load cluster

teardown() {
	common_teardown
	nats_stop
}

# The page's display that holds this text, for servers and files that are here.
display() {
	sed -n '/^\.Bd /,/^\.Ed/ { /^\.Bd /d; s/^\.Ed$/\x00/; s/\\e/\\/g; p }' "$ROOT/man/qdeck-cluster.7" |
		grep -zF -m 1 "$1" | tr -d '\0' | sed '1 { /^$/d }'
}

follow() {
	display "$1" | sed -E "s|/etc/qdeck|$PWD|g; s|NATSURL\([^)]*\)|NATSURL('$servers')|
		s|\\\$n.example.net|localhost|; s|^ *(.*) &$|background \1|" >step
	# shellcheck source=/dev/null
	source step
}

# Only a server that knows the setting is given sync_interval.
configure_server() {
	local n=$1 conf=$NATS_DIR/$1/conf

	sed -E "s|0.0.0.0:4222|127.0.0.1:$(nats_port "$n" client)\nhttp: 127.0.0.1:$(nats_port "$n" monitor)|
		s|0.0.0.0:6222|127.0.0.1:$(nats_port "$n" route)|
		s|nats1.example.net:6222|localhost:$(nats_port 1 route)|
		s|nats2.example.net:6222|localhost:$(nats_port 2 route)|
		s|nats3.example.net:6222|localhost:$(nats_port 3 route)|
		s|/var/lib/nats|$NATS_DIR/$n|; s|/etc/nats/server|$PWD/nats$n|
		s|/etc/nats/route\.|$PWD/nats$n-route.|; s|/etc/nats|$PWD|" \
		"$ROOT/testdata/nats-server.conf" >"$conf"
	[[ $(nats-server -v) != *' v2.9.'* ]] || sed -i /sync_interval/d "$conf"
}

@test "qdeck-cluster(7) leads from nothing to a channel and a cluster, over TLS" {
	local -x WAIT_SECONDS=120
	local n servers=

	display 'server_name:' | diff - "$ROOT/testdata/nats-server.conf"
	follow 'certify()' 2>/dev/null
	nats_prepare 3
	for n in 1 2 3; do
		configure_server $n
		NATS_NAME=nats$n nats_restart $n
		servers+=${servers:+,}localhost:$(nats_port $n client)
	done
	nats_wait nats_is_ready
	follow 'init -m SHOP'
	follow 'init -m BANK'
	wait_until follow PING
	follow MCAUSER
	follow qrequest >reply
	assert_equal "$(cat reply)" 'paid 12.50'
	follow qdepth-alert

	follow 'init -m SPARE'
	follow CLUSRCVR
	await_members SHOP 'AVAIL EQ UP' SHOP BANK SPARE
	for n in BANK SPARE; do
		wait_until shows SHOP "QCLUSTER(QUOTES) WHERE(CLUSQMGR EQ $n)"
	done
	follow 'DISPLAY CLUSQMGR'
	assert_equal "$(follow 'QUOTES -d' | paste -sd ' ')" 'BANK SPARE BANK SPARE'
	follow SUSPEND
	await_members SHOP 'SUSPEND EQ YES' SPARE
	assert_equal "$(follow 'QUOTES -d' | paste -sd ' ')" 'BANK BANK BANK BANK'

	mqsc SHOP "ALTER QMGR NATSCERT('') NATSKEY('')"
	run -10 qadmin -m SHOP -c 'PING CHANNEL(TO.BANK)'
}
