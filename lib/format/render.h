/* render.h - turn a message into the bytes of an output format. */
#ifndef QD_FORMAT_RENDER_H
#define QD_FORMAT_RENDER_H

#include "format/ccsid.h"
#include "format/copybook_codec.h"
#include "format/framing.h"

/* Bodies that are COBOL records, and are turned into text before all else. */
struct qd_record_view {
	struct qd_copybook_file file; /* for whoever loads the copybook */
	struct qd_copybook *copybook; /* NULL: bodies are not records; freed with the renderer */
	enum qd_style style;
	bool has_style;
	int32_t ccsid; /* 0: each message says */

	struct qd_codec *codec;
	int32_t codec_ccsid;
	struct qd_buffer text;
};

/* All zeros writes lines. */
struct qd_renderer {
	struct qd_framing framing;
	bool has_framing;             /* it was chosen, and is not just the default */
	struct qd_template *template; /* takes the place of the framing; freed with the renderer */
	bool is_table;                /* so does this: a row of the main fields */
	int32_t to_ccsid;             /* 0: bodies stay as they are */
	bool for_terminal;            /* escape control bytes */
	bool is_alone;                /* there is one message, so a line may hold an LF */
	struct qd_record_view records;

	/* A format of the tool's own, which takes the place of all others; as qd_render. */
	int (*custom)(void *context, const struct qd_message *message, struct qd_buffer *out,
	              struct qd_error *error);
	void *custom_context;

	struct qd_converter converter;
	struct qd_buffer converted;
	struct qd_buffer line_end; /* in to_ccsid */
	struct qd_buffer scratch;
};

/* Adds what comes before the first message, if the format has anything. */
void qd_render_heading(const struct qd_renderer *renderer, struct qd_buffer *out);

/*
 * Adds the message, which has a descriptor.  If the format cannot carry it, fails with
 * QD_RC_BAD_DATA, says why ("its body holds an LF ...") and leaves out as it was.
 */
int qd_render(struct qd_renderer *renderer, const struct qd_message *message, struct qd_buffer *out,
              struct qd_error *error);

void qd_renderer_free(struct qd_renderer *renderer);

#endif
