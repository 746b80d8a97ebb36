#include "converter/import/shared/text_cache.h"

#include <xxhash.h>

enum { MAX_BYTES = 32 << 20, OVERHEAD_PER_ENTRY = 40 };

typedef struct {
	Text text;
	uint64_t value[]; /* and after it, the text's bytes */
} Entry;

struct TextCache {
	GHashTable *entries;
	size_t value_size;
	size_t bytes;
};

static guint hash_text(const void *key)
{
	const Text *text = key;

	return (guint)XXH3_64bits(text->start, text->size);
}

static gboolean same_text(const void *left, const void *right)
{
	const Text *a = left, *b = right;

	return a->size == b->size && !memcmp(a->start, b->start, a->size);
}

TextCache *text_cache_new(size_t value_size)
{
	TextCache *cache = g_new0(TextCache, 1);

	cache->entries = g_hash_table_new_full(hash_text, same_text, g_free, NULL);
	cache->value_size = value_size;
	return cache;
}

void text_cache_free(TextCache *cache)
{
	if (!cache)
		return;
	g_hash_table_unref(cache->entries);
	g_free(cache);
}

void *text_cache_value(TextCache *cache, Text text)
{
	Entry *entry = g_hash_table_lookup(cache->entries, &text);
	size_t size = sizeof(Entry) + cache->value_size + text.size;

	if (entry)
		return entry->value;
	if (cache->bytes > MAX_BYTES) {
		g_hash_table_remove_all(cache->entries);
		cache->bytes = 0;
	}
	entry = g_malloc0(size);
	entry->text.start = memcpy((char *)entry->value + cache->value_size, text.start, text.size);
	entry->text.size = text.size;
	g_hash_table_add(cache->entries, entry);
	cache->bytes += size + OVERHEAD_PER_ENTRY;
	return entry->value;
}
