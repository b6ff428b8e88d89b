/* store_seeds.h - pieces of the store's format, for seeds. */
#ifndef QD_TEST_STORE_SEEDS_H
#define QD_TEST_STORE_SEEDS_H

/* Two persistent messages, "hi" and "yo": the body of a frame of 27 bytes. */
#define TWO_MESSAGES "\4\x80\0\0\2hi\0\2yo"

#define FRAME_AND_RUN                                                                              \
	"\1\1\x1b"                                                                                 \
	"\2\5\x10\0\0\2\x0b"
#define CONSUME_FIRST "\5\3\1\0\0"
#define RETURN_SECOND "\6\6\2\0\1\5\5\7"

#endif
