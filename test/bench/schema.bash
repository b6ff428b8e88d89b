# schema.bash - what --schema costs.
#
# The bodies are 200,000 payments of about 170 bytes.  Their schema has seven fields, with a format, a
# pattern, an enumeration and an exact multiple.  The peer is jq, which only parses the same lines.
# Then single events, a process each, beside the same put with no schema.

bench_schema() {
	local count=200000 ours=() theirs=() figures

	cat >payment.json <<-'END'
		{"type": "object", "additionalProperties": false, "required": ["ref", "amount", "unit"],
		 "properties": {"ref": {"type": "string", "pattern": "^P-[0-9]{9}$"},
		  "amount": {"type": "number", "exclusiveMinimum": 0, "multipleOf": 0.01},
		  "unit": {"enum": ["EUR", "GBP", "USD"]}, "at": {"type": "string", "format": "date-time"},
		  "from": {"type": "string", "maxLength": 34}, "to": {"type": "string", "maxLength": 34},
		  "risk": {"type": "integer", "minimum": 0, "maximum": 100}}}
	END
	awk -v count=$count 'BEGIN {
		for (i = 1; i <= count; i++)
			printf "{\"ref\":\"P-%09d\",\"amount\":%d.%02d,\"unit\":\"EUR\",\"at\":\"%s\"," \
				"\"from\":\"AC%020d\",\"to\":\"AC%020d\",\"risk\":%d}\n", i, i, i % 100,
				"2031-03-09T14:30:00.250Z", i, i * 7, i % 101
	}' >payments
	for ((round = 0; round < ${repeats:?}; round++)); do
		fresh Q
		qschema add payment payment.json
		ours+=("$(seconds qput Q --schema payment payments)")
		theirs+=("$(seconds jq empty payments)")
	done
	row 'qput --schema of 200,000 JSON events' "$(duration "$(median "${ours[@]}")")" \
		"jq, parsing only: $(duration "$(median "${theirs[@]}")")" \
		"$(median "${ours[@]}") / $(median "${theirs[@]}")" most 2
	measure 200 qput Q --schema payment -d "$(head -n 1 payments)" + qput Q -d "$(head -n 1 payments)"
	row 'the same, one event' "$(duration "${figures[0]}")" \
		"with no schema: $(duration "${figures[2]}")" "${figures[0]} / ${figures[2]}" most 4
	rm payments payment.json
}
