# qdispatch: what its requests carry, and what it makes of the answers.
# shellcheck disable=SC2016,SC2154
load helper
load dispatch
load http

setup() {
	common_setup
	needs_libcurl
	start_http web
}

@test "an ordered queue posts exact bodies in order on one connection, keyed by message id" {
	qdispatch set ORDERS --create --url "$url/in?tenant=7"
	seq 200 | qput ORDERS --print-ids >ids
	qdispatch run
	assert_equal "$(cat web/accepted)" "$(seq 200)"
	assert_equal "$(http_requests web '.headers["idempotency-key"]')" "$(cat ids)"
	assert_equal "$(http_requests web '[.method, .path, .connection]' | uniq)" '["POST","/in?tenant=7",1]'

	start_http bulk
	qdispatch set ORDERS --url "$url"
	head -c 1500000 /dev/urandom >body
	qput ORDERS -f raw body
	qput ORDERS -d ''
	qdispatch run
	cmp <(cat body && printf '\n\n') bulk/accepted
}

@test "each worker of an unordered queue keeps its connection, and leaves when there are too many" {
	qdispatch set "$FAST" --create --url "$url" --max 4 --timeout 1h
	seq 200 | qput "$FAST"
	http_script web '200 times=100' hang
	follow
	wait_until http_holds web 4
	qdispatch set "$FAST" --max 1
	http_script web 200
	wait_until shows "$FAST" '.depth == 0 and .workers == 1'
	stop_following
	assert_all_once web/accepted 200
	assert [ "$(http_requests web .connection | head -n 100 | sort -u | wc -l)" -le 4 ]
}

@test "the content type follows the body, unless a header gives it" {
	qdispatch set ORDERS --create --url "$url"
	qput ORDERS -d ' {"a":1}' -d '<a/>' -d 'é' -d $'{\xc1'
	qdispatch run
	qdispatch set ORDERS -f jsonl
	qput ORDERS -d whole -p 7
	qdispatch run
	qdispatch set ORDERS -f '' --header 'content-type: text/csv' --header 'X-Branch: 12'
	qput ORDERS -d '[1]'
	qdispatch run
	assert_equal "$(http_requests web '.headers["content-type"]' | paste -sd '|')" \
		'application/json|application/xml|text/plain; charset=utf-8|application/octet-stream|application/json|text/csv'
	assert_equal "$(jq -sr '(.[4].body | fromjson | .priority), .[5].headers["x-branch"]' web/requests)" $'7\n12'
}

@test "no text of a message reaches a header unescaped, or makes one too long" {
	qdispatch set ORDERS --create --url "$url"
	qadmin -c "DEFINE SUB(S) TOPICSTR('#') DEST(ORDERS)" >/dev/null
	qput ORDERS -d 1 --msg-id $'a\r\nX-Extra: 1' --correl-id ' b' -P $'note=c\r\nX-Extra: é&d=%' \
		-P "long=$(printf '%03000d' 0)" -P after=1
	qpub 'shop/two words: é' -d 2
	qdispatch run
	assert_equal "$(jq -sr '.[0].headers | .["idempotency-key", "qdeck-correl-id", "qdeck-properties"]' web/requests)" \
		"0x610d0a582d45787472613a2031$(printf '%022d' 0)
0x2062$(printf '%044d' 0)
note=c%0D%0AX-Extra%3A%20%C3%A9%26d%3D%25&after=1"
	assert_equal "$(jq -sr '.[1].headers["qdeck-topic"]' web/requests)" 'shop/two%20words%3A%20%C3%A9'
	assert_equal "$(http_requests web '.headers | has("x-extra")' | uniq)" false
}

@test "4xx dead-letters that event, but for 408 and 429; all else is sent again with the same key" {
	qdispatch set ORDERS --create --url "$url"
	printf '%s\n' e201 e400 e404 e422 e408 e429 e500 e503 e302 edrop | qput ORDERS
	http_script web '201 match=e201' '400 match=e400' '404 match=e404' '422 match=e422 say=no-such-account' \
		'408 match=e408 times=1' '429 match=e429 times=1' '500 match=e500 times=1' '503 match=e503 times=1' \
		'302 match=e302 times=1 with Location: /moved' 'drop match=edrop times=2'
	follow --retry-delay 1ms
	wait_until depth_is ORDERS 0
	stop_following
	assert_equal "$(paste -s web/accepted)" "$(printf '%s\n' e201 e408 e429 e500 e503 e302 edrop | paste -s)"
	assert_equal "$(qget "$DLQ" --printf '{body} {dead_letter.dest} {properties.qdeck_failure} {properties.qdeck_stderr}.\n')" \
		'e400 ORDERS the server answered 400 .
e404 ORDERS the server answered 404 .
e422 ORDERS the server answered 422 no-such-account.'
	assert_equal "$(http_requests web '[.body, .headers["idempotency-key"], .path]' | sort -u | wc -l)" 10
	assert_equal "$(shown ORDERS '[.refused, .errors >= 6]')" '[3,true]'
}

