/* Finds an allocator's variables, which a stripped file does not name, by what they hold. */
#pragma once

#include "agent/source/heap/allocators/allocator.h"

enum { WORD = sizeof(uint64_t), VISIBLE_WORDS = 8 };

/* `words` has VISIBLE_WORDS from `address` on, of which the first is not 0. True ends the search.
 */
typedef bool (*VariableVisitor)(void *context, uint64_t address, const uint64_t *words);

typedef struct {
	uint64_t start;
	uint64_t end;
} VariableRange;

/* That of the symbol with this ending, or else that of all the file's variables. */
VariableRange variables_range(const FoundAllocator *found, const char *symbol);

/* Goes through at most 16 MiB. True if the visitor ended it. */
bool variables_search(VariableRange range, ProcessMemory *memory, VariableVisitor visit,
                      void *context);

static inline bool may_be_pointer(uint64_t word, uint64_t alignment)
{
	return word >= 1 << 16 && word >> 48 == 0 && word % alignment == 0;
}

/* Holds searches that keep failing to a small part of the time. It begins as zeros. */
typedef struct {
	int64_t paid_ns; /* when the searches so far will have been made up for */
	int64_t began_ns;
} Patience;

/* If it gives true, search, and then call the second. */
bool patience_begin(Patience *patience);
void patience_end(Patience *patience);
