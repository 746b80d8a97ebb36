#include "agent/source/heap/books/books.h"

#include <bpf/bpf.h>

/* The others count the sweeps that have found the slot taken, with no record. */
enum { SWEEPS_TO_WAIT = 3, CLAIMED = UINT8_MAX };

const struct heap_object *books_claim(Books *books, uint32_t slot)
{
	if (slot >= HEAP_OBJECT_SLOTS || books->holds[slot] == CLAIMED ||
	    books->slots[slot].state == SLOT_EMPTY)
		return NULL;
	books->holds[slot] = CLAIMED;
	return &books->slots[slot];
}

void books_empty(Books *books, uint32_t slot)
{
	struct heap_object *object = &books->slots[slot];
	struct heap_key key = { object->address, object->heap };
	uint32_t found;

	/* A new object may just have taken that address, and its free would now go unseen. */
	if (object->state == SLOT_LIVE && object->watch_kind == WATCH_MALLOC &&
	    bpf_map_lookup_and_delete_elem(books->slots_by_address, &key, &found) == 0)
		books->slots[found % HEAP_OBJECT_SLOTS].state = SLOT_FREED;
	books->holds[slot] = 0;
	__atomic_store_n(&object->state, SLOT_EMPTY, __ATOMIC_RELEASE);
}

void books_sweep(Books *books)
{
	for (uint32_t slot = 0; slot < HEAP_OBJECT_SLOTS; slot++)
		if (books->holds[slot] != CLAIMED && books->slots[slot].state != SLOT_EMPTY &&
		    ++books->holds[slot] > SWEEPS_TO_WAIT)
			books_empty(books, slot);
}
