#include "agent/source/heap/allocators/page_map.h"

#include "agent/source/heap/allocators/names.h"

enum { ADDRESS_BITS = 48, NEAR_PAGES = 2048, MAX_TRIED_ENTRIES = 8 };

typedef struct {
	const PageMapKind *kind;
	ProcessMemory *memory;
	PageMapShape shape;
	uint64_t first_page; /* of NEAR_PAGES in one leaf */
	uint64_t slot;       /* of the root, once it is found */
} Search;

static uint64_t place_in_leaf(PageMapShape shape, uint64_t page)
{
	return page % (UINT64_C(1) << shape.leaf_bits) * WORD;
}

static bool try_slot(void *context, uint64_t address, const uint64_t *words)
{
	Search *search = context;
	uint64_t entries[NEAR_PAGES];
	int tried = 0;

	if (!may_be_pointer(words[0], WORD) ||
	    !process_memory_read(search->memory,
	                         words[0] + place_in_leaf(search->shape, search->first_page),
	                         entries, sizeof entries))
		return false;
	for (size_t i = 0; i < NEAR_PAGES && tried < MAX_TRIED_ENTRIES; i++) {
		if (!entries[i] || (i && entries[i] == entries[i - 1]))
			continue;
		tried++;
		if (search->kind->first_page(search->memory, entries[i], search->shape.page_bits) ==
		    search->first_page + i) {
			search->slot = address;
			return true;
		}
	}
	return false;
}

/* The root takes up most of the range, which leaves few places for the slot of one address. */
static uint64_t find_root(Search *search, VariableRange range, uint64_t address)
{
	PageMapShape shape = search->shape;
	uint64_t root_size = (uint64_t)WORD << (ADDRESS_BITS - shape.page_bits - shape.leaf_bits);
	uint64_t page = address >> shape.page_bits, slot_offset = (page >> shape.leaf_bits) * WORD;

	if (range.end - range.start < root_size)
		return 0;
	range.start += slot_offset;
	range.end -= root_size - slot_offset - WORD;
	search->first_page = page - page % NEAR_PAGES;
	return variables_search(range, search->memory, try_slot, search)
	               ? search->slot - slot_offset
	               : 0;
}

static VariableRange range_of(const PageMapKind *kind, const FoundAllocator *found)
{
	const char *const *symbol = kind->symbols;

	while (symbol[1] && !heap_names_ending_with(found->module, *symbol))
		symbol++;
	return variables_range(found, *symbol);
}

bool page_map_find(PageMap *map, const PageMapKind *kind, const FoundAllocator *found,
                   ProcessMemory *memory, uint64_t address)
{
	if (map->root || address >> ADDRESS_BITS || !patience_begin(&map->patience))
		return map->root;
	VariableRange range = range_of(kind, found);

	for (const PageMapShape *shape = kind->shapes; shape->page_bits && !map->root; shape++) {
		map->shape = *shape;
		map->root = find_root(&(Search){ kind, memory, *shape, 0, 0 }, range, address);
	}
	patience_end(&map->patience);
	return map->root;
}

uint64_t page_map_entry(const PageMap *map, ProcessMemory *memory, uint64_t address)
{
	uint64_t page = address >> map->shape.page_bits;

	if (address >> ADDRESS_BITS)
		return 0;
	uint64_t leaf =
		process_memory_word(memory, map->root + (page >> map->shape.leaf_bits) * WORD);

	return leaf ? process_memory_word(memory, leaf + place_in_leaf(map->shape, page)) : 0;
}
