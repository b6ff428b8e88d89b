/* script.c - read the rules of the test server, and count their uses. */
#include "script.h"

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define RULES_MAX 32
#define RULE_BYTES 256
#define STATUS_OK 200

struct rule {
	int status;
	long times_left; /* negative: no limit */
	long delay_ms;
	char match[RULE_BYTES];
	char say[RULE_BYTES];
	char header[RULE_BYTES];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct rule rules[RULES_MAX];
static size_t rule_count;
static FILE *script; /* kept open, so that no later one can have its inode */
static ino_t script_inode;

static long number_of(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end != '\0')
		errx(1, "script: '%s' is not a number", text);
	return number;
}

static void read_setting(char *setting, struct rule *rule)
{
	const char *name = strsep(&setting, "=");

	if (!setting)
		errx(1, "script: '%s' has no value", name);
	if (strcmp(name, "times") == 0)
		rule->times_left = number_of(setting);
	else if (strcmp(name, "delay") == 0)
		rule->delay_ms = number_of(setting);
	else if (strcmp(name, "match") == 0)
		snprintf(rule->match, RULE_BYTES, "%s", setting);
	else if (strcmp(name, "say") == 0)
		snprintf(rule->say, RULE_BYTES, "%s", setting);
	else
		errx(1, "script: there is no setting '%s'", name);
}

static void read_rule(char *line, struct rule *rule)
{
	char *header = strstr(line, " with ");
	const char *action;

	*rule = (struct rule){ .times_left = -1 };
	if (header) {
		*header = '\0';
		snprintf(rule->header, RULE_BYTES, "%s\r\n", header + strlen(" with "));
	}
	action = strsep(&line, " ");
	if (strcmp(action, "hang") == 0)
		rule->status = ANSWER_HANG;
	else if (strcmp(action, "drop") == 0)
		rule->status = ANSWER_DROP;
	else
		rule->status = (int)number_of(action);
	while (line)
		read_setting(strsep(&line, " "), rule);
}

static void refresh_rules(void)
{
	char line[RULE_BYTES];
	struct stat status;

	if (stat("script", &status) != 0 || status.st_ino == script_inode)
		return;
	if (script)
		fclose(script);
	script = fopen("script", "r");
	if (!script || fstat(fileno(script), &status) != 0)
		err(1, "script");
	script_inode = status.st_ino;
	for (rule_count = 0; fgets(line, sizeof(line), script); rule_count++) {
		if (rule_count == RULES_MAX)
			errx(1, "script: there are more than %d rules", RULES_MAX);
		line[strcspn(line, "\n")] = '\0';
		read_rule(line, &rules[rule_count]);
	}
}

static bool applies(const struct rule *rule, struct qd_bytes body)
{
	return rule->times_left != 0 &&
	       memmem(body.data, body.length, rule->match, strlen(rule->match));
}

void script_answer(struct qd_bytes body, struct answer *answer)
{
	struct rule otherwise = { .status = STATUS_OK };
	struct rule *rule = &otherwise;

	pthread_mutex_lock(&mutex);
	refresh_rules();
	for (size_t i = 0; rule == &otherwise && i < rule_count; i++)
		if (applies(&rules[i], body))
			rule = &rules[i];
	if (rule->times_left > 0 && rule->status != ANSWER_HANG)
		rule->times_left--;
	answer->status = rule->status;
	answer->delay_ms = rule->delay_ms;
	qd_buffer_clear(&answer->headers);
	qd_buffer_add_text(&answer->headers, rule->header);
	qd_buffer_clear(&answer->body);
	qd_buffer_add_text(&answer->body, rule->say);
	pthread_mutex_unlock(&mutex);
}
