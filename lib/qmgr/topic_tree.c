/*
 * topic_tree.c - find the subscriptions that match a topic, and touch no others.
 *
 * The patterns form a tree of levels.  Each node is a keyed message in the catalog, so a publisher
 * reads only the nodes along which its topic can match, however many there are beside them.
 *
 * N1  A node counts the subscriptions that end at it, and those that go on by each kind of level.
 *     It changes in the unit that defines or deletes one of them, and exists while any count does.
 * N2  A walk visits a node once, with all the ways in which the topic reaches it.
 */
#include "qmgr/topic_tree.h"

#include "format/topic.h"

#include <stdlib.h>

/* A node's key is this, and a slash before each of its levels. */
#define ROOT_KEY "NODE:"

#define ENDING QD_LEVEL_KIND_COUNT

struct node {
	uint64_t counts[ENDING + 1]; /* by the kind of the next level */
	uint64_t version;
};

static int read_node(struct qd_catalog *catalog, const struct qd_buffer *key, struct node *node,
                     struct qd_error *error)
{
	const struct qd_stored *found = NULL;
	struct qd_scanner scanner;
	int rc = key->failed ? qd_fail_memory(error)
	                     : qd_store_lookup(catalog->queue, qd_buffer_bytes(key), catalog->batch,
	                                       &found, error);

	*node = (struct node){ 0 };
	if (rc != 0 || !found)
		return rc;
	node->version = found->seq;
	scanner = qd_scanner_of(found->body.data, found->body.length);
	for (size_t i = 0; i < QD_COUNT_OF(node->counts); i++)
		node->counts[i] = qd_scan_varint(&scanner);
	if (scanner.failed)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "the tree of subscriptions in %s is damaged", QD_CATALOG_QUEUE);
	return 0;
}

static void descend(struct qd_buffer *key, struct qd_bytes level)
{
	qd_buffer_add_byte(key, '/');
	qd_buffer_add(key, level.data, level.length);
}

/* ---- Changing ---- */

/* N1 */
static int stage_count(struct qd_change *change, const struct qd_buffer *key, size_t which,
                       bool adding, struct qd_error *error)
{
	uint8_t body[(ENDING + 1) * QD_VARINT_MAX];
	struct qd_stored message = {
		.envelope.persistent = true,
		.fields[QD_FIELD_NAME] = qd_buffer_bytes(key),
		.body.data = body,
	};
	bool in_use = false;
	struct node node;
	int rc = read_node(change->catalog, key, &node, error);

	if (rc != 0)
		return rc;
	if (adding)
		node.counts[which]++;
	else if (node.counts[which] > 0)
		node.counts[which]--;
	for (size_t i = 0; i < QD_COUNT_OF(node.counts); i++) {
		message.body.length += qd_put_varint(body + message.body.length, node.counts[i]);
		in_use |= node.counts[i] > 0;
	}
	return qd_unit_replace(change->unit, change->catalog->queue, qd_buffer_bytes(key),
	                       node.version, in_use ? &message : NULL, error);
}

int qd_tree_stage(struct qd_change *change, const char *pattern, bool adding,
                  struct qd_error *error)
{
	struct qd_buffer key = { 0 };
	struct qd_levels levels;
	int rc = 0;

	qd_levels_split(pattern, &levels);
	qd_buffer_add_text(&key, ROOT_KEY);
	for (size_t i = 0; rc == 0 && i < levels.count; i++) {
		rc = stage_count(change, &key, qd_level_kind_of(levels.at[i]), adding, error);
		descend(&key, levels.at[i]);
	}
	if (rc == 0)
		rc = stage_count(change, &key, ENDING, adding, error);
	qd_buffer_free(&key);
	return rc;
}

/* ---- Matching ---- */

/* A node that is still to be visited.  Its parent's key is then the start of the walk's. */
struct step {
	size_t parent_key_length;
	struct qd_bytes level;
	struct qd_reach reach;
};

