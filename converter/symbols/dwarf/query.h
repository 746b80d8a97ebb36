/* The addresses that are asked about, and what has been found out about each so far. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
	uint64_t address;
	uint32_t scope; /* the innermost one, in its unit's list; 0 if none is known */
	uint32_t file;  /* a number in its unit's line table */
	uint32_t line;
	bool has_line;
	bool has_unit;
} Query;

typedef struct {
	Query **items; /* by address */
	size_t count;
	/* Linkers move what they drop to address 0, from where it can reach over real code. */
	uint64_t code_start;
} Queries;

/* The index of the first query at or above `start`; `count` if code cannot start there. */
static inline size_t queries_from(const Queries *queries, uint64_t start)
{
	size_t low = 0, high = queries->count;

	if (start < queries->code_start)
		return high;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (queries->items[middle]->address < start)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static inline bool queries_is_below(const Queries *queries, size_t index, uint64_t end)
{
	return index < queries->count && queries->items[index]->address < end;
}
