/*
 * A dictionary's keys are an object of their own: a head, a hash table of indices, and the
 * entries in the order of their making. The instances of a class share theirs, and have only an
 * array of values, from 3.11 on with no dictionary around it.
 */
#include "agent/runtime/python/dicts.h"

enum {
	WORD = sizeof(uint64_t),
	MAX_SCANNED_ENTRIES = 256, /* up to here, one read of all costs less than probing */
	MAX_PROBES = 64,
	PERTURB_SHIFT = 5,
	INDEX_EMPTY = -1,
	MAX_TEXT_KEYS = 2048,

	/* Past the object's head. */
	DICT_KEYS = 16,
	DICT_VALUES = 24,
	/* Each version has a class's shared keys a little further on. */
	TYPE_EARLIEST_KEYS = 856,
	TYPE_KEYS_PLACES = 16,

	HAS_INLINE_VALUES = 1 << 2,
	HAS_MANAGED_DICT = 1 << 4,

	KEYS_GENERAL = 0,
	KEYS_SHARED = 2,
	MAX_LOG_SHARED_SIZE = 7,
};

typedef struct {
	uint64_t entries;
	uint64_t count;
	size_t entry_words; /* a hash if there are three, and then the key and the value */
	bool is_shared;
	uint64_t indices;
	uint64_t index_count; /* a power of two */
} Keys;

typedef struct {
	uint64_t hash, key, value;
} Entry;

/* Before 3.11. */
static bool read_old_keys(const PythonReader *reader, uint64_t address, Keys *keys)
{
	struct {
		uint64_t references, size, lookup, usable, count;
	} head;

	if (!process_memory_read(reader->memory, address, &head, sizeof head))
		return false;
	size_t index_size = head.size <= UINT8_MAX ? 1 : head.size <= UINT16_MAX ? 2 : 4;

	*keys = (Keys){ address + sizeof head + head.size * index_size,
		        head.count,
		        3,
		        false,
		        address + sizeof head,
		        head.size };
	return head.count <= head.size && !(head.size & (head.size - 1));
}

static bool read_keys(const PythonReader *reader, uint64_t address, Keys *keys)
{
	struct {
		uint64_t references;
		uint8_t log_size, log_index_bytes, kind, rest[5];
		uint64_t usable, count;
	} head;

	if (reader->layout->minor_version < 11)
		return read_old_keys(reader, address, keys);
	if (!process_memory_read(reader->memory, address, &head, sizeof head) ||
	    head.log_index_bytes > 32 || head.log_size > head.log_index_bytes ||
	    head.kind > KEYS_SHARED)
		return false;
	*keys = (Keys){ address + sizeof head + (1ULL << head.log_index_bytes),
		        head.count,
		        head.kind == KEYS_GENERAL ? 3 : 2,
		        head.kind == KEYS_SHARED && head.log_index_bytes <= MAX_LOG_SHARED_SIZE,
		        address + sizeof head,
		        1ULL << head.log_size };
	return head.count <= 1ULL << head.log_size;
}

/* `values` is 0 if they are in the entries. */
static uint64_t find_text(const PythonReader *reader, const Keys *keys, uint64_t values,
                          const char *key)
{
	size_t count = MIN(keys->count, MAX_TEXT_KEYS), words = keys->entry_words;
	g_autofree uint64_t *entries =
		process_memory_copy(reader->memory, keys->entries, count * words * WORD);

	for (size_t i = 0; entries && i < count; i++) {
		const uint64_t *pair = &entries[i * words + words - 2];

		if (pair[0] && python_string_equals(reader, pair[0], key))
			return values ? python_read_word(reader, values + i * WORD) : pair[1];
	}
	return 0;
}

/* From 3.13 on, an array of values has a head. */
static uint64_t first_value(const PythonReader *reader, uint64_t values)
{
	return values && reader->layout->minor_version >= 13 ? values + WORD : values;
}

uint64_t python_dict_length(const PythonReader *reader, uint64_t dict)
{
	return python_read_body(reader, dict, 0);
}

uint64_t python_dict_find_text(const PythonReader *reader, uint64_t dict, const char *key)
{
	Keys keys;

	if (!read_keys(reader, python_read_body(reader, dict, DICT_KEYS), &keys))
		return 0;
	return find_text(reader, &keys,
	                 first_value(reader, python_read_body(reader, dict, DICT_VALUES)), key);
}

