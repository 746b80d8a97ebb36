/* What the parts of discovery.c share: a table with entries in unknown places, and a process. */
#pragma once

#include "agent/runtime/python/layouts.h"
#include "agent/runtime/python/objects.h"

enum {
	FIRST_TABLE_ENTRY = 3,
	MAX_NEAR_OFFSET = 240, /* of the fields that the kernel gets with one read */
	MAX_LARGE_OFFSET = 16 << 20,
};

typedef struct {
	const uint64_t *entries;
	PythonReader reader;
	struct python_layout *layout; /* as far as it has been found */

	/* Indexes into the table, in their order. */
	size_t threads_entry;
	size_t interpreter_entry; /* a thread's pointer to it */
	size_t thread_id_entry;
	size_t code_entry; /* the first that we know of a code object's */
	size_t bytecode_entry;
	size_t text_entry;
} Witness;

/* The first entry in that range with this value, or 0. */
static inline size_t witness_find(const Witness *witness, size_t from, size_t until, uint64_t value)
{
	for (size_t i = from; i < MIN(until, PYTHON_TABLE_ENTRIES); i++)
		if (witness->entries[i] == value)
			return i;
	return 0;
}

static inline bool is_near_word(uint64_t offset)
{
	return offset <= MAX_NEAR_OFFSET && offset % sizeof(uint64_t) == 0;
}
