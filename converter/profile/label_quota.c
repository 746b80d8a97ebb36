#include "converter/profile/label_quota.h"

#include <string.h>
#include <xxhash.h>

enum { MAX_PLACES = 250000 }; /* of all groups */

typedef struct {
	uint64_t id; /* first, for the table. A collision only costs a place, or gives one */
	uint64_t group;
	bool is_recent;
} Place;

struct LabelQuota {
	GHashTable *places;
	GHashTable *counts; /* by group */
};

LabelQuota *label_quota_new(void)
{
	LabelQuota quota = { g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		             g_hash_table_new(NULL, NULL) };

	return g_memdup2(&quota, sizeof quota);
}

void label_quota_free(LabelQuota *quota)
{
	if (!quota)
		return;
	g_hash_table_unref(quota->places);
	g_hash_table_unref(quota->counts);
	g_free(quota);
}

uint64_t label_quota_id(uint64_t group, const char *text)
{
	return XXH3_64bits_withSeed(text, strlen(text), group);
}

static unsigned count_of(const LabelQuota *quota, uint64_t group)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(quota->counts, GSIZE_TO_POINTER(group)));
}

static void set_count(LabelQuota *quota, uint64_t group, unsigned count)
{
	if (count)
		g_hash_table_insert(quota->counts, GSIZE_TO_POINTER(group),
		                    GUINT_TO_POINTER(count));
	else
		g_hash_table_remove(quota->counts, GSIZE_TO_POINTER(group));
}

bool label_quota_admit(LabelQuota *quota, uint64_t group, uint64_t id, unsigned most)
{
	Place *place = g_hash_table_lookup(quota->places, &id);

	if (place)
		return place->is_recent = true;
	unsigned count = count_of(quota, group);

	if (count >= most || g_hash_table_size(quota->places) >= MAX_PLACES)
		return false;
	g_hash_table_add(quota->places, g_memdup2(&(Place){ id, group, true }, sizeof *place));
	set_count(quota, group, count + 1);
	return true;
}

const char *label_quota_value(LabelQuota *quota, uint64_t group, const char *key, const char *value,
                              unsigned most_keys, unsigned most_values)
{
	uint64_t key_id = label_quota_id(group, key);

	if (!*value || !label_quota_admit(quota, group, key_id, most_keys))
		return "";
	return label_quota_admit(quota, key_id, label_quota_id(key_id, value), most_values)
	               ? value
	               : OTHER_LABEL_VALUE;
}

void label_quota_age(LabelQuota *quota)
{
	GHashTableIter iterator;
	Place *place;

	g_hash_table_iter_init(&iterator, quota->places);
	while (g_hash_table_iter_next(&iterator, (void **)&place, NULL)) {
		if (place->is_recent) {
			place->is_recent = false;
			continue;
		}
		set_count(quota, place->group, count_of(quota, place->group) - 1);
		g_hash_table_iter_remove(&iterator);
	}
}
