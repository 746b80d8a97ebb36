/*
 * Keeps large debug sections on disk, inflated, since inflating them is most of the work of naming.
 * It can only save time: an entry that is missing, damaged or cannot be written is just not used.
 */
#pragma once

#include "common/elf/image.h"

typedef struct {
	const BuildId *build_id;
	uint64_t size;    /* when inflated */
	uint32_t adler32; /* of the inflated bytes, from the end of the zlib stream */
} SectionKey;

/* NULL unless the cache has these very bytes. In both, SECTION_PADDING follows the contents. */
GBytes *section_cache_find(const SectionKey *key);
void section_cache_add(const SectionKey *key, GBytes *contents);
