# qconv.bash - records to JSON, beside iconv(1) turning the same bytes into UTF-8 and no more.
#
# The records are 120 bytes of EBCDIC with fourteen fields: text, zoned, packed and binary.  There
# are 2,000,000, in the page cache, and the output is discarded.  Peak memory is compared with that
# for a hundredth of them.

write_transfers() {
	cat >transfer.cpy <<-'END'
		01 TRANSFER.
		   05 TRANSFER-ID  PIC 9(10).
		   05 BOOKED       PIC 9(8).
		   05 DEBTOR.
		      10 ACCOUNT   PIC X(18).
		      10 BRANCH    PIC 9(4) COMP.
		   05 CREDITOR.
		      10 ACCOUNT   PIC X(18).
		      10 BRANCH    PIC 9(4) COMP.
		   05 AMOUNT       PIC S9(13)V99 COMP-3.
		   05 CURRENCY-ID  PIC X(3).
		   05 FEE          PIC S9(5)V99 COMP-3 OCCURS 2.
		   05 BALANCE      PIC S9(9)V99.
		   05 SERIAL       PIC S9(9) COMP.
		   05 STATE        PIC X.
		   05 REMARK       PIC X(23).
		   05 FILLER       PIC X(4).
	END
	awk -v count="$1" 'BEGIN {
		for (i = 1; i <= count; i++) {
			party = "{\"ACCOUNT\":\"XX%016d\",\"BRANCH\":%d}"
			printf "{\"TRANSFER-ID\":%d,\"BOOKED\":%d,\"DEBTOR\":" party ",\"CREDITOR\":" party,
				i, 20310101 + i % 28, rand() * 1e9, rand() * 1e4, rand() * 1e9, rand() * 1e4
			printf ",\"AMOUNT\":%.2f,\"CURRENCY-ID\":\"EUR\",\"FEE\":[%.2f,0],\"BALANCE\":%.2f",
				10 ^ (rand() * 7), rand() * 20, rand() * 2e6 - 1e6
			printf ",\"SERIAL\":%d,\"STATE\":\"B\",\"REMARK\":\"invoice %d\"}\n",
				rand() * 1e8, 10 ^ (rand() * 8)
		}
	}' | qconv --copybook transfer.cpy --ccsid 37 --as record
}

bench_qconv() {
	local convert=(qconv --copybook transfer.cpy --ccsid 37) figures megabytes=240 round

	write_transfers 20000 >some-records
	for ((round = 0; round < 100; round++)); do
		cat some-records
	done >records
	[[ $("${convert[@]}" records | wc -l) == 2000000 ]]
	measure "${repeats:?}" "${convert[@]}" records + "${convert[@]}" some-records + \
		iconv -f IBM037 -t UTF-8 records
	row 'COBOL records to JSON' "$(rate "$(calculate "2000000 / ${figures[0]}")")" \
		"iconv $(printf '%.0f' "$(calculate "$megabytes / ${figures[4]}")") MB/s" \
		"$megabytes / ${figures[0]}" least 100 ' MB/s'
	row 'peak memory of that' "$(mebibytes "${figures[1]}")" \
		"for a hundredth: $(mebibytes "${figures[3]}")" "${figures[1]} / ${figures[3]}" most 1.1
	rm records some-records
}