struct walk {
	struct qd_catalog *catalog;
	struct qd_levels topic;
	struct qd_buffer key;
	struct qd_buffer steps; /* a stack */
	struct qd_buffer *found;
};

static void offer(struct walk *walk, const struct qd_reach *reach, struct qd_bytes level)
{
	struct step step = { walk->key.length, level, *reach };

	if (qd_reach_advance(&step.reach, &walk->topic, level))
		qd_buffer_add(&walk->steps, &step, sizeof(step));
}

/* N2: a level that comes twice in the topic names one child. */
static bool is_new_literal(const struct qd_levels *topic, const struct qd_reach *reach,
                           size_t index)
{
	if (!reach->levels[index] || qd_level_kind_of(topic->at[index]) != QD_LEVEL_LITERAL)
		return false;
	for (size_t i = 0; i < index; i++)
		if (reach->levels[i] && qd_bytes_equal(topic->at[i], topic->at[index]))
			return false;
	return true;
}

static int visit(struct walk *walk, const struct qd_reach *reach, struct qd_error *error)
{
	const size_t pattern_start = strlen(ROOT_KEY "/");
	const struct qd_levels *topic = &walk->topic;
	struct node node;
	int rc = read_node(walk->catalog, &walk->key, &node, error);

	if (rc != 0)
		return rc;
	if (node.counts[QD_LEVEL_ONE] > 0)
		offer(walk, reach, qd_bytes_of("+"));
	if (node.counts[QD_LEVEL_MANY] > 0)
		offer(walk, reach, qd_bytes_of("#"));
	for (size_t i = 0; node.counts[QD_LEVEL_LITERAL] > 0 && i < topic->count; i++)
		if (is_new_literal(topic, reach, i))
			offer(walk, reach, topic->at[i]);
	if (walk->steps.failed)
		return qd_fail_memory(error);
	if (node.counts[ENDING] == 0 || !reach->levels[topic->count])
		return 0;
	return qd_catalog_filed(walk->catalog, QD_OBJECT_SUB,
	                        (struct qd_bytes){ walk->key.data + pattern_start,
	                                           walk->key.length - pattern_start },
	                        walk->found, error);
}

static int by_name_then_newest(const void *left, const void *right)
{
	const struct qd_entry *a = left;
	const struct qd_entry *b = right;
	int order = strcmp(a->name, b->name);

	return order != 0 ? order : (a->version < b->version) - (a->version > b->version);
}

/* One that is altered during the walk may have been read both before and after. */
static void keep_newest_of_each(struct qd_buffer *found)
{
	struct qd_entry *entries = QD_ITEMS(found, struct qd_entry);
	size_t count = QD_ITEM_COUNT(found, struct qd_entry);
	size_t kept = 1;

	if (count < 2)
		return;
	qsort(entries, count, sizeof(*entries), by_name_then_newest);
	for (size_t i = 1; i < count; i++) {
		if (strcmp(entries[i].name, entries[kept - 1].name) == 0)
			qd_entry_free(&entries[i]);
		else
			entries[kept++] = entries[i];
	}
	found->length = kept * sizeof(*entries);
}

int qd_tree_match(struct qd_catalog *catalog, const char *topic, struct qd_buffer *found,
                  struct qd_error *error)
{
	struct walk walk = { .catalog = catalog, .found = found };
	int rc;

	qd_levels_split(topic, &walk.topic);
	qd_buffer_add_text(&walk.key, ROOT_KEY);
	rc = visit(&walk, &QD_REACH_START, error);
	while (rc == 0 && walk.steps.length > 0) {
		struct step step;

		walk.steps.length -= sizeof(step);
		memcpy(&step, walk.steps.data + walk.steps.length, sizeof(step));
		walk.key.length = step.parent_key_length;
		descend(&walk.key, step.level);
		rc = visit(&walk, &step.reach, error);
	}
	keep_newest_of_each(found);
	qd_buffer_free(&walk.key);
	qd_buffer_free(&walk.steps);
	return rc;
}
