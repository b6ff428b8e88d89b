/* copybook_layout.c - a copybook's source becomes the right layout, or a clear error. */
#include "copybook.h"

/* Each elementary item as PATH@OFFSET+LENGTH. */
static const char *places(void)
{
	qd_buffer_clear(&out);
	for (const struct qd_item *item = qd_copybook_root(copybook); item;
	     item = qd_item_following(item)) {
		if (item->child)
			continue;
		qd_buffer_add_text(&out, out.length > 0 ? " " : "");
		qd_item_path(item, NULL, &out);
		qd_buffer_printf(&out, "@%zu+%zu", item->offset, item->length);
	}
	return qd_buffer_text(&out);
}

static const char *places_in(const char *source)
{
	return parse_as(source, "", NULL) == 0 ? places() : error.text;
}

TEST(every_form_of_source_gives_the_same_layout)
{
	static const char *const sources[] = {
		"01 R. 05 DAY PIC X(2). 05 B PIC 9(3).9.",
		"01 R.\n   05 DAY pic x(2). *> a remark, with 'a quote\n\t05 B picture is 999.9 .",
		"\xef\xbb\xbf* a remark\r\n  01 R.\r\n\r\n  05 DAY, PIC XX;\r\n VALUE 'a. b'.\r\n"
		"  05\xc2\xa0"
		"B PIC 999.9 USAGE IS DISPLAY.\x1a",
		"01 R.\r05 DAY PIC XX.\r05 B PIC 999.9.\r",
		"      01 R.\n      05 DAY PIC XX.\n        05 B PIC 999.9.\n      EJECT\n",
		"FD F RECORD VARYING DEPENDING L.\n01 R. 5 DAY PIC XX. 88 ODD VALUES 1, 3 THRU 5.\n"
		"5 B PIC 999.9. 66 C RENAMES DAY THRU B. 77 N PIC 9. 78 K VALUE 1.",
		"10 DAY PIC XX. 10 B PIC 999.9.",
		"000100 01  R.                                                           PAY00010\n"
		"000200*    05  OLD PIC X.\n"
		"000300D    05  TRACE PIC X.\n"
		"000400     05  DA\n"
		"000500-        Y PIC XX VALUE 'a literal that runs on to the margin: \xc3\xa9 ..PAY00050\n"
		"000600-        'and over'.\n"
		"000700/\n"
		"CHG001\t05  B PIC 999.9.\n",
		"000100 01 R.\n       >>SOURCE FORMAT IS FREE\n05 DAY PIC XX.\n05 B PIC 999.9.",
	};

	for (size_t i = 0; i < QD_COUNT_OF(sources); i++)
		CHECK_TEXT(places_in(sources[i]), "DAY@0+2 B@2+5");
}

TEST(items_lie_where_ibm_puts_them)
{
	CHECK_TEXT(places_in("01 R. 05 A PIC X. 05 B PIC S9(18) COMP SYNC. 05 C COMP-2 SYNC."
	                     " 05 D PIC X. 05 G. 10 E PIC 9 COMP SYNC RIGHT."),
	           "A@0+1 B@4+8 C@16+8 D@24+1 G.E@26+2");
	CHECK_TEXT(places_in("01 R SYNC. 05 T OCCURS 2. 10 A PIC X. 10 B PIC 9(5) BINARY."
	                     " 10 C PIC X. 05 D PIC X."),
	           "T.A@0+1 T.B@4+4 T.C@8+1 D@24+1");
	CHECK_TEXT(places_in("01 R. 05 A PIC X. 05 B REDEFINES A PIC X(4). 05 C REDEFINES B PIC XX."
	                     " 05 D PIC N(2)."),
	           "A@0+1 B@0+4 C@0+2 D@4+4");
	CHECK_TEXT(
		places_in("01 R. 05 G COMPUTATIONAL-3. 10 A PIC 9(4). 05 H SIGN LEADING SEPARATE."
	                  " 10 B PIC S9. 10 C PIC 9. 05 T PIC X OCCURS 3 TIMES ASCENDING KEY IS T"
	                  " INDEXED BY I J. 05 P POINTER."),
		"G.A@0+3 H.B@3+2 H.C@5+1 T@6+1 P@9+4");
}

TEST(keys_are_unique_and_pass_through_filler)
{
	CHECK_TEXT(places_in("01 R. 05 A PIC X. 05 PIC X. 05 FILLER. 10 a PIC X. 10 VALUE PIC X."
	                     " 05 FILLER OCCURS 2. 10 A PIC X. 05 A PIC X."),
	           "A@0+1 FILLER@1+1 a_2@2+1 VALUE@3+1 FILLER.A@4+1 A_3@6+1");
	CHECK_TEXT(places_in("01 ALONE PIC X(3)."), "ALONE@0+3");
}

TEST(one_of_several_records_must_be_chosen)
{
	static const char source[] = "01 A. 05 X PIC X. 01 B REDEFINES A. 05 Y PIC XX.";

	CHECK_TEXT(places_in(source), "test: it has several records; with --record choose A or B");
	CHECK_OK(parse_as(source, "", "b"));
	CHECK_TEXT(places(), "Y@0+2");
	CHECK_REASON(parse_as(source, "", "C"), QD_RC_BAD_DATA);
}

