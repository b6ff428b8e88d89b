# report.bash - arithmetic, and the rows of the table.

calculate() {
	awk "BEGIN { printf \"%.7f\", $1 }"
}

median() {
	printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}

highest() {
	printf '%s\n' "$@" | sort -g | tail -n 1
}

duration() {
	awk -v s="$1" 'BEGIN {
		if (s < 0.0001) printf "%.0f us", s * 1e6
		else if (s < 0.1) printf "%.2f ms", s * 1e3
		else printf "%.2f s", s
	}'
}

rate() {
	printf '%.0f/s' "$1" | sed -E ':again; s/([0-9])([0-9]{3}[,/])/\1,\2/; t again'
}

mebibytes() {
	printf '%.1f MiB' "$(calculate "$1 / 1024")"
}

print_heading() {
	echo '| Work | qdeck | Beside | Result | Target | |'
	echo '|---|---|---|---|---|---|'
}

# row WORK OURS BESIDE FORMULA most|least BOUND [UNIT]
row() {
	local result verdict=missed unit=${7:-x}

	result=$(calculate "$4")
	if awk -v r="$result" -v side="$5" -v bound="$6" \
		'BEGIN { exit !(side == "most" ? r <= bound : r >= bound) }'; then
		verdict=met
	fi
	printf '| %s | %s | %s | %.2f%s | at %s %s%s | %s |\n' "$1" "$2" "$3" "$result" "$unit" \
		"$5" "$6" "$unit" $verdict
}
