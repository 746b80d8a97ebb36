/* What all ledgers share: the kernel's slots, and the stacks. */
#pragma once

#include "agent/source/heap/books/stacks.h"
#include "bpf/source/heap/shared.h"

typedef struct {
	struct heap_object *slots;
	int slots_by_address; /* a descriptor */
	HeapStacks stacks;
	GPtrArray *ledgers;
	size_t object_count; /* in those */
	uint8_t holds[HEAP_OBJECT_SLOTS];
} Books;

/* For a slot that a record has named. NULL if it is no longer that record's. */
const struct heap_object *books_claim(Books *books, uint32_t slot);
void books_empty(Books *books, uint32_t slot);

/* Empties the slots whose records were lost. Call it when no record is waiting. */
void books_sweep(Books *books);
