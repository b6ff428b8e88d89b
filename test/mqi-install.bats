# How the MQI is installed and linked.
# passes: plain
load helper
load mqi

setup_file() {
	install_mqi
}

exports_of() {
	nm --dynamic --defined-only --just-symbols "$PREFIX/lib/qdeck-mqi/$1" | sort
}

@test "nothing of MQ's lies where a compiler or the loader looks unasked" {
	run -0 find "$PREFIX" \( -iname 'cmq*' -o -name 'libmq*' \) ! -path '*/qdeck-mqi/*'
	assert_output ''
	ls "$PREFIX"/include/qdeck-mqi/{cmq{c,cfc,strc,xc}.h,qdeck-mqi.h}
	ls "$PREFIX"/include/qdeck-mqi/cobol{,-native}/CMQ{V,{OD,MD,PMO,GMO,SD,DLH,TM,TMC}{V,L}}.cpy
}

@test "the libraries export what their headers declare, and nothing of libqdeck's" {
	grep -oP '^void MQENTRY \K\w+' "$PREFIX/include/qdeck-mqi/cmqc.h" | sort >verbs
	assert_equal "$(wc -l <verbs)" 25
	exports_of libmqmcb.so | diff verbs -
	cc -E -P -I"$PREFIX/include/qdeck-mqi" "$PREFIX/include/qdeck-mqi/qdeck-mqi.h" |
		grep -oP '\bqd_mqi_\w+(?=\()' | sort -u - verbs | diff - <(exports_of libmqm.so)
}

@test "a program links by any of MQ's names for the library, and runs with no more ado" {
	qput --create ORDERS </dev/null
	for library in mqm mqm_r mqic mqic_r; do
		read -ra flags < <(pkg-config --cflags --libs qdeck-mqi | sed "s/-lmqm/-l$library/")
		cc -o put "$TESTDATA/mqi/put.c" "${flags[@]}"
		./put ORDERS <<<"$library"
	done
	run -0 qget ORDERS
	assert_output $'mqm\nmqm_r\nmqic\nmqic_r'
}

@test "one program uses the MQI and libqdeck side by side, each with its own unit of work" {
	build_c both "$ROOT/test/mqi/programs/both.c" qdeck
	qput --create ORDERS </dev/null
	LD_LIBRARY_PATH=$PREFIX/lib run -0 both
	assert_output $'2033\nby the MQI'
	run -0 qget ORDERS
	assert_output 'by libqdeck'
}

@test "DESTDIR stages the MQI for its real prefix, and uninstall leaves no folder of it" {
	make_in_root install PREFIX=/opt/qdeck DESTDIR="$PWD/my stage"
	run -0 env PKG_CONFIG_PATH='my stage/opt/qdeck/lib/pkgconfig' pkg-config --libs qdeck-mqi
	assert_output --partial '-Wl,-rpath,/opt/qdeck/lib/qdeck-mqi -lmqm'
	make_in_root uninstall PREFIX=/opt/qdeck DESTDIR="$PWD/my stage"
	run -0 find . -name '*mq*'
	assert_output ''
}
