/*
 * jemalloc 5 writes nothing into or beside an object. Its page map leads to an extent, which is one
 * large object, or a slab of small ones with a bit for each. What a thread has cached counts there
 * as in use.
 */
#include <string.h>

#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/jemalloc_caches.h"
#include "agent/source/heap/allocators/names.h"
#include "agent/source/heap/allocators/page_map.h"

/* An entry of the map has a size class, a record's address and some flags. */
enum {
	ENTRY_CLASS_SHIFT = 48,
	ENTRY_IS_SLAB = 1,
	ENTRY_IS_INACTIVE = 7 << 2, /* from 5.3 */
	EXTENT_ALIGNMENT = 64,
	FREE_BITS = 64, /* their offset in a slab's record */
};

/* How its record begins. */
typedef struct {
	uint64_t bits;
	uint64_t address;
	uint64_t size; /* with a serial number in the bits below a page */
} Extent;

typedef struct {
	PageMap map;
	JemallocCaches caches;
} Books;

static const FunctionName own_functions[] = {
	{ "sdallocx", HEAP_FREE, USE_OWN },
	{ "dallocx", HEAP_FREE, USE_OWN },
	{ "mallocx", HEAP_MALLOC, USE_OWN },
	{ "rallocx", HEAP_REALLOC, USE_OWN },
	{ 0 },
};

/* A build may have any prefix: je_ in Redis, _rjem_ in Rust. */
static char *recognize(const HostModule *module)
{
	const char *name = heap_names_ending_with(module, "mallocx");

	return name ? g_strndup(name, strlen(name) - strlen("mallocx")) : NULL;
}

static uint64_t record_of(uint64_t entry)
{
	return entry % (UINT64_C(1) << ENTRY_CLASS_SHIFT) & -(uint64_t)EXTENT_ALIGNMENT;
}

static PageRun read_run(ProcessMemory *memory, uint64_t entry, unsigned page_bits)
{
	Extent extent = { 0 };

	if (entry >> ENTRY_CLASS_SHIFT <= UINT8_MAX && may_be_pointer(record_of(entry), WORD))
		process_memory_read(memory, record_of(entry), &extent, sizeof extent);
	return (PageRun){ extent.address >> page_bits, extent.size >> page_bits };
}

static const PageMapKind page_map_kind = {
	.symbols = (const char *const[]){ "arena_emap_global", "extents_rtree", NULL },
	.shapes = (const PageMapShape[]){ { 12, 18 }, { 16, 16 }, { 14, 17 }, { 0 } },
	.read_run = read_run,
};

/*
 * The record has a state of 0 just below the same size class as the map's, at a place that moved in
 * 5.1 and 5.3. That of a free extent in an earlier release matches at no place.
 */
static bool is_active(const Extent *extent, unsigned size_class)
{
	static const struct {
		uint8_t state;
		uint8_t size_class;
	} places[] = { { 16, 20 }, { 16, 18 }, { 15, 17 } };

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		unsigned width = places[i].size_class - places[i].state;

		if ((extent->bits >> places[i].state) % (256U << width) == size_class << width)
			return true;
	}
	return false;
}

/* From 64 bytes on there are four classes for each doubling. */
static uint64_t size_of_class(unsigned size_class, unsigned quantum)
{
	unsigned class_of_64 = quantum == 8 ? 7 : 4;

	if (size_class < class_of_64)
		return quantum == 8 ? 8 * (size_class + 1) : MAX(16 * size_class, 8);
	unsigned steps = size_class - class_of_64;

	return steps < 160 ? (uint64_t)(4 + steps % 4) << (4 + steps / 4) : 0;
}

/* Redis builds it with a quantum of 8. A slab is the fewest pages that its objects fill exactly. */
static uint64_t size_in_slab(unsigned size_class, uint64_t slab_size, uint64_t page_size)
{
	for (unsigned quantum = 16; quantum >= 8; quantum /= 2) {
		uint64_t size = size_of_class(size_class, quantum);

		if (size && size / MIN(size & -size, page_size) * page_size == slab_size)
			return size;
	}
	return 0;
}

/* The size may have been rounded up to any alignment that the address has, and then to a class. */
static bool may_be_for(uint64_t room, uint64_t slack, uint64_t address, uint64_t size)
{
	uint64_t most = MAX(size, 1) + MIN(address & -address, room) - 1;

	return size <= room && room <= most + most / 4 + slack;
}

static ObjectState look_in_slab(ProcessMemory *memory, uint64_t entry, const Extent *extent,
                                uint64_t page_size, uint64_t address, uint64_t size)
{
	uint64_t each = size_in_slab(entry >> ENTRY_CLASS_SHIFT, extent->size, page_size);

	if (!each)
		return OBJECT_UNKNOWN;
	uint64_t offset = address - extent->address, index = offset / each;

	if (offset % each || !may_be_for(each, 0, address, size) ||
	    process_memory_word(memory, record_of(entry) + FREE_BITS + index / 64 * WORD) >>
	                    index % 64 &
	            1)
		return OBJECT_FREE;
	return OBJECT_IN_USE;
}

static ObjectState look_at_extent(const PageMap *map, ProcessMemory *memory, uint64_t entry,
                                  uint64_t address, uint64_t size)
{
	uint64_t page_size = UINT64_C(1) << map->shape.page_bits;
	Extent extent;

	if (!record_of(entry) || entry & ENTRY_IS_INACTIVE ||
	    !process_memory_read(memory, record_of(entry), &extent, sizeof extent))
		return OBJECT_FREE;
	extent.size &= -page_size;
	if (!is_active(&extent, entry >> ENTRY_CLASS_SHIFT) ||
	    address - extent.address >= extent.size)
		return OBJECT_FREE;
	if (entry & ENTRY_IS_SLAB)
		return look_in_slab(memory, entry, &extent, page_size, address, size);
	/* It has one page more, and four at least, even for a small object that is being profiled.
	 */
	return address == extent.address && may_be_for(extent.size, 5 * page_size, address, size)
	               ? OBJECT_IN_USE
	               : OBJECT_FREE;
}

static ObjectState look_at(FoundAllocator *found, ProcessMemory *memory, uint64_t address,
                           uint64_t size)
{
	Books *books = found->state;

	if (!page_map_find(&books->map, &page_map_kind, found, memory, address))
		return OBJECT_UNKNOWN;
	uint64_t entry = page_map_entry(&books->map, memory, address);
	ObjectState state = look_at_extent(&books->map, memory, entry, address, size);

	if (state == OBJECT_IN_USE && jemalloc_caches_have(&books->caches, found, memory,
	                                                   entry >> ENTRY_CLASS_SHIFT, address))
		return OBJECT_FREE;
	return state;
}

const Allocator jemalloc_allocator = {
	.name = "jemalloc",
	.recognize = recognize,
	.functions =
		(const FunctionName *const[]){ c_functions, cxx_operators, own_functions, NULL },
	.state_size = sizeof(Books),
	.look = look_at,
};
