/* topics.c - a pattern and a topic, with an LF between them. */
#include "fuzz.h"

#include "format/topic.h"

FUZZ(SEED("price/+/#\nprice/fruit/pear"), SEED("#/a/#/a/#\na/a//a"), SEED("pr*e/?%*\nprice/a*"))
{
	char *topic = strchr(input.text, '\n');

	if (!topic)
		return;
	*topic++ = '\0';
	if (!ACCEPTS(qd_topic_check(input.text, &error)) || !ACCEPTS(qd_topic_check(topic, &error)))
		return;
	(void)qd_topic_matches_characters(input.text, topic);
	if (qd_topic_has_wildcard(input.text))
		(void)qd_topic_matches(input.text, topic);
	else
		REQUIRE(qd_topic_matches(input.text, topic) == (strcmp(input.text, topic) == 0));
	REQUIRE(qd_topic_matches("#", topic));
}
