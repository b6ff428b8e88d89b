/* adverts.c - an advert that passes its check can be read to its end, and its names are names. */
#include "fuzz.h"

#include "base/name.h"
#include "format/advert.h"
#include "format/topic.h"

#define MEMBER "CLUSQMGR\0EAST\0CLUSTER\0HUB\0CHANNEL\0HUB.EAST\0CLWLWGHT\00050\0\0"

FUZZ(SEED(MEMBER), SEED(MEMBER "QLOCAL\0PAY\0PUT\0ENABLED\0\0QMGR\0ANY\0\0LATER\0\0\0"),
     SEED(MEMBER "TOPIC\0RATES\0TOPICSTR\0rates/eur\0\0SUB\0rates/#\0\0"))
{
	struct qd_bytes rest = input.bytes;
	struct qd_notice notice;
	int64_t weight;

	if (!qd_advert_is_valid(input.bytes))
		return;
	REQUIRE(qd_name_is_valid(qd_advert_member(input.bytes).name));
	while (qd_advert_next(&rest, &notice)) {
		weight = qd_notice_number(&notice, "CLWLWGHT", 1, 99);
		REQUIRE(weight >= 1 && weight <= 99);
		REQUIRE(!qd_notice_is_queue(&notice) || qd_name_is_valid(notice.name));
		if (strcmp(notice.type, QD_NOTICE_PATTERN) == 0)
			(void)qd_topic_matches(notice.name, "rates/eur");
	}
	REQUIRE(rest.length == 0);
}
