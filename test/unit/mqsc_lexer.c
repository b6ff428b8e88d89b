/* mqsc_lexer.c - scripts are cut into the same commands however they are saved and fed. */
#include "check.h"

#include "format/mqsc_lexer.h"

static void spell(struct qd_buffer *out, const struct qd_mqsc_command *command)
{
	if (command->fault.reason != 0)
		qd_buffer_printf(out, "%zu: %s\n", command->line, command->fault.text);
	for (size_t i = 0; i < command->item_count; i++) {
		const struct qd_mqsc_item *item = &command->items[i];

		qd_buffer_add_text(out, item->keyword);
		for (size_t w = 0; w < item->word_count; w++)
			qd_buffer_printf(out, "[%s]", item->words[w].text);
		qd_buffer_add_byte(out, i + 1 < command->item_count ? ' ' : '\n');
	}
}

static void lex(struct qd_bytes text, size_t piece_bytes, struct qd_buffer *out)
{
	struct qd_mqsc_lexer lexer = { 0 };
	struct qd_mqsc_command command;
	struct qd_scanner rest = qd_scanner_of(text.data, text.length);

	for (bool more = true; more;) {
		more = rest.left > 0;
		if (more)
			qd_mqsc_feed(&lexer, qd_scan_bytes(&rest, QD_MIN(piece_bytes, rest.left)));
		else
			qd_mqsc_feed_end(&lexer);
		while (qd_mqsc_next(&lexer, &command))
			spell(out, &command);
	}
	qd_mqsc_lexer_free(&lexer);
}

static void check_bytes_lex_as(struct qd_bytes text, const char *expected)
{
	const size_t pieces[] = { text.length > QD_KIB ? 64 * QD_KIB : 1, SIZE_MAX };

	for (size_t i = 0; i < QD_COUNT_OF(pieces); i++) {
		struct qd_buffer out = { 0 };

		lex(text, pieces[i], &out);
		CHECK_TEXT(qd_buffer_text(&out), expected);
		qd_buffer_free(&out);
	}
}

#define LEXES_AS(text, expected)                                                                   \
	check_bytes_lex_as((struct qd_bytes){ text, sizeof(text) - 1 }, expected)

TEST(only_quotes_keep_case_and_blanks)
{
	LEXES_AS("def ql ( fx.in ) ,\tdescr('It''s (a;b), \\ ') x('') y(a, 'b' c)",
	         "DEF QL[FX.IN] DESCR[It's (a;b), \\ ] X[] Y[A][b][C]\n");
	LEXES_AS("a(+qm+) b(*) c(x/**) d(host(1414))", "A[+QM+] B[*] C[X/**] D[HOST(1414)]\n");
}

TEST(a_continuation_may_fall_anywhere)
{
	LEXES_AS("a('x+\n   y') b('x-\n  y') max+  \n depth(1)", "A[xy] B[x  y] MAXDEPTH[1]\n");
	LEXES_AS("a +\n* b +\n\n-- c\n d\ne", "A D\nE\n");
	LEXES_AS("a('x-\n--y')", "A[x--y]\n");
}

TEST(comments_and_blank_lines_are_no_commands)
{
	LEXES_AS("* a +\nb\n  * c\n--d -\n \t\ne", "B\nE\n");
	LEXES_AS("", "");
}

TEST(a_semicolon_ends_a_command)
{
	LEXES_AS("a; b(';');;c; * d\ne;", "A\nB[;]\nC\nE\n");
}

TEST(text_pasted_from_a_page_is_understood)
{
	LEXES_AS("a(\u2018Jo\u2019s day\u2019)\u00a0b('\u2019') +\u00a0\nc",
	         "A[Jo\u2019s day] B[\u2019] C\n");
}

TEST(line_ends_and_byte_order_marks_make_no_difference)
{
	LEXES_AS("\xef\xbb\xbf* x\r\na +\r\n b\r\nc\rd\r\n", "A B\nC\nD\n");
}

TEST(a_fault_names_its_line_and_spares_the_next_command)
{
	LEXES_AS("a +\r\n b('x) +\r\n c\r\nd", "2: the value of B has no closing quote\nD\n");
	LEXES_AS("a(b\nc()\n", "1: A( has no closing parenthesis\n"
	                       "2: C() is empty; a blank value is written ' '\n");
	LEXES_AS("a b +\n a", "2: A is given twice\n");
	LEXES_AS("a(1))", "1: a keyword must come where the ) is\n");
	LEXES_AS("a(\"x\")", "1: the value of A is in double quotes; use single ones\n");
	LEXES_AS("a('Jo's')",
	         "1: the value of A has a stray quote; within quotes, write it twice\n");
	LEXES_AS("# a", "1: # does not start a comment; put * at the start of a line\n");
	LEXES_AS("a\0b\nc", "1: the command has a NUL byte; save the file as UTF-8 text\nC\n");
}

TEST(a_command_that_is_cut_short_is_not_handed_on)
{
	LEXES_AS("a\nb +\n c +\n",
	         "A\n2: the command is continued with +, but the text ends there\n");
}

TEST(a_command_past_a_limit_is_refused_whole)
{
	struct qd_buffer text = { 0 };

	memset(qd_buffer_extend(&text, 3 * QD_MQSC_COMMAND_MAX), 'a', 3 * QD_MQSC_COMMAND_MAX);
	qd_buffer_add_text(&text, " +\nb\n");
	for (int i = 0; i <= QD_MQSC_ITEMS_MAX; i++)
		qd_buffer_printf(&text, "k%d ", i);
	qd_buffer_add_text(&text, "\nc");
	check_bytes_lex_as(qd_buffer_bytes(&text),
	                   "1: the command is longer than 1048576 bytes\n"
	                   "3: the command has more than 1000 keywords\nC\n");
	qd_buffer_free(&text);
}

TEST(any_text_is_cut_alike_in_pieces_of_any_size)
{
	static const char *const parts[] = { "a",      "b",  "(",  ")",  "'",    " ",     ",",
		                             ";",      "+",  "-",  "*",  "\n",   "\r",    "\u2018",
		                             "\u2019", "c(", "')", "\t", "\x1a", "\u00a0" };
	unsigned seed = 1;

	for (int round = 0; round < 20000; round++) {
		struct qd_buffer text = { 0 };
		struct qd_buffer whole = { 0 };

		for (int count = rand_r(&seed) % 24; count > 0; count--)
			qd_buffer_add_text(&text,
			                   parts[(size_t)rand_r(&seed) % QD_COUNT_OF(parts)]);
		lex(qd_buffer_bytes(&text), 3, &whole);
		check_bytes_lex_as(qd_buffer_bytes(&text), qd_buffer_text(&whole));
		qd_buffer_free(&text);
		qd_buffer_free(&whole);
	}
}
