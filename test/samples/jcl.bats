# The jobs and procedures in a folder of outside files parse: each NAME.jcl and NAME.prc.
load ../helper

# Prints the errors of a job, less those that match a pattern.
errors_but() {
	qjob --check "$1" 2>&1 | grep -vE "warning: |nothing was run$|$2" || true
}

@test "every job and procedure parses, but for its template holes and missing members" {
	mapfile -t jobs < <(samples_ending jcl && samples_ending prc)
	((${#jobs[@]} > 0)) || skip 'there are no jobs'
	for job in "${jobs[@]}"; do
		errors_but "$job" "is a template's hole|there is no member"
	done >errors
	assert_equal "$(cat errors)" ''
}

@test "with its holes filled and its procedures at hand, every job has no error and all its steps" {
	mapfile -t jobs < <(samples_ending jcl)
	((${#jobs[@]} > 0)) || skip 'there are no jobs'
	# A procedure's file may have its source before its name, as in project-NAME.prc.
	while read -r procedure; do
		cp "$procedure" "${procedure##*[-/]}"
	done < <(samples_ending prc)
	for job in "${jobs[@]}"; do
		sed -E 's/\$\{[^}]*\}/FILLED/g' "$job" >filled.jcl
		run -0 qjob --check -v filled.jcl
		assert [ "$(grep -vc 'warning: ' <<<"$output")" -ge "$(grep -cE '^//\w* +EXEC ' filled.jcl)" ]
	done
}
