/* operations.c - the operations of a commit yield only ranges and runs that make sense. */
#include "store/operation.h"

#include "fuzz.h"
#include "store_seeds.h"

static int inspect(void *context, const struct qd_operation *operation, struct qd_error *failure)
{
	(void)context;
	(void)failure;
	if (operation->kind == QD_OPERATION_RUN)
		REQUIRE(operation->run->priority <= QD_PRIORITY_MAX &&
		        qd_run_count(operation->run) > 0);
	if (operation->kind == QD_OPERATION_CONSUME || operation->kind == QD_OPERATION_RETURN)
		REQUIRE(operation->first <= operation->last);
	return 0;
}

FUZZ(SEED(FRAME_AND_RUN CONSUME_FIRST RETURN_SECOND),
     SEED("\3\2\7\7\7\2\1\1\x08\1\1\x09\0\x80\1x\4\1\1"))
{
	const struct qd_log log = { "FUZZ", .file = -1 };
	const struct qd_commit_frame commit = {
		.first_seq = 1, .span = QD_KIB, .offset = 2 * QD_KIB, .operations = input.bytes
	};

	(void)ACCEPTS(qd_commit_frame_walk(&log, &commit, inspect, NULL, &error));
}
