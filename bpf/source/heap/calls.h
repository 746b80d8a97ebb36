/* The shapes of an allocator's functions. Arguments after those shown do not matter. */
#pragma once

enum heap_call {
	HEAP_MALLOC,         /* (size) */
	HEAP_CALLOC,         /* (count, size) */
	HEAP_MEMALIGN,       /* (alignment, size) */
	HEAP_POSIX_MEMALIGN, /* (where to put the address, alignment, size), and gives 0 */
	HEAP_REALLOC,        /* (address, size) */
	HEAP_FREE,           /* (address) */
	HEAP_MAP,            /* (address, size, protection, flags) */
	HEAP_REMAP,          /* (address, size, new size) */
	HEAP_UNMAP,          /* (address, size) */
	HEAP_RETURN,         /* of any of them */
};
