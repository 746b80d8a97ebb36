/*
 * A tree of two levels from each page to the record of the run of pages that it is in, as jemalloc
 * and tcmalloc keep it. Its root is an array among their variables, and covers 48 bits.
 */
#pragma once

#include "agent/source/heap/allocators/variables.h"

typedef struct {
	uint8_t page_bits;
	uint8_t leaf_bits;
} PageMapShape;

typedef struct {
	uint64_t first_page; /* by number */
	uint64_t pages;
} PageRun;

typedef struct {
	const char *const *symbols; /* the names that the variable has had; the last is NULL */
	const PageMapShape *shapes; /* the last is zeros */
	/* What the record that an entry leads to says; or zeros. */
	PageRun (*read_run)(ProcessMemory *memory, uint64_t entry, unsigned page_bits);
} PageMapKind;

/* It begins as zeros. */
typedef struct {
	uint64_t root;
	PageMapShape shape;
	Patience patience;
} PageMap;

/*
 * Whether it is known, or can be found from the pages around this address. A root is believed once
 * it leads from two pages to records that begin or end at those very pages.
 */
bool page_map_find(PageMap *map, const PageMapKind *kind, const FoundAllocator *found,
                   ProcessMemory *memory, uint64_t address);

/* 0 if there is none. */
uint64_t page_map_entry(const PageMap *map, ProcessMemory *memory, uint64_t address);
