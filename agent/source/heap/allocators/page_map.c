#include "agent/source/heap/allocators/page_map.h"

#include "agent/source/heap/allocators/names.h"

enum { ADDRESS_BITS = 48, NEAR_PAGES = 2048, MAX_TRIED_ENTRIES = 16 };

typedef struct {
	const PageMapKind *kind;
	ProcessMemory *memory;
	PageMapShape shape;
	uint64_t first_page; /* of NEAR_PAGES in one leaf */
	size_t own_entry;    /* among those */
	uint64_t slot;       /* of the root, that was tried last */
} Search;

static uint64_t place_in_leaf(PageMapShape shape, uint64_t page)
{
	return page % (UINT64_C(1) << shape.leaf_bits) * WORD;
}

/* How many ends of a run agree with the leaf, if the entry of this page is for its first. */
static int count_proofs(const Search *search, uint64_t leaf, uint64_t page, uint64_t entry)
{
	PageRun run = search->kind->read_run(search->memory, entry, search->shape.page_bits);
	uint64_t last = page + run.pages - 1;

	if (run.first_page != page || !run.pages || (last ^ page) >> search->shape.leaf_bits)
		return 0;
	if (last == page)
		return 1;
	entry = process_memory_word(search->memory, leaf + place_in_leaf(search->shape, last));
	return search->kind->read_run(search->memory, entry, search->shape.page_bits).first_page ==
	                       page
	               ? 2
	               : 0;
}

static bool try_slot(void *context, uint64_t address, const uint64_t *words)
{
	Search *search = context;
	uint64_t leaf = words[0], entries[NEAR_PAGES];
	int tried = 0, proofs = 0;

	if (!may_be_pointer(leaf, WORD) ||
	    !process_memory_read(search->memory,
	                         leaf + place_in_leaf(search->shape, search->first_page), entries,
	                         sizeof entries))
		return false;
	/* Back from the page itself, whose run is the least likely to be stale. */
	for (size_t back = 0; back < NEAR_PAGES && tried < MAX_TRIED_ENTRIES && proofs < 2;
	     back++) {
		size_t i = (search->own_entry - back) % NEAR_PAGES;

		if (entries[i] && (!i || entries[i] != entries[i - 1])) {
			tried++;
			proofs += count_proofs(search, leaf, search->first_page + i, entries[i]);
		}
	}
	search->slot = address;
	return proofs >= 2;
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
	search->own_entry = page % NEAR_PAGES;
	search->first_page = page - search->own_entry;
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
		map->root = find_root(&(Search){ kind, memory, .shape = *shape }, range, address);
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
