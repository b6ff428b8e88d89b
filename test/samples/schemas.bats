# Copybooks from other projects go into the catalog, and their records are valid.
load ../helper

setup() {
	common_setup
	[[ -d ${SAMPLES:?name a folder}/samples/copybook ]] && SAMPLES+=/samples
	[[ -d $SAMPLES/copybook ]] || skip "$SAMPLES has no folder of copybooks"
	ln -s "$SAMPLES"/copybook/* .
	qctl init
}

@test "each copybook is compatible with itself" {
	for file in *.cob *.cpy; do
		qschema add "$file@1.0" "$file"
		qschema add "$file@1.1" "$file"
	done
}

@test "carddemo: its accounts are valid, and may use their FILLER but not grow" {
	qschema add account carddemo-account.cpy
	qput --create Q --schema account -f fixed:300 --ccsid 37 carddemo-account.bin
	assert_depth Q $(($(wc -c <carddemo-account.bin) / 300))
	sed -E 's/FILLER( +PIC X\(178)/BRANCH\1/' carddemo-account.cpy >used.cpy
	run -0 qschema check account used.cpy
	assert_output --partial "only 0 of the record's 300 bytes"
	sed 's/X(178)/X(179)/' carddemo-account.cpy >grown.cpy
	run -65 qschema add account grown.cpy
	assert_output --partial 'from 300 to 301'
}