TEST(pictures_that_mean_the_same_are_described_alike)
{
	static const char *const cases[][2] = {
		{ "01 A PIC s999v9 packed-decimal.", "packed S9(3)V9(1)" },
		{ "01 A PIC S9(3)V9(01) COMP-3.", "packed S9(3)V9(1)" },
		{ "01 A PIC PP9 COMP-5.", "native VP(2)9(1)" },
		{ "01 A PIC S9PP LEADING.", "zoned S9(1)P(2) sign leading" },
		{ "01 A PIC zz9.9-.", "edited S9(3)V9(1) as ZZ9.9-" },
	};

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		CHECK_OK(parse_as(cases[i][0], "", NULL));
		qd_buffer_clear(&out);
		CHECK_TEXT(qd_item_describe(qd_copybook_root(copybook)->child, &out), cases[i][1]);
	}
}

TEST(a_fault_is_named_with_its_line)
{
	static const char *const cases[][2] = {
		{ "", "line 1: the text ends where a level number should be" },
		{ "01 R.\n05 A PIC X\n05 B PIC X.",
		  "line 3: '05' stands where a clause or a period "
		  "should be; does A lack its period?" },
		{ "01 R.\n05 A PIC X.\n88 Y VALUE 'Y'\n05 B PIC X.",
		  "line 4: '05' stands where a" },
		{ "01 R.\n05 A PIC 99", "line 2: the text ends where a clause or a period" },
		{ "01 R.\n   05 DUE PIC 9 COMP_3.\n       05 B PIC X.", "did you mean COMP-3?" },
		{ "000100 01 R.\n000200 05 A PIC X.\n000300 05 B PICK X.", "line 3: 'PICK'" },
		{ "000100 01 R.\n000200X05 A PIC X.", "line 2: column 7" },
		{ "       01 R.\n*NEW*    05 A PIC X.\n         05 B PIC X.", "say which it is" },
		{ "01 A PIC X VALUE 'open.", "lacks its closing quote" },
		{ "01 R. COPY OTHER.", "COPY is not followed" },
		{ "01 R. 50 A PIC X.", "'50' stands where a level number" },
		{ "01 R.\n05 A.", "line 2: A has neither a picture nor members" },
		{ "01 R PIC X. 05 A PIC X.", "cannot have members" },
		{ "01 A PIC X(0).", "needs a count above 0" },
		{ "01 A PIC G.", "has a symbol that" },
		{ "01 A PIC 9(39).", "1 to 38 digits" },
		{ "01 A PIC 9P9.", "Ps only between" },
		{ "01 A PIC 9.999.999,99.", "decimal-comma" },
		{ "01 A PIC ZZ9 COMP-3.", "does not go with its usage" },
		{ "01 A PIC S9 COMP LEADING.", "is not a zoned number" },
		{ "01 R. 05 A PIC X. 05 B PIC X. 05 C REDEFINES A PIC X.",
		  "not the item before it" },
		{ "01 R. 05 T PIC X OCCURS 2 DEPENDING N. 05 N PIC 9.", "is not an earlier field" },
		{ "01 R. 05 N PIC X. 05 T PIC X OCCURS 2 DEPENDING N.", "is not a whole number" },
		{ "01 R. 05 N PIC 9 OCCURS 2. 05 T PIC X OCCURS 2 DEPENDING N.",
		  "in another table" },
		{ "01 A PIC X OCCURS 3 TO 2.", "too few entries" },
		{ "01 A PIC X(99999999999999999999).", "limit of 100 MiB" },
		{ "01 A PIC X(99999) OCCURS 99999.", "limit of 100 MiB" },
		{ "01 R. 05 G OCCURS 9999. 10 A PIC X OCCURS 9999.", "10,000,000 values" },
	};

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++)
		CHECK_CONTAINS(places_in(cases[i][0]), cases[i][1]);
}

TEST(the_limits_on_nesting_and_on_items_hold)
{
	struct qd_buffer source = { 0 };

	for (int level = 1; level <= QD_COPYBOOK_TABLES_MAX; level++)
		qd_buffer_printf(&source, "%d G OCCURS 1.\n", level);
	qd_buffer_add_text(&source, "49 A PIC X OCCURS 1.");
	CHECK_CONTAINS(places_in(qd_buffer_text(&source)), "line 13: A nests tables more than 12");
	qd_buffer_clear(&source);
	for (int i = 1; i < QD_COPYBOOK_ITEMS_MAX; i++)
		qd_buffer_add_text(&source, "05 A PIC X.\n");
	CHECK_CONTAINS(places_in(qd_buffer_text(&source)), "A_99999@99998+1");
	qd_buffer_add_text(&source, "05 A PIC X.\n");
	CHECK_CONTAINS(places_in(qd_buffer_text(&source)), "at most 100000 items");
	qd_buffer_free(&source);
}
