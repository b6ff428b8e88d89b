/* copybook_options.c - the options that say how records are laid out. */
#include "cli/copybook_options.h"

#include <strings.h>

void qd_cli_handle_copybook(void *file, int key, const char *value)
{
	struct qd_copybook_file *chosen = file;
	struct qd_error error;

	if (value[0] == '\0')
		qd_cli_usage("the value is empty");
	if (key == QD_KEY_COPYBOOK)
		chosen->path = value;
	else if (key == QD_KEY_RECORD)
		chosen->options.record = value;
	else if (qd_dialect_parse(value, &chosen->options.dialect, &error) != 0)
		qd_cli_usage("%s", error.text);
}

int qd_cli_load_copybook(const struct qd_copybook_file *file, struct qd_copybook **copybook,
                         struct qd_error *error)
{
	*copybook = NULL;
	if (!file->path && (file->options.record || file->options.dialect != 0))
		qd_cli_usage("--record and --dialect go only with --copybook");
	return file->path ? qd_copybook_load(file, copybook, error) : 0;
}

bool qd_cli_style(const char *text, enum qd_style *style)
{
	static const char *const names[] = {
		[QD_STYLE_JSON] = "json",
		[QD_STYLE_XML] = "xml",
		[QD_STYLE_CSV] = "csv",
	};

	for (size_t i = 0; i < QD_COUNT_OF(names); i++) {
		if (strcasecmp(text, names[i]) == 0) {
			*style = (enum qd_style)i;
			return true;
		}
	}
	return false;
}