@test "a refused event that no queue will take stays, and the rest flow" {
	qdispatch set ORDERS --create --url "$url"
	qadmin -c "ALTER QLOCAL($DLQ) PUT(DISABLED)" >/dev/null
	http_script web '400 match=1'
	seq 3 | qput ORDERS
	run -75 qdispatch run
	assert_equal "$(paste -s web/accepted) $(qget ORDERS)" $'2\t3 1'
}

@test "a certificate must be trusted and name the host, and a secure connection is kept too" {
	make_certificate ours
	make_certificate stranger DNS:elsewhere.invalid
	start_http wrong stranger.pem stranger.key
	qdispatch set ORDERS --create --url "$url" --ca-file stranger.pem
	seq 20 | qput ORDERS
	run -75 qdispatch run "${QUICKLY[@]}"
	assert_output --partial 'subject name'

	start_http secure ours.pem ours.key
	for authority in '' stranger.pem; do
		qdispatch set ORDERS --url "$url" --ca-file "$authority"
		run -75 qdispatch run "${QUICKLY[@]}"
		assert_output --regexp 'certificate (problem|verif)'
	done
	assert_equal "$(cat wrong/requests secure/requests)" ''
	assert_no_blame ORDERS

	run -66 qdispatch set ORDERS --ca-file missing.pem
	qdispatch set ORDERS --ca-file ours.pem
	qdispatch run
	assert_equal "$(cat secure/accepted)" "$(seq 20)"
	assert_equal "$(http_requests secure .connection | uniq | wc -l)" 1
}

@test "credentials are sent, and show in no display, note, error or dead letter" {
	qdispatch set ORDERS --create --url "${url/:\/\//://secret1:secret2@}/in?key=secret3#secret4" \
		--header 'X-Key: secret5'
	server=${tracked_pids[0]}
	http_script web '401 match=1 say=secret2' '503 match=2'
	seq 2 | qput ORDERS
	{
		qdispatch run -v "${QUICKLY[@]}" || true
		kill_tree "$server"
		qdispatch run -v "${QUICKLY[@]}" || true
		qdispatch display
		qdispatch display --json
		qbrowse "$DLQ" -f jsonl
		for mistake in '--url=http://a:secret6@127.0.0.1:port/' '--url=a:secret6@127.0.0.1' \
			'http://a:secret6@127.0.0.1/' '--header=Bearer secret6' $'--header=A: secret6\r\nB: c' \
			'--header=Idempotency-Key: secret6' '--uri=http://a:secret6@127.0.0.1/'; do
			qdispatch set ORDERS "$mistake" || echo "status $?"
		done
	} >said 2>&1
	refute grep secret said
	assert_equal "$(grep -c '^status 64$' said)" 7
	assert grep -q 'answered 401' said
	assert grep -qi 'connect' said
	assert_equal "$(shown ORDERS '.url, .headers[]')" "${url/:\/\//://***@}/in?***"$'\nX-Key'
	assert_equal "$(http_requests web '[.path, .headers.authorization, .headers["x-key"]]' | uniq)" \
		'["/in?key=secret3","Basic '"$(printf secret1:secret2 | base64)"'","secret5"]'
}

@test "a header file is read for each request, however it was saved, and nothing goes without it" {
	printf 'Authorization: Bearer one\n' >token
	qdispatch set ORDERS --create --url "$url" --header-file token
	follow "${QUICKLY[@]}"
	qput ORDERS -d 1
	wait_until depth_is ORDERS 0
	: >token
	qput ORDERS -d 2
	wait_until grep -q 'token: it has no header' notes
	printf '\xef\xbb\xbf# renewed\r\n\r\n\tAuthorization: Bearer two ' >new
	mv new token
	wait_until depth_is ORDERS 0
	assert_equal "$(http_requests web .headers.authorization)" $'Bearer one\nBearer two'
	refute grep -rq Bearer "$QDECK_HOME"
	printf 'A: b\nBearer secret\n' >bad
	run -65 qdispatch set ORDERS --header-file bad
	assert_output "qdispatch: $PWD/bad: line 2: a header is a name, a colon and a value"
	printf '# comment\rA: b\r' >token
	qput ORDERS -d 3
	wait_until depth_is ORDERS 0
	assert_equal "$(http_requests web .headers.a | tail -n 1)" b
}

@test "a request for this machine goes through no proxy" {
	qdispatch set ORDERS --create --url "$url"
	qput ORDERS -d 1
	start_http proxy
	env -u no_proxy -u NO_PROXY http_proxy="$url" all_proxy="$url" qdispatch run
	assert_equal "$(cat web/accepted proxy/connections)" 1
}

@test "a command does not inherit the connection of another queue" {
	qdispatch set ORDERS --create --url "$url"
	qdispatch set LOCAL --create --command 'cat /proc/net/tcp >tcp; readlink /proc/$$/fd/* >files; true'
	qput ORDERS -d 1
	follow
	wait_until depth_is ORDERS 0
	qput LOCAL -d 2
	wait_until depth_is LOCAL 0
	inode=$(awk -v port="$(printf ':%04X' "$(<web/port)")" '$3 ~ port && $4 == "01" { print $10 }' tcp)
	assert [ "$(find /proc/"$dispatcher"/fd -lname "socket:?$inode?" | wc -l)" = 1 ]
	refute grep -qF "socket:[$inode]" files
}
