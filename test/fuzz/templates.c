/* templates.c - the formats of --printf. */
#include "sample.h"

#include "format/template.h"

FUZZ(SEED("{msg_id}\\t{body}\\n"), SEED("{{{priority}}} {properties.region} {body.total}\\0"),
     SEED("{dead_letter.reason} {put_time} \\x41"))
{
	struct qd_message message = sample_message();
	struct qd_template *template = NULL;
	struct qd_buffer out = { 0 };

	if (ACCEPTS(qd_template_compile(input.text, &template, &error))) {
		qd_template_fill(template, &message, false, &out);
		qd_template_fill(template, &message, true, &out);
		REQUIRE(!out.failed);
	}
	qd_template_free(template);
	qd_buffer_free(&out);
}
