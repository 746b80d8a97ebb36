#include "common/base/interner.h"

#include <string.h>

enum { FIRST_SLOT_COUNT = 64 };

static size_t capacity(size_t slot_count)
{
	return slot_count / 3 * 2;
}

void interner_init(Interner *interner, size_t key_size)
{
	*interner = (Interner){
		.keys = g_malloc0_n(capacity(FIRST_SLOT_COUNT) + 1, key_size),
		.slots = g_new0(uint32_t, FIRST_SLOT_COUNT),
		.key_size = key_size,
		.slot_count = FIRST_SLOT_COUNT,
	};
}

void interner_clear(Interner *interner)
{
	g_free(interner->keys);
	g_free(interner->slots);
	*interner = (Interner){ 0 };
}

static uint32_t word_at(const void *key, size_t offset)
{
	uint32_t word;

	memcpy(&word, (const uint8_t *)key + offset, sizeof word);
	return word;
}

static size_t first_slot(const Interner *interner, const void *key)
{
	uint64_t hash = 0;

	for (size_t offset = 0; offset < interner->key_size; offset += sizeof(uint32_t)) {
		hash = (hash ^ word_at(key, offset)) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return hash & (interner->slot_count - 1);
}

static bool has_key(const Interner *interner, uint32_t id, const void *key)
{
	for (size_t offset = 0; offset < interner->key_size; offset += sizeof(uint32_t))
		if (word_at(interner_key(interner, id), offset) != word_at(key, offset))
			return false;
	return true;
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *slot_for(const Interner *interner, const void *key)
{
	size_t slot = first_slot(interner, key);

	while (interner->slots[slot] && !has_key(interner, interner->slots[slot], key))
		slot = (slot + 1) & (interner->slot_count - 1);
	return &interner->slots[slot];
}

static void grow(Interner *interner)
{
	interner->slot_count *= 2;
	g_free(interner->slots);
	interner->slots = g_new0(uint32_t, interner->slot_count);
	interner->keys =
		g_realloc_n(interner->keys, capacity(interner->slot_count) + 1, interner->key_size);
	for (uint32_t id = 1; id <= interner->count; id++) {
		size_t slot = first_slot(interner, interner_key(interner, id));

		while (interner->slots[slot])
			slot = (slot + 1) & (interner->slot_count - 1);
		interner->slots[slot] = id;
	}
}

uint32_t interner_add(Interner *interner, const void *key, bool *added)
{
	uint32_t *slot = slot_for(interner, key);

	if (added)
		*added = !*slot;
	if (*slot)
		return *slot;
	*slot = ++interner->count;
	memcpy(interner->keys + interner->count * interner->key_size, key, interner->key_size);
	if (interner->count == capacity(interner->slot_count))
		grow(interner);
	return interner->count;
}

uint32_t interner_find(const Interner *interner, const void *key)
{
	return *slot_for(interner, key);
}
