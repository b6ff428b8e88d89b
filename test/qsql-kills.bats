# qsql under kill -9 at random moments.  `make torture-qsql` sets KILLS to 1,000 for each test.
# passes: plain, for speed
load helper
load sql

KILLS=${KILLS:-20}
PER_ROUND=24

setup() {
	common_setup
	RANDOM=1
	span_us=30000
	kills=0
	round=0
	qadmin -c 'DEFINE QLOCAL(Q) HISTORY(FOREVER)' >/dev/null
	sql 'CREATE TABLE accounts (id PRIMARY KEY, cents);
	     INSERT INTO accounts SELECT value, 0 FROM generate_series(0, 3);
	     CREATE TABLE postings (n, cents CHECK (cents > 0))'
	cat >post.sql <<-'END'
		UPDATE accounts SET cents = cents - (:body ->> 'cents') WHERE id = :body ->> 'from';
		UPDATE accounts SET cents = cents + (:body ->> 'cents') WHERE id = :body ->> 'to';
		INSERT INTO postings VALUES (:body ->> 'n', :body ->> 'cents');
	END
}

# transfers SHARE - those of this round, also kept in the file sent.  That share of them is invalid.
transfers() {
	awk -v round="$round" -v count=$PER_ROUND -v share="$1" 'BEGIN {
		srand(round)
		for (n = round * count; n < (round + 1) * count; n++)
			printf "{\"n\":%d,\"from\":%d,\"turn\":%d,\"to\":%d,\"cents\":%d}\n", n, n % 4,
				int(n / 4) + 1, rand() * 4, rand() < share ? -1 : 1 + rand() * 99999
	}' | tee -a sent
}

# doomed OPTION... - start qsql, to be killed within the span unless it is quicker.
doomed() {
	local delay_us=$((1 + span_us * RANDOM / 32768))

	timeout --foreground -s KILL "${delay_us}e-6" qsql Q --commit-every 5 "$@" 2>>errors 3>&- &
	pids+=($!)
}

# The span follows the speed of the machine, so that kills fall on all of a run.
await_doomed() {
	local pid status

	for pid in "${pids[@]}"; do
		status=0
		wait "$pid" || status=$?
		if ((status == 137)); then
			kills=$((kills + 1)) span_us=$((span_us * 21 / 20))
		else
			((status <= 1 || status == 124)) || fail "status $status: $(tail -n 3 errors)"
			span_us=$((span_us * 4 / 5 + 100))
		fi
	done
	pids=()
	round=$((round + 1))
}

assert_exact() {
	assert_rows 'SELECT cents FROM accounts ORDER BY id' "$(jq -rs '
		reduce (.[] | select(.cents > 0)) as $t ([0, 0, 0, 0];
			.[$t.from] -= $t.cents | .[$t.to] += $t.cents) | join(" ")' sent)"
	sqlite3 bank.db 'SELECT n FROM postings ORDER BY n' | cmp - <(jq 'select(.cents > 0).n' sent)
	assert_rows 'PRAGMA integrity_check' ok
	qctl check
	echo "# $kills kills, $(wc -l <sent) transfers," \
		"$(sql 'SELECT decisions FROM qdeck_identity') units settled from the database" >&3
}

@test "competing runs that are killed leave every balance exact" {
	while ((kills < KILLS)); do
		transfers 0.05 | qput Q
		doomed --db bank.db --sql @post.sql
		doomed --db bank.db --sql @post.sql
		await_doomed
	done
	qsql Q --db bank.db --sql @post.sql 2>/dev/null || (($? == 1))
	assert_depth Q 0
	assert_exact
	qget "$DEAD" | sort | cmp - <(grep -e -1 sent | sort)
}

@test "so they do when every transfer comes twice, and out of order" {
	sql 'PRAGMA journal_mode = WAL'
	options=(--db bank.db --sql @post.sql --dedupe "body ->> 'n'" --in-order "body ->> 'turn'"
		--per "body ->> 'from'" --gap-timeout 1d)
	while ((kills < KILLS)); do
		transfers 0 | sed p | shuf --random-source="$BUILD/bin/qsql" | qput Q
		doomed "${options[@]}"
		doomed "${options[@]}"
		await_doomed
	done
	qsql Q "${options[@]}"
	assert_depth Q 0
	assert_depth "$DEAD" 0
	assert_exact
	assert_rows 'SELECT count(*) FROM (SELECT n - lag(n) OVER (PARTITION BY n % 4 ORDER BY rowid)
		AS step FROM postings) WHERE step <> 4' 0
}

@test "a projection that is killed has each event once" {
	options=(--db bank.db --sql @post.sql --project balances --snapshot-every $((KILLS + 1)))
	while ((kills < KILLS)); do
		transfers 0 | qput Q
		doomed "${options[@]}"
		await_doomed
	done
	qsql Q "${options[@]}"
	assert_exact
}
