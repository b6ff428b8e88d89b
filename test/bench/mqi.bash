# mqi.bash - MQPUT and MQGET through libmqm.so, beside qd_put and qd_get in the same process.
#
# Messages are persistent and of 256 bytes, one to a call, under syncpoint.  The gets ask for
# conversion, as most programs do.  Each figure is the median of the repeats; mqi.c has the loops.
# shellcheck disable=SC2154 # test/bench/run sets repeats and million

# time_mqi COUNT UNIT - set rates to those of MQPUT, MQGET, qd_put and qd_get.
time_mqi() {
	local column samples

	for ((round = 0; round < repeats; round++)); do
		fresh Q
		mqi Q "$1" "$2"
		expect_depth Q 0
	done >mqi-rates
	for column in 1 2 3 4; do
		mapfile -t samples < <(cut -d ' ' -f $column mqi-rates)
		rates[column - 1]=$(median "${samples[@]}")
	done
}

bench_mqi() {
	local verbs=(MQPUT MQGET) calls=(qd_put qd_get) rates i

	time_mqi "$million" 1000
	for i in 0 1; do
		row "${verbs[i]}, a commit for each 1,000" "$(rate "${rates[i]}")" \
			"${calls[i]} $(rate "${rates[i + 2]}")" "${rates[i]} / 1000" least 500 ' thousand/s'
	done
	time_mqi 3000 1
	for i in 0 1; do
		row "${verbs[i]}, a commit for each" "$(rate "${rates[i]}")" \
			"${calls[i]} $(rate "${rates[i + 2]}")" "${rates[i + 2]} / ${rates[i]}" most 1.1
	done
}
