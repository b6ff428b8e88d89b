# The event bindings that outside texts print install as they stand, and capture what they say.
load ../helper
load ../capture

# attribute NAME - the first of that name in binding.xml.
attribute() {
	grep -m 1 -oP "\\b$1=\"\\K[^\"]+" binding.xml
}

# A program that writes one record, in which each data item is filled with a letter of its own.
write_program() {
	cat <<-END
		IDENTIFICATION DIVISION. PROGRAM-ID. $(attribute component).
		ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL.
		SELECT $(attribute current-context) ASSIGN TO "records".
		DATA DIVISION. FILE SECTION. FD $(attribute current-context). 01 WHOLE PIC X(2000).
		PROCEDURE DIVISION. OPEN OUTPUT $(attribute current-context). MOVE ALL "." TO WHOLE.
	END
	letters=({A..Z}) count=0
	while read -r name offset length; do
		letter=${letters[count++]}
		echo "MOVE ALL '$letter' TO WHOLE($((offset + 1)):$length)."
		echo "$name $(printf "%${length}s" | tr ' ' "$letter")" >>expected
	done < <(tr '\n' ' ' <binding.xml | grep -oP '<data-item[^>]*>' |
		sed -E 's/<data-item +name="([^"]*)".*offset="([0-9]+)".*length="([0-9]+)".*/\1 \2 \3/')
	echo "WRITE WHOLE. CLOSE $(attribute current-context). STOP RUN."
}

@test "the binding that a text prints installs unchanged, and a program's write becomes its event" {
	needs libxml2 libcob
	mapfile -t texts < <(grep -RlF '<event-binding ' "${SAMPLES:?name a folder}")
	((${#texts[@]} > 0)) || skip 'there are no bindings'
	for text in "${texts[@]}"; do
		grep -m 1 -B 1 '<event-binding ' "$text" | grep '^<?xml' >binding.xml || true
		sed -n '/<event-binding /,/<\/event-binding>/p' "$text" >>binding.xml
		qcapture install --create binding.xml
		qcapture show "$(attribute name)" | cmp - binding.xml
		write_program >program.cob
		cobc -x -free program.cob
		qcapture run -- ./program
		queue=$(tr '\n' ' ' <binding.xml | grep -oP 'name="queue-name"\s+value="\K[^"]+')
		qget "$queue" | jq -r 'to_entries[] | "\(.key) \(.value)"' | diff expected -
		assert [ -s expected ]
		assert_counts "$(attribute name)" '1 1 0 0'
		rm expected
	done
}
