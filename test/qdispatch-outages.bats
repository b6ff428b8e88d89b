# qdispatch: workers that grow and fall, outages, shortages and kills.
# passes: plain, for speed
# shellcheck disable=SC2016,SC2154
load helper
load dispatch
load http

setup() {
	common_setup
	needs_libcurl
	start_http web
}

@test "one destination hangs while another flows; its workers fall to 2, recover, and deliver all" {
	qdispatch set "$SLOW" --create --url "$url" --max 6 --timeout 1h
	start_http other
	qdispatch set "$FAST" --create --url "$url" --max 6
	http_script web hang
	seq 100 | qput "$SLOW"
	follow "${QUICKLY[@]}"
	wait_until http_holds web 6
	seq 300 | qput "$FAST"
	wait_until depth_is "$FAST" 0
	assert http_holds web 6
	assert_equal "$(shown "$SLOW" '[.state, .depth, .workers]')" '["running",100,6]'

	# The six fail, and all that come after them hang until they time out.
	qdispatch set "$SLOW" --timeout 150ms
	http_script web drop
	wait_until http_holds web 0
	http_script web hang
	wait_until shows "$SLOW" '.state == "throttled" and (.last_error | test("timed out after 150ms"))'
	wait_until shows "$SLOW" '.workers == 2'
	seq 301 400 | qput "$FAST"
	wait_until depth_is "$FAST" 0
	assert_equal "$(shown "$SLOW" '[.state, .depth, .workers <= 2]')" '["throttled",100,true]'
	assert_equal "$(shown "$FAST" '[.state, .errors]')" '["running",0]'
	assert_no_blame "$SLOW"

	# A few successes bring all six back.
	qdispatch set "$SLOW" --timeout 1h
	errors=$(shown "$SLOW" .errors)
	wait_until http_holds web 2
	http_script web '200 times=20' hang
	wait_until http_holds web 6
	assert_equal "$(shown "$SLOW" '[.state, .workers]')" '["running",6]'
	http_script web 200
	wait_until depth_is "$SLOW" 0
	stop_following
	assert_equal "$(sort -nu web/accepted)" "$(seq 100)"
	assert_all_once other/accepted 400
	assert [ "$errors" -gt 6 ]
}

@test "workers come as the backlog needs them, follow --max while running, and leave when idle" {
	qdispatch set "$FAST" --create --url "$url" --max 4 --timeout 1h
	http_script web hang
	follow
	qput "$FAST" -d 1 -d 2
	wait_until http_holds web 2
	# One more waits for the next event.
	assert shows "$FAST" '.workers <= 3'
	seq 3 40 | qput "$FAST"
	wait_until http_holds web 4
	qdispatch set "$FAST" --max 9
	wait_until http_holds web 9
	qdispatch set "$FAST" --max 3
	http_script web '200 times=12' hang
	wait_until shows "$FAST" '.workers == 3 and .depth == 28'
	wait_until http_holds web 3
	http_script web 200
	wait_until shows "$FAST" '.workers == 1 and .depth == 0'
	assert_all_once web/accepted 40
}

@test "an ordered queue keeps its order through an outage, and the delay doubles" {
	qdispatch set ORDERS --create --url "$url"
	seq 9 | qput ORDERS
	http_script web '503 match=4 times=4'
	follow --retry-delay 20ms
	wait_until depth_is ORDERS 0
	assert_equal "$(http_requests web .body | paste -sd ' ')" '1 2 3 4 4 4 4 4 5 6 7 8 9'
	jq -se '[.[3:8][].time_ms] as $t | all(range(4); $t[. + 1] - $t[.] >= 20 * pow(2; .) - 2)' web/requests
	assert_equal "$(grep -v message notes)" 'qdispatch: ORDERS: throttled until the destination recovers
qdispatch: ORDERS: running again'
}

@test "events that always fail do not stop the rest of an unordered queue" {
	qdispatch set "$FAST" --create --url "$url" --max 1
	{ seq -f 'poison%g' 4 && seq 50; } | qput "$FAST"
	http_script web '500 match=poison'
	follow "${QUICKLY[@]}"
	wait_until depth_is "$FAST" 4
	stop_following
	assert_equal "$(http_requests web .body | head -n 5 | paste -sd ' ')" 'poison1 poison2 poison3 poison4 1'
	assert_all_once web/accepted 50
	assert_no_blame "$FAST"
}

@test "a run that does not wait rides out a passing error, and soon leaves a lasting one" {
	qdispatch set "$FAST" --create --url "$url" --max 1
	seq 30 | qput "$FAST"
	http_script web '503 times=1'
	run -0 qdispatch run --retry-delay 100ms
	assert_all_once web/accepted 30
	seq 30 | qput "$FAST"
	http_script web 503
	run -75 qdispatch run "${QUICKLY[@]}"
	assert_equal "$(shown "$FAST" '[.depth, .errors]')" '[30,3]'
}

@test "Retry-After is honoured, as seconds or a date, and by later runs, until a set" {
	qdispatch set "$FAST" --create --url "$url" --max 1
	qput "$FAST" -d 1 -d 2
	http_script web '429 times=1 with Retry-After: 1'
	follow "${QUICKLY[@]}"
	wait_until depth_is "$FAST" 0
	stop_following
	jq -se '.[1].time_ms - .[0].time_ms >= 998' web/requests

	qput "$FAST" -d 3
	http_script web "503 times=1 with Retry-After: $(date -u -d '+2 hours' '+%a, %d %b %Y %T GMT')"
	run -75 qdispatch run -w 1m
	run -75 qdispatch run -w 1m
	assert_output --regexp '1 event is left for a later run; the server wants none for (1h5|2h)'
	assert_equal "$(wc -l <web/requests)" 4
	qdispatch set "$FAST" --max 2
	qdispatch run
	assert_all_once web/accepted 3
}

