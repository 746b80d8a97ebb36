/*
 * Every byte of the file is tried as the start of a function's address, and of a distance to it.
 * Whatever matches and is not a plain call or jump rules the function out, also by chance.
 */
#include "agent/probe/ways_to.h"

enum {
	READ_SIZE = 64 << 10,
	SHORT_REACH = 128,
	MAX_DECODED_SIZE = 256 << 10,
	MAX_PADDING = 256,
};

typedef struct {
	CodeMap *map;
	GHashTable *open; /* the WaysTo that are not ruled out, by function */
	CodeRange span;   /* of those functions */
	guint max_ways;
	bool is_fixed; /* the file's addresses are final, and so can stand in its code */
} Search;

static WaysTo *open_at(const Search *search, uint64_t address)
{
	return code_range_holds(search->span, address)
	               ? g_hash_table_lookup(search->open, GSIZE_TO_POINTER(address))
	               : NULL;
}

static void rule_out(const Search *search, uint64_t address)
{
	WaysTo *function = open_at(search, address);

	if (!function)
		return;
	g_array_set_size(function->ways, 0);
	g_hash_table_remove(search->open, GSIZE_TO_POINTER(address));
}

/* Only from the start of its function is it sure where an instruction begins. */
static bool find_instruction_over(CodeMap *map, uint64_t address, Inspected *found)
{
	Stretch stretch = rule_sources_find(&map->sources, address);

	if (stretch.source != FROM_CFI || address - stretch.start > MAX_DECODED_SIZE)
		return false;
	for (uint64_t at = stretch.start; at <= address; at += found->effect.size)
		*found = code_map_inspect(map, at);
	return true;
}

static bool leads_to(const Inspected *code, uint64_t function)
{
	return (has_direct_jump(&code->effect) || code->effect.flow == FLOW_CALL) &&
	       code->address + code->effect.distance == function;
}

static void add_way(const Search *search, uint64_t address, const Inspected *way)
{
	WaysTo *function = open_at(search, address);

	if (function && leads_to(way, address) && way->facts.handling == PROBE_EMULATED &&
	    function->ways->len < search->max_ways)
		g_array_append_vals(function->ways, way, 1);
	else
		rule_out(search, address);
}

/* Zeros often end the padding before a function. */
static void take_distance_in_code(const Search *search, uint64_t at, int32_t distance)
{
	uint64_t target = at + sizeof distance + distance;
	Inspected way = { 0 };

	if (!open_at(search, target))
		return;
	bool is_decoded = find_instruction_over(search->map, at, &way);

	if (distance || (is_decoded && leads_to(&way, target)))
		add_way(search, target, &way);
}

static void take_distance_in_data(const Search *search, uint64_t at, int32_t distance)
{
	if (at % sizeof distance || !open_at(search, at + distance))
		return;
	const ElfSection *frames = elf_image_section(search->map->image, ".eh_frame");

	if (!frames || at - frames->address >= frames->size)
		rule_out(search, at + distance);
}

static bool search_segment(const Search *search, const LoadSegment *segment)
{
	g_autofree uint8_t *bytes = g_malloc(READ_SIZE + sizeof(uint64_t));

	for (uint64_t done = 0; done < segment->size; done += READ_SIZE) {
		uint64_t start = segment->address + done, word;
		size_t size = MIN(segment->size - done, READ_SIZE + sizeof word);

		memset(bytes + size, 0, READ_SIZE + sizeof word - size);
		if (elf_image_read_loaded(search->map->image, start, bytes, size) != size)
			return false;
		for (size_t i = 0; i < MIN(size, READ_SIZE); i++) {
			memcpy(&word, bytes + i, sizeof word);
			if (search->is_fixed || (start + i) % sizeof word == 0)
				rule_out(search, search->is_fixed ? (uint32_t)word : word);
			if (segment->executable)
				take_distance_in_code(search, start + i, (int32_t)word);
			else
				take_distance_in_data(search, start + i, (int32_t)word);
		}
	}
	return true;
}

static void search_short_jumps(const Search *search, uint64_t function)
{
	for (uint64_t at = function - SHORT_REACH - 1; at != function + SHORT_REACH; at++) {
		Inspected code = code_map_inspect(search->map, at), way;

		if (!leads_to(&code, function) || code.effect.size > 2)
			continue;
		if (!find_instruction_over(search->map, at, &way))
			rule_out(search, function);
		else if (leads_to(&way, function) && way.effect.size < sizeof(int32_t))
			add_way(search, function, &way);
	}
}

/* Assembly can run on into the next function. A call at the end of one does not return. */
static bool may_be_fallen_into(CodeMap *map, uint64_t function)
{
	Stretch before = rule_sources_find(&map->sources, function - 1);
	uint64_t gap = before.source == FROM_CFI ? function : before.start;
	Inspected code = { 0 };

	if (function - gap > MAX_PADDING || !find_instruction_over(map, gap - 1, &code))
		return true;
	bool goes_on = code.effect.flow <= FLOW_SYSTEM_CALL || code.effect.flow == FLOW_BRANCH;

	for (; gap < function; gap += code.effect.size) {
		code = code_map_inspect(map, gap);
		if (code.effect.flow != FLOW_PADDING && code.effect.flow != FLOW_TRAP)
			return true;
	}
	return goes_on;
}

static bool can_be_searched(const CodeMap *map)
{
	uint64_t size = 0;

	for (size_t i = 0; i < map->image->load_segment_count; i++)
		size += MIN(map->image->load_segments[i].size, MAX_SEARCHED_FILE_SIZE);
	return map->arch && map->arch->probing->has_plain_distances && !map->sources.go && size &&
	       size < MAX_SEARCHED_FILE_SIZE;
}

void find_ways_to(CodeMap *map, WaysTo *functions, size_t count, guint max_ways)
{
	g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL);
	Search search = { map, open, { UINT64_MAX, 0 }, max_ways, false };
	const ElfImage *image = map->image;
	bool is_read = true;

	for (WaysTo *at = functions; at < functions + count; at++) {
		at->ways = g_array_new(FALSE, FALSE, sizeof(Inspected));
		if (!can_be_searched(map) || may_be_fallen_into(map, at->function))
			continue;
		g_hash_table_insert(open, GSIZE_TO_POINTER(at->function), at);
		search.span = (CodeRange){ MIN(search.span.start, at->function),
			                   MAX(search.span.end, at->function + 1) };
		search.is_fixed = image->load_segments[0].address != 0;
		search_short_jumps(&search, at->function);
	}
	for (size_t i = 0; i < image->load_segment_count && g_hash_table_size(open); i++)
		is_read &= search_segment(&search, &image->load_segments[i]);
	for (size_t i = 0; i < count && !is_read; i++)
		rule_out(&search, functions[i].function);
}
