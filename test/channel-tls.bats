# Channels over TLS, and the steps of qdeck-cluster(7).
# passes: plain
load helper
load nats
load channels

teardown() {
	common_teardown
	nats_stop
}

# refuses REASON - the sender fails so, and keeps its message.
refuses() {
	run -69 qchannel -m HERE
	assert_output --partial "[$1 "
	assert_equal "$(qdepth -m HERE --count THERE)" 1
}

has_claimed() {
	grep -rqs "qdeck.receipt.$CHANNEL.claim" "$NATS_DIR/1/jetstream"
}

secure_pair() {
	pair
	mqsc HERE "ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) SSLCIPH(ANY_TLS12_OR_HIGHER)"
	mqsc THERE "ALTER CHANNEL($CHANNEL) CHLTYPE(RCVR) SSLCIPH(ANY_TLS12_OR_HIGHER)"
	qput -m HERE OUT -d private
}

@test "SSLCIPH never falls back to a server that offers no TLS" {
	nats_start 1
	secure_pair
	refuses 2393
	run -69 qchannel -m THERE
	assert_equal "$(nats_streams 1)" ''
}

@test "a certificate that is untrusted, or for another name, is refused" {
	nats_certify ours
	nats_certify theirs
	nats_certify server theirs DNS:localhost
	nats_start 1 "$(nats_tls server)"
	secure_pair
	mqsc HERE "ALTER QMGR NATSURL('localhost:$(nats_port 1 client)')"
	refuses 2393
	mqsc HERE "ALTER QMGR NATSCA('$PWD/ours.pem')"
	refuses 2393
	mqsc HERE "ALTER QMGR NATSCA('$PWD/theirs.pem')" \
		"ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) CONNAME('$NATS_URL')"
	refuses 2393
	mqsc HERE "ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) CONNAME('')"
	qchannel -m HERE
}

@test "a password comes from a file, and shows in no dump, status or message" {
	nats_start 1 'authorization { user: shop, password: opensesame }'
	pair
	echo shop:opensesamx >credentials
	mqsc HERE "ALTER QMGR NATSCRED('$PWD/credentials')"
	run -77 qchannel -m HERE
	refute_output --partial opensesam
	echo shop:opensesame >credentials
	qchannel -m HERE
	run -10 qadmin -m HERE -c "ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) CONNAME('nats://shop:opensesame@127.0.0.1')"
	refute_output --partial opensesam
	run ! grep -r opensesam "$QDECK_HOME"
}

# The page's display that holds this text, for servers and files that are here.
display() {
	sed -n '/^\.Bd /,/^\.Ed/ { /^\.Bd /d; s/^\.Ed$/\x00/; s/\\e/\\/g; p }' "$ROOT/man/qdeck-cluster.7" |
		grep -zF -m 1 "$1" | tr -d '\0' | sed '1 { /^$/d }'
}

follow() {
	display "$1" | sed -E "s|/etc/qdeck|$PWD|g; s|NATSURL\([^)]*\)|NATSURL('$servers')|
		s|\\\$n.example.net|localhost|; s|^(.*) &$|background \1|" >step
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

@test "qdeck-cluster(7) leads from nothing to a reply over TLS" {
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
	follow PING
	follow MCAUSER
	follow qrequest >reply
	assert_equal "$(cat reply)" 'paid 12.50'
	follow qdepth-alert

	mqsc SHOP "ALTER QMGR NATSCERT('') NATSKEY('')"
	run -10 qadmin -m SHOP -c 'PING CHANNEL(TO.BANK)'
}

@test "a tls:// in NATSURL holds for the servers of a CONNAME too" {
	nats_start 1
	pair
	mqsc HERE "ALTER QMGR NATSURL('${NATS_URL/nats/tls}')" \
		"ALTER CHANNEL($CHANNEL) CHLTYPE(SDR) CONNAME('$NATS_URL')"
	qput -m HERE OUT -d private
	refuses 2393
}

@test "a user who may not ask for the server's version still sits out a silence" {
	nats_start 1 'authorization { users: [{ user: shop, password: x, permissions: { publish: { deny: "$SYS.>" }}}]}'
	pair
	echo shop:x >credentials
	mqsc THERE "ALTER QMGR NATSCRED('$PWD/credentials') NATSWAIT(1500)"
	background qchannel -m THERE --follow
	wait_until has_claimed
	kill -STOP "$(nats_pid 1)"
	wait_until status_is THERE status RETRYING
	status_is THERE lstrc 2538
}
