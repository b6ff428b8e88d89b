# dedupe.bash - what --dedupe costs with 10,000,000 ids remembered, beside the same with 100,000.
#
# The two queues take turns.  A round is 50,000 events, of which every tenth is a duplicate from
# anywhere in the past; the smaller queue starts afresh for each.  Then single events, a process each.
# IDS=COUNT fills the larger queue less far, which takes minutes otherwise.

# events QUEUE FIRST COUNT PAST - put new ids from FIRST on, and duplicates from among 1 to PAST.
events() {
	awk -v first="$2" -v count="$3" -v past="$4" 'BEGIN {
		for (i = 0; i < count; i++)
			printf "payment-%012d\n", past && i % 10 == 0 ? 1 + i * 7919 % past : first + i
	}' | qput -m "./$1" Q
}

# remember QUEUE_MANAGER COUNT
remember() {
	fresh Q
	rm -rf "$1"
	mv qmgr "$1"
	events "$1" 1 "$2" 0
	(($(qget -m "./$1" Q --dedupe body | wc -l) == $2))
}

bench_dedupe() {
	local many=${IDS:-10000000} few=100000 count=50000 deep=() shallow=() figures

	remember deep "$many"
	for ((round = 0; round < ${repeats:?}; round++)); do
		remember shallow $few
		events deep $((many + 1 + round * count)) $count "$many"
		events shallow $((many + 1)) $count $few
		sync -f .
		deep+=("$(seconds qget -m ./deep Q --dedupe body)")
		shallow+=("$(seconds qget -m ./shallow Q --dedupe body)")
	done
	row "--dedupe of 50,000 among $(rate "$many" | sed 's|/s||') ids" "$(duration "$(median "${deep[@]}")")" \
		"among 100,000: $(duration "$(median "${shallow[@]}")")" \
		"$(median "${deep[@]}") / $(median "${shallow[@]}")" most 1.5
	events deep $((2 * many)) 300 0
	events shallow $((2 * many)) 300 0
	sync -f .
	measure 300 qget -m ./deep Q -n 1 --dedupe body + qget -m ./shallow Q -n 1 --dedupe body
	row 'the same, qget -n 1' "$(duration "${figures[0]}")" \
		"among 100,000: $(duration "${figures[2]}")" "${figures[0]} / ${figures[2]}" most 1.15
	rm -rf deep shallow
}
