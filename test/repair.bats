# Damage as the tools report it, and qctl repair.  abuse/damage.c goes through every byte.
load helper

setup() {
	common_setup
	store=$QDECK_HOME/DEFAULT
	log=$store/queues/PARCELS.qlog
	qput --create OTHER -d other
	qput --create PARCELS -d taken
	qput PARCELS -d first
	qget -n 1 PARCELS >/dev/null
	qput PARCELS -d second
	qput PARCELS -d third
}

# As after a restart: the logs hold everything, and no index is left.
settle() {
	qctl check
	rm -r "$store/run"
}

# overwrite FILE OFFSET TEXT
overwrite() {
	printf %s "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# offset_of FILE TEXT
offset_of() {
	grep -aboF "$2" "$1" | tail -n 1 | cut -d: -f1
}

# assert_holds QUEUE BODY...
assert_holds() {
	assert_equal "$(qbrowse "$1" | xargs)" "${*:2}"
}

assert_sound() {
	qctl check
	assert_holds OTHER other
	qput PARCELS -d later
	run -0 qctl repair
	assert_output 'qctl: nothing needed repair'
}

@test "a sound queue manager is left alone, non-persistent messages too" {
	qput --non-persistent PARCELS -d fleeting
	run -0 qctl repair
	assert_holds PARCELS first second third fleeting
	refute [ -e "$store/damaged.1" ]
}

@test "a damaged message is named, listed and left out, and its file is kept" {
	settle
	overwrite "$log" "$(offset_of "$log" second)" XXXXX
	run -74 qget PARCELS
	assert_line --index 0 first
	assert_line --regexp 'PARCELS is damaged at offset [0-9]+ of its log; run qctl repair'
	run -74 qctl check
	assert_holds OTHER other
	cp "$log" damaged
	run -1 qctl repair
	assert_line --regexp '^lost: PARCELS: 1 message \(seq 3\), from offset [0-9]+$'
	cmp damaged "$store/damaged.1/PARCELS.qlog"
	grep -q '^lost: ' "$store/damaged.1/PARCELS.qlog.txt"
	assert_holds PARCELS third
	assert_sound
}

@test "a repair keeps ids, times, properties and delays" {
	qput PARCELS -d late --delay 1h
	qput PARCELS -d keyed -p 7 --correl-id K -P weight:int32=3
	qbrowse -f jsonl PARCELS >before
	settle
	overwrite "$log" "$(offset_of "$log" taken)" XXXXX
	run -0 qctl repair
	qbrowse -f jsonl PARCELS | cmp - before
	assert_depth PARCELS 5
	assert_equal "$(qget --correl-id K PARCELS)" keyed
}

@test "what a lost commit may have consumed is kept apart, and its own puts are not" {
	settle
	overwrite "$log" $(($(offset_of "$log" second) + 30)) XXXXX
	run -1 qctl repair
	assert_line 'in doubt: PARCELS: 1 message (seq 2), now on PARCELS.DOUBT: may have been consumed'
	assert_holds PARCELS second third
	assert_holds PARCELS.DOUBT first
	assert_sound
}

@test "a cut log leaves its messages in doubt, and a second repair spares the first one's" {
	settle
	truncate -s -10 "$log"
	run -74 qdepth PARCELS
	run -1 qctl repair
	assert_line --partial 'PARCELS.DOUBT: may never have been committed'
	assert_holds PARCELS
	qput PARCELS -d fourth
	settle
	truncate -s -10 "$log"
	run -1 qctl repair
	assert_holds PARCELS.DOUBT first second third
	assert_holds PARCELS.DOUBT2 fourth
	assert_sound
}

@test "a log without its header, or an identity file, is restored whole" {
	overwrite "$log" 0 "$(printf %0200d 0)"
	run -74 qget PARCELS
	run -0 qctl repair
	overwrite "$store/qmgr" 0 "$(printf %0200d 0)"
	run -74 qget PARCELS
	run -0 qctl repair
	rm "$store/qmgr"
	run -0 qctl repair
	assert_holds PARCELS first second third
	assert_sound
}

@test "a missing log gets back what the journal had, and else is made empty" {
	qctl check
	qput PARCELS -d fourth
	rm "$log"
	run -74 qget PARCELS
	assert_output --partial 'run qctl repair'
	run -1 qctl repair
	assert_holds PARCELS fourth
	rm "$log"
	run -1 qctl repair
	assert_line 'lost: PARCELS: all that its log held'
	assert_holds PARCELS
	assert_sound
}

@test "the history outlives the log, and numbering goes on after it" {
	qadmin -c 'ALTER QLOCAL(PARCELS) HISTORY(FOREVER)'
	qctl compact
	rm "$log"
	run -1 qctl repair
	qput PARCELS -d fourth
	qctl compact
	assert_equal "$(qbrowse --printf '{seq}' PARCELS)" 5
	assert_equal "$(qreplay --allow-partial PARCELS | xargs)" 'taken first second third fourth'
}

@test "an older copy of a log, put back, is not believed" {
	qctl check
	cp "$log" older
	qctl compact
	qget -n 1 PARCELS
	qput PARCELS -d fourth
	cp older "$log"
	run -74 qget PARCELS
	assert_output --partial PARCELS.orphan
	run -1 qctl repair
	assert_holds PARCELS
	assert_holds PARCELS.DOUBT fourth
	assert_holds PARCELS.DOUBT2 first second third
	assert_sound
}

@test "a journal that is missing, cut or without anchors loses nothing while run/ is there" {
	for harm in 'rm journal' 'truncate -s 9000 journal' \
		'dd if=/dev/zero of=journal bs=8k count=1 conv=notrunc status=none'; do
		qput PARCELS -d more
		(cd "$store" && $harm)
		run -74 qget PARCELS
		run -0 qctl repair
	done
	assert_holds PARCELS first second third more more more
	assert_sound
}

@test "without the journal and run/, only the last commit of a log is in doubt" {
	qctl check OTHER
	qput PARCELS -d fourth
	qget -n 1 PARCELS
	rm -r "$store"/{journal,run}
	run -1 qctl repair
	assert_holds PARCELS second third fourth
	assert_holds PARCELS.DOUBT first
	assert_sound
}

@test "damaged definitions are saved where they can be, and else made anew" {
	local definitions=$store/queues/SYSTEM.QDECK.OBJECTS.qlog

	qadmin -c "ALTER QLOCAL(OTHER) DESCR('kept')"
	settle
	overwrite "$definitions" "$(offset_of "$definitions" :PARCELS)" XXXXX
	overwrite "$definitions" "$(offset_of "$definitions" :SYSTEM.DEFAULT.LOCAL)" XXXXX
	run -74 qget PARCELS
	run -1 qctl repair
	assert_line 'repaired: PARCELS is now defined, with default attributes'
	qadmin --dump | grep -q "DESCR('kept')"
	assert_holds PARCELS first second third
	qctl check
	rm "$definitions"
	run -74 qget PARCELS
	run -1 qctl repair
	assert_holds PARCELS first second third
	assert_sound
}

@test "a bit flipped here and there in a log is reported with 74, and never served" {
	local offset

	settle
	cp -a "$store" pristine
	for ((offset = 3; offset < $(stat -c %s pristine/queues/PARCELS.qlog); offset += 173)); do
		rm -r "$store"
		cp -a pristine "$store"
		overwrite "$log" $offset '~'
		run --separate-stderr qbrowse PARCELS
		[[ $'first\nsecond\nthird' == "$output"* ]]
		# shellcheck disable=SC2154
		((status == 0)) || [[ $status == 74 && $stderr == *'PARCELS is damaged at offset'* ]]
		assert_holds OTHER other
		run qctl repair
		((status <= 1))
		qctl check
	done
}

@test "repair waits for no user, takes no operand, and makes no queue manager" {
	background qget --follow OTHER >got
	wait_until test -s got
	QDECK_LOCK_WAIT=1 run -75 qctl repair
	assert_output --partial 'stop them'
	run -64 qctl repair PARCELS
	mkdir empty
	run -66 qctl -m ./empty repair
	assert_equal "$(ls empty)" ''
}
