/*
 * An address space as an array of mappings, sorted and apart. The elements are the caller's own
 * structs, which begin with the three numbers `start`, `end` and `offset`.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#define ASSERT_IS_MAPPING(Type) \
	G_STATIC_ASSERT(offsetof(Type, start) == 0 && offsetof(Type, end) == 8 && \
	                offsetof(Type, offset) == 16)

guint mappings_first_ending_after(GArray *mappings, uint64_t address);

/* The element that holds the address, or NULL. */
void *mappings_find(GArray *mappings, uint64_t address);

/*
 * Makes `address` a boundary, by copying the mapping around it if there is one. Gives the index of
 * the first mapping at or after it.
 */
guint mappings_split_at(GArray *mappings, uint64_t address);
