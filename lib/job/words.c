/* words.c - split a command into words by the quoting rules of sh(1), and expand nothing. */
#include "job/words.h"

#define SEPARATORS " \t\n"
#define ESCAPABLE_IN_QUOTES "$`\"\\"

void qd_words_add(struct qd_variables *words, const char *word)
{
	qd_buffer_add(&words->text, word, strlen(word) + 1);
}

static bool escapes(const char *at, char quote)
{
	if (at[0] != '\\' || at[1] == '\0' || quote == '\'')
		return false;
	return quote == '\0' || strchr(ESCAPABLE_IN_QUOTES, at[1]);
}

/* Returns the quote that is left open, if any. */
static char take_word(const char **text, struct qd_buffer *out)
{
	const char *at = *text;
	char quote = '\0';

	for (; *at != '\0' && (quote != '\0' || !strchr(SEPARATORS, *at)); at++) {
		if (escapes(at, quote))
			qd_buffer_add_byte(out, (uint8_t) * ++at);
		else if (*at == quote)
			quote = '\0';
		else if (quote == '\0' && (*at == '\'' || *at == '"'))
			quote = *at;
		else
			qd_buffer_add_byte(out, (uint8_t)*at);
	}
	qd_buffer_add_byte(out, '\0');
	*text = at;
	return quote;
}

int qd_words_split(const char *text, struct qd_variables *words, struct qd_error *error)
{
	while (*(text += strspn(text, SEPARATORS)) != '\0') {
		char quote = take_word(&text, &words->text);

		if (quote != '\0')
			return qd_fail(error, QD_RC_BAD_DATA,
			               "a %c is left open; for the character itself write \\%c",
			               quote, quote);
	}
	return words->text.failed ? qd_fail_memory(error) : 0;
}