/* A table this large has indices of two bytes or four. A negative one is no entry's. */
static int32_t read_index(const PythonReader *reader, const Keys *keys, uint64_t slot)
{
	int16_t narrow = INDEX_EMPTY;
	int32_t wide = INDEX_EMPTY;

	if (keys->entries - keys->indices == keys->index_count * sizeof narrow)
		return process_memory_read(reader->memory, keys->indices + slot * sizeof narrow,
		                           &narrow, sizeof narrow)
		               ? narrow
		               : INDEX_EMPTY;
	return process_memory_read(reader->memory, keys->indices + slot * sizeof wide, &wide,
	                           sizeof wide)
	               ? wide
	               : INDEX_EMPTY;
}

/* Tries the slots in the interpreter's order. */
static uint64_t probe(const PythonReader *reader, const Keys *keys, uint64_t hash)
{
	uint64_t slot = hash, perturb = hash;
	Entry entry;

	for (int tries = 0; tries < MAX_PROBES; tries++) {
		int32_t index = read_index(reader, keys, slot & (keys->index_count - 1));

		if (index == INDEX_EMPTY)
			break;
		if (index >= 0 && (uint64_t)index < keys->count &&
		    process_memory_read(reader->memory, keys->entries + index * sizeof entry,
		                        &entry, sizeof entry) &&
		    entry.hash == hash && entry.key)
			return entry.value;
		perturb >>= PERTURB_SHIFT;
		slot = slot * 5 + perturb + 1;
	}
	return 0;
}

/* Such an integer is its own hash. */
uint64_t python_dict_find_number(const PythonReader *reader, uint64_t dict, uint64_t key)
{
	Keys keys;

	if (!read_keys(reader, python_read_body(reader, dict, DICT_KEYS), &keys) ||
	    keys.entry_words * WORD != sizeof(Entry))
		return 0;
	if (keys.count > MAX_SCANNED_ENTRIES)
		return probe(reader, &keys, key);
	g_autofree Entry *entries =
		process_memory_copy(reader->memory, keys.entries, keys.count * sizeof *entries);

	for (size_t i = 0; entries && i < keys.count; i++)
		if (entries[i].hash == key && entries[i].key)
			return entries[i].value;
	return 0;
}

static uint64_t find_in_values(const PythonReader *reader, uint64_t type, uint64_t values,
                               const char *name)
{
	uint64_t places[TYPE_KEYS_PLACES];
	Keys keys;

	process_memory_read(reader->memory, type + reader->layout->object_head + TYPE_EARLIEST_KEYS,
	                    places, sizeof places);
	for (size_t i = 0; values && i < G_N_ELEMENTS(places); i++)
		if (places[i] && read_keys(reader, places[i], &keys) && keys.is_shared)
			return find_text(reader, &keys, first_value(reader, values), name);
	return 0;
}

/* A managed dictionary is pointed to from before the object. */
static uint64_t find_managed(const PythonReader *reader, uint64_t instance, uint64_t type,
                             uint64_t flags, const char *name)
{
	const struct python_layout *layout = reader->layout;
	uint64_t dict = python_read_word(reader, instance - (layout->is_free_threaded ? 8 : 24));

	if (layout->minor_version == 12 && dict & 1)
		return find_in_values(reader, type, dict + 1, name);
	if (dict)
		return python_dict_find_text(reader, dict, name);
	if (layout->minor_version == 11)
		return find_in_values(reader, type, python_read_word(reader, instance - 32), name);
	if (layout->minor_version == 12 || !(flags & HAS_INLINE_VALUES))
		return 0;
	return find_in_values(reader, type,
	                      instance + python_read_body(reader, type, PYTHON_TYPE_SIZE), name);
}

uint64_t python_attribute_find(const PythonReader *reader, uint64_t instance, const char *name)
{
	uint64_t type = python_type_of(reader, instance);
	uint64_t flags = python_read_body(reader, type, PYTHON_TYPE_FLAGS);

	if (reader->layout->minor_version >= 11 && flags & HAS_MANAGED_DICT)
		return find_managed(reader, instance, type, flags, name);
	int64_t offset = (int64_t)python_read_body(reader, type, PYTHON_TYPE_DICT_OFFSET);

	return offset > 0 ? python_dict_find_text(reader,
	                                          python_read_word(reader, instance + offset), name)
	                  : 0;
}
