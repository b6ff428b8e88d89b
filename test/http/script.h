/* script.h - choose the answer to a request, by the file "script"; ../http.bash has its language.
 */
#ifndef QD_TEST_HTTP_SCRIPT_H
#define QD_TEST_HTTP_SCRIPT_H

#include "base/buffer.h"

enum {
	ANSWER_DROP = 0,
	ANSWER_HANG = -1,
};

struct answer {
	int status; /* or one of the above */
	long delay_ms;
	struct qd_buffer headers; /* each ends with CRLF */
	struct qd_buffer body;
};

/* For any thread.  It reads the script again if that has been replaced. */
void script_answer(struct qd_bytes body, struct answer *answer);

#endif
