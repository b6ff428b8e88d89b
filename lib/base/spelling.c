/* spelling.c - edit distance, where swapping two neighbours counts as one slip. */
#include "base/spelling.h"

#include "base/bytes.h"
#include "base/error.h"

#include <ctype.h>

/* A word may hold one slip for every three characters, up to a point. */
#define CHARACTERS_PER_SLIP 3
#define SLIPS_MAX 4

static bool same_letter(char a, char b)
{
	return toupper((unsigned char)a) == toupper((unsigned char)b);
}

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[QD_SPELLING_MAX + 1][QD_SPELLING_MAX + 1] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		cost[0][j] = (uint8_t)j;
	for (size_t i = 1; i <= a_length; i++) {
		cost[i][0] = (uint8_t)i;
		for (size_t j = 1; j <= b_length; j++) {
			int replaced = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
			int added_or_dropped = QD_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			int best = QD_MIN(replaced, added_or_dropped);

			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = QD_MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a_length][b_length];
}

struct qd_spelling qd_spelling_of(const char *word)
{
	size_t slips = QD_MIN((strlen(word) + 1) / CHARACTERS_PER_SLIP, SLIPS_MAX);

	return (struct qd_spelling){ .word = word, .distance = slips + 1 };
}

void qd_spelling_offer(struct qd_spelling *spelling, const char *candidate)
{
	size_t word_length = strlen(spelling->word);
	size_t length = strlen(candidate);
	size_t longer = QD_MAX(word_length, length);
	size_t shorter = QD_MIN(word_length, length);

	if (longer > QD_SPELLING_MAX || longer - shorter >= spelling->distance)
		return;

	size_t distance = edit_distance(spelling->word, word_length, candidate, length);

	if (distance < spelling->distance) {
		spelling->distance = distance;
		memcpy(spelling->nearest, candidate, length + 1);
	}
}

const char *qd_spelling_nearest(const struct qd_spelling *spelling)
{
	return spelling->nearest[0] != '\0' ? spelling->nearest : NULL;
}

bool qd_spelling_suggest(const struct qd_spelling *spelling, struct qd_error *error)
{
	const char *nearest = qd_spelling_nearest(spelling);

	if (nearest)
		qd_error_append(error, "; did you mean %s?", nearest);
	return nearest != NULL;
}
