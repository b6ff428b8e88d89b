# The MQ programs in testdata/mqi, built from an installed prefix, share queues with the tools.
# passes: plain
load helper
load mqi

# Three records of PAYMENT.cpy: 1234.56, -0.07 and 999999999.99.
PAYMENTS='ACC-000001\0\0\1\x23\x45\x6cACC-000002\0\0\0\0\0\x7dACC-000003\x99\x99\x99\x99\x99\x9c'
BAD_PAYMENT='ACC-000004\0\0\0\xff\0\x0c'

setup_file() {
	install_mqi
	for source in "$TESTDATA"/mqi/*.c; do
		build_c "mq-$(basename "$source" .c)" "$source"
	done
	for source in "$TESTDATA"/mqi/*.cbl; do
		name=$(basename "$source" .cbl)
		build_cobol "$name" "$source" cobc
		build_cobol "$name-native" "$source" cobc_native -fstatic-call
	done
}

setup() {
	common_setup
	mqsc <<<'DEFINE QLOCAL(ORDERS); DEFINE QLOCAL(PAYMENTS)'
}

define_trigger() {
	mqsc <<-END
		DEFINE QLOCAL(POSTED) REPLACE
		DEFINE QLOCAL(PAYMENTS.BAD) REPLACE
		DEFINE PROCESS(POST) APPLICID('$1') USERDATA('POSTED') REPLACE
		DEFINE QLOCAL(PAYMENTS) TRIGGER TRIGTYPE(FIRST) PROCESS(POST) REPLACE +
		       INITQ(SYSTEM.DEFAULT.INITIATION.QUEUE) BOTHRESH(3) BOQNAME(PAYMENTS.BAD)
	END
}

@test "qget takes what a C program put" {
	printf 'order 1\n\norder 3\n' | mq-put ORDERS
	run -0 qbrowse ORDERS --printf '{format} {persistent} {put_appl_name}\n' -n 1
	assert_output 'MQSTR true mq-put'
	run -0 qget ORDERS
	assert_output $'order 1\n\norder 3'
}

@test "a C program gets what qput put, by priority, and in its own character set" {
	qput ORDERS -d 'order 1' -P region=north
	qput ORDERS -d 'urgent' -p 9
	printf 'A CCS 37\nA FMT MQSTR\nX 83818651\n' | qput ORDERS -f unload
	run -0 mq-get ORDERS
	assert_output $'urgent\norder 1\ncafé'
	assert_depth ORDERS 0
}

@test "a C program that ends without MQDISC leaves the queue as it was" {
	mqsc <<<'ALTER QLOCAL(ORDERS) MAXDEPTH(2)'
	run -1 mq-put ORDERS < <(seq 3)
	assert_output 'MQPUT failed with 2053 MQRC_Q_FULL'
	assert_depth ORDERS 0
	qput ORDERS -d 'order 1'
	run -1 bash -c 'mq-get ORDERS >/dev/full'
	run -0 qget ORDERS
	assert_output 'order 1'
}

@test "a C server answers a C client and qrequest, and ends when the queue manager quiesces" {
	background mq-reply ORDERS
	run -0 mq-request ORDERS 'balance 17'
	assert_output 'BALANCE 17'
	run -0 qrequest ORDERS -d 'balance 18'
	assert_output 'BALANCE 18'
	run -0 qdepth
	refute_output --partial BRANCH.REPLY
	qctl quiesce
	assert_exit 0 $!
}

@test "qwork answers a C client" {
	background qwork ORDERS -n 1 -w 60 --reply -- tr 1 2
	run -0 mq-request ORDERS 'balance 17'
	assert_output 'balance 27'
	assert_exit 0 $!
}

@test "publications pass between C programs, qpub and qsub" {
	mq-subscribe AUDIT 'rates/#'
	qsub --durable DESK 'rates/+'
	echo 'euro 1.10' | mq-publish rates/eur
	echo 'lost' | mq-publish news/eur
	qpub rates/jpy -d 'yen 0.007'
	run -0 mq-subscribe AUDIT 'rates/#'
	assert_output $'euro 1.10\nyen 0.007'
	run -0 qsub --durable DESK 'rates/+'
	assert_output $'euro 1.10\nyen 0.007'
	run -0 mq-subscribe AUDIT 'rates/#'
	assert_output ''
}

@test "qget takes the COMP-3 records that a COBOL program loaded, byte for byte" {
	printf %b "$PAYMENTS" >payments
	for program in load-payments:273 load-payments-native:546; do
		run -0 "${program%:*}" payments PAYMENTS
		assert_output '000003 payments, total 1000001234.48'
		run -0 qbrowse PAYMENTS -n 1 --printf '{encoding}'
		assert_output "${program#*:}"
		qget PAYMENTS -f fixed:16 | cmp - payments
	done
}

@test "a COBOL load that meets a bad record or a missing queue puts nothing" {
	printf %b "$PAYMENTS$BAD_PAYMENT" >payments
	for program in load-payments{,-native}; do
		run -8 "$program" payments PAYMENTS
		assert_output 'record 000004 has a bad amount'
		run -8 "$program" payments NOWHERE
		assert_output 'MQ reason 2085'
	done
	assert_depth PAYMENTS 0
}

@test "qtrigger starts a COBOL program, whose own backout check sets a bad record aside" {
	for program in post-payments{,-native}; do
		define_trigger "$program"
		printf %b "$BAD_PAYMENT$PAYMENTS" | qput PAYMENTS -f fixed:16
		run -0 qtrigger
		assert_output 'set aside after 0003 backouts'
		run -0 qbrowse POSTED -n 1 --printf '{put_appl_name}'
		assert_output qput
		run -0 qget POSTED
		assert_output - <<-'END'
			ACC-000001      1234.56
			ACC-000002        -0.07
			ACC-000003 999999999.99
		END
		qget PAYMENTS.BAD -f fixed:16 | cmp - <(printf %b "$BAD_PAYMENT")
		assert_depth PAYMENTS 0
	done
}

@test "a triggered program finds a queue manager that is not in QDECK_HOME, by its name" {
	qctl init -m ./BANK
	QDECK_QMGR=./BANK define_trigger post-payments
	printf %b "$PAYMENTS" | qput -m ./BANK PAYMENTS -f fixed:16
	qtrigger -m ./BANK
	QDECK_QMGR=./BANK assert_depth POSTED 3
}

@test "a COBOL program reads the MQDLH of the tools' dead letters" {
	mqsc <<-'END'
		ALTER QLOCAL(ORDERS) BOTHRESH(1)
		DEFINE SUB(LOST) TOPICSTR('rates') DEST(PAYMENTS)
		ALTER QLOCAL(PAYMENTS) PUT(DISABLED)
	END
	qput ORDERS -d 'order 17'
	run qwork ORDERS -- false
	run qpub rates -d "euro $(seq -s ' ' 40)"
	qput SYSTEM.DEAD.LETTER.QUEUE -d 'a stray'
	for program in read-dead-letters{,-native}; do
		run -0 "$program"
		assert_output - <<-END
			2362 ORDERS order 17
			2051 PAYMENTS euro $(seq -s ' ' 21) 2
			no header: a stray
		END
	done
}
