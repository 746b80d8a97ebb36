/*
 * The calls and jumps that lead to a function, where there is no other way to it. They can be
 * probed in its place when it has no cheap instruction of its own.
 */
#pragma once

#include "agent/probe/code_map.h"

enum { MAX_SEARCHED_FILE_SIZE = 32 << 20 }; /* of what is loaded */

typedef struct {
	uint64_t function;
	/*
	 * Of Inspected, which the kernel emulates. Empty if the function is exported, if its
	 * address is taken or kept anywhere, or if there are too many.
	 */
	GArray *ways;
} WaysTo;

/* Makes the `ways` of each. It reads the whole file, once. */
void find_ways_to(CodeMap *map, WaysTo *functions, size_t count, guint max_ways);
