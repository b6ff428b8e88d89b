/* commands.c - time whole processes.  They take turns, so that a drift hits all alike. */
#include "timer.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <unistd.h>

#define COMMANDS_MAX 16
#define WORDS_MAX 32

struct command {
	char **words;
	size_t word_count;
	double *seconds;
	long peak_kib;
};

/* A word that is {} becomes the number of the round. */
static void run(struct command *command, size_t round)
{
	posix_spawn_file_actions_t actions;
	char *words[WORDS_MAX + 1] = { NULL };
	struct rusage usage;
	char number[24];
	pid_t child = -1;
	double start;

	snprintf(number, sizeof(number), "%zu", round + 1);
	for (size_t i = 0; i < command->word_count; i++)
		words[i] = strcmp(command->words[i], "{}") == 0 ? number : command->words[i];
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	start = now_seconds();
	if (!words[0] || posix_spawnp(&child, words[0], &actions, NULL, words, environ) != 0)
		errx(EXIT_FAILURE, "cannot start a command");
	reap(child, words[0], &usage);
	command->seconds[round] = now_seconds() - start;
	command->peak_kib = QD_MAX(command->peak_kib, usage.ru_maxrss);
	posix_spawn_file_actions_destroy(&actions);
}

void time_commands(char **arguments)
{
	struct command commands[COMMANDS_MAX] = { { .words = arguments + 1 } };
	size_t rounds = number_in(arguments[0]);
	double *seconds = calloc(rounds * COMMANDS_MAX, sizeof(*seconds));
	size_t count = 1;

	if (!seconds)
		errx(EXIT_FAILURE, "out of memory");
	for (char **word = arguments + 1; *word; word++) {
		if (strcmp(*word, "+") == 0 && count < COMMANDS_MAX)
			commands[count++].words = word + 1;
		else if (++commands[count - 1].word_count > WORDS_MAX)
			errx(EXIT_FAILURE, "a command may have %d words", WORDS_MAX);
	}
	for (size_t i = 0; i < count; i++)
		commands[i].seconds = seconds + i * rounds;
	/* Each goes first in its turn, since what ran just before has an effect. */
	for (size_t round = 0; round < rounds; round++)
		for (size_t i = 0; i < count; i++)
			run(&commands[(round + i) % count], round);
	for (size_t i = 0; i < count; i++)
		printf("%.7f %ld ", median(commands[i].seconds, rounds), commands[i].peak_kib);
	printf("\n");
	free(seconds);
}
