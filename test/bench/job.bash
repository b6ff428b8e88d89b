# job.bash - a job's step that takes 1,000,000 messages through cat(1) to another queue.
#
# The floor is the pipeline that does the same without being one unit of work.  Both start from a
# queue that has just been loaded.  There is no set target; the row holds it to twice the floor.
# shellcheck shell=bash disable=SC2154 # test/bench/run has the variables

bench_job() {
	local steps=() pipelines=() step pipeline round

	lines "$million" >job-input
	printf '%s\n' '//MOVE EXEC PGM=cat' '//SYSIN DD QUEUE=IN' '//SYSOUT DD QUEUE=OUT' >move.jcl
	for ((round = 0; round < repeats; round++)); do
		fresh IN OUT
		qput IN job-input
		pipelines+=("$(seconds sh -c 'qget IN | cat | qput OUT')")
		expect_depth OUT "$million"
		fresh IN OUT
		qput IN job-input
		steps+=("$(seconds qjob move.jcl 2>/dev/null)")
		expect_depth OUT "$million"
	done
	rm job-input
	step=$(median "${steps[@]}")
	pipeline=$(median "${pipelines[@]}")
	row 'a job step over 1,000,000' "$(duration "$step")" \
		"qget, cat and qput $(duration "$pipeline")" "$step / $pipeline" most 2
}
