# renames.awk - tell objcopy how to give the verbs' names to libmqmcb's entry points.

END {
	for (n = 1; n <= verbs; n++) {
		print verb[n], "qd_c_" verb[n]
		print "qd_cobol_" verb[n], verb[n]
	}
}