@test "a new destination is tried at once, whatever the old one asked for" {
	qdispatch set "$FAST" --create --url "$url"
	http_script web '503 with Retry-After: 3600'
	seq 20 | qput "$FAST"
	follow --retry-delay 1h
	wait_until shows "$FAST" '.state == "throttled"'
	start_http other
	qdispatch set "$FAST" --url "$url"
	wait_until depth_is "$FAST" 0
	assert_all_once other/accepted 20
}

@test "a signal lets a request finish within the grace, and then gives its event back" {
	qdispatch set ORDERS --create --url "$url" --timeout 1h
	qput ORDERS -d 1 -d 2
	http_script web hang
	follow --grace 1h
	wait_until http_holds web 1
	kill "$dispatcher"
	http_script web '200 match=1' 503
	assert_exit 0 "$dispatcher"
	assert_depth ORDERS 1
	http_script web hang
	follow --grace 0
	wait_until http_holds web 1
	stop_following
	assert_depth ORDERS 1
	assert_no_blame ORDERS
}

@test "a run that stands by takes over from a killed one, in order and with the same key" {
	qadmin -c 'DEFINE QLOCAL(ORDERS) BOTHRESH(1)' >/dev/null
	qdispatch set ORDERS --url "$url" --timeout 1h
	seq 5 | qput ORDERS
	http_script web 'hang match=3'
	follow
	wait_until http_holds web 1
	first=$dispatcher
	follow
	kill -KILL "$first"
	wait_until http_has web requests 3
	wait_until http_holds web 1
	http_script web 200
	wait_until depth_is ORDERS 0
	assert_equal "$(http_requests web .body | paste -sd ' ')" '1 2 3 3 4 5'
	assert_equal "$(http_requests web '.headers["idempotency-key"]' | uniq | wc -l)" 5
	kill -KILL "$dispatcher"
	wait_until shows ORDERS '.state == "stopped" and .workers == 0'
}

@test "a run that is killed again and again loses nothing, and keeps the order" {
	kills=${DISPATCH_KILLS:-5} count=$((kills * 60))
	qdispatch set ORDERS --create --url "$url"
	qdispatch set LEDGER --create --file ledger
	start_http other
	qdispatch set "$FAST" --create --url "$url"
	for ((kill = 0; kill < kills; kill++)); do
		http_script web "503 times=$((kill % 2))" '200 delay=1'
		http_script other "drop times=$((kill % 3))" '200 delay=5'
		for queue in ORDERS LEDGER $FAST; do
			seq -f '%g.' $((kill * 60 + 1)) $((kill * 60 + 60)) | qput "$queue"
		done
		sent=$(wc -l <web/requests)
		follow --retry-delay 1ms --commit-every 2
		wait_until http_has web requests $((sent + 1 + kill * 7 % 30))
		kill -KILL "$dispatcher"
		assert_exit 137 "$dispatcher"
	done
	http_script web 200
	http_script other 200
	qdispatch run
	seq -f '%g.' $count >all
	uniq web/accepted | cmp - all
	sort -nu other/accepted | cmp - all
	awk '/\.$/ && !seen[$0]++' ledger | cmp - all
	assert_depth "$DLQ" 0
	qctl check
}

@test "a run that does not wait leaves a queue that is short of memory or disk" {
	qdispatch set ORDERS --create --url "$url"
	qput ORDERS -d 1
	run -75 qdispatch run --min-memory 999999999999
	assert_line --partial 'ORDERS: suspended: memory is low'
	run -75 qdispatch run --min-disk 999999999999 -w 50ms
	assert_line --partial 'ORDERS: suspended: disk space is low'
	assert_equal "$(cat web/connections)" ''
	qdispatch run --min-disk 0 --min-memory 0
}

# suspends_and_recovers FILE CONTENTS ERROR - the shortage lasts while scarce.c finds the file.
suspends_and_recovers() {
	cc -shared -fPIC -o scarce.so "$TESTDATA/scarce.c"
	qdispatch set "$FAST" --create --url "$url" --max 5 --timeout 1h
	seq 40 | qput "$FAST"
	http_script web hang
	LD_PRELOAD=$PWD/scarce.so SCARCE=$PWD follow
	wait_until http_holds web 5
	echo "$2" >new && mv new "$1"
	wait_until shows "$FAST" '.state == "suspended"'
	answered=$SECONDS
	http_script web 200
	wait_until shows "$FAST" '.workers <= 2 and .depth == 35'
	# One of the two leaves when it has been idle for two seconds.
	shows "$FAST" '.workers == 2' || assert [ $((SECONDS - answered)) -ge 2 ]
	assert_regex "$(shown "$FAST" .last_error)" "$3"
	http_script web '200 times=10' hang
	assert_equal "$(wc -l <web/requests)" 5
	rm "$1"
	wait_until http_holds web 5
	assert_equal "$(shown "$FAST" '[.state, .workers, .errors]')" '["running",5,0]'
	http_script web 200
	wait_until depth_is "$FAST" 0
	assert_all_once web/accepted 40
}

@test "when memory is low workers fall to 2 and suspend, and then they grow back" {
	suspends_and_recovers meminfo 'MemAvailable:   10240 kB' 'memory is low \(10 MiB left'
}

@test "when disk space is low workers fall to 2 and suspend, and then they grow back" {
	suspends_and_recovers full '' 'disk space is low \(0 MiB left'
}
