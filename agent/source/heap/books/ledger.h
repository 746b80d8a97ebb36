/*
 * The sampled objects of one watch that have not been found freed.
 *
 * The invariant: an object stands for `count` like it, and whatever drops one by lot raises the
 * count of the others to match. One from malloc holds its slot, through which the kernel tells of
 * its free. Mappings hold none, and never overlap.
 */
#pragma once

#include "agent/process/memory.h"
#include "agent/source/heap/books/books.h"

typedef struct Ledger Ledger;

Ledger *ledger_new(Books *books);
void ledger_free(Ledger *ledger);

/* It takes over the stack, and the slot, which it must have claimed. */
void ledger_add(Ledger *ledger, uint32_t slot, HeapStack *stack, int64_t born_ns, double count);
void ledger_unmap(Ledger *ledger, uint64_t address, uint64_t size);

/* Drops those whose free has been seen. */
void ledger_take_frees(Ledger *ledger);

typedef enum { LOOKS_FREED, LOOKS_CHANGED, LOOKS_UNCHANGED } Looks;

typedef struct {
	uint32_t endless_window; /* whose objects need no look; or 0 */
	double duty;
	int64_t now_ns;
	ProcessMemory *memory;
	/* `print` is 0 if none was taken. */
	Looks (*look)(void *context, uint64_t address, uint64_t size, uint64_t print);
	void *context;
} Audit;

/* Appends the Holdings that can be vouched for, and takes their bytes from the growth. Tells
 * whether any needed a look. */
bool ledger_audit(Ledger *ledger, const Audit *audit, double *growth, GArray *holdings);

/* If they take too much room, drops some of all ledgers' objects by lot, mostly the lightest. */
void ledgers_thin(Books *books);

bool ledger_is_empty(const Ledger *ledger);
