#include "agent/source/calls/counting_places.h"

#include "agent/probe/places.h"
#include "agent/probe/probe_group.h"
#include "agent/probe/ways_to.h"
#include "common/elf/go_entry.h"

/* Callers that are probed in a function's place. Singly, each takes long to remove. */
enum { MAX_WAYS_IN_BULK = 64, MAX_WAYS_SINGLY = 4 };

void counted_function_clear(void *pointer)
{
	CountedFunction *function = pointer;

	g_clear_pointer(&function->name, g_free);
	g_clear_pointer(&function->places, g_array_unref);
}

static void add_place(const CodeMap *map, CountedFunction *function, uint64_t address,
                      union call_probe probe)
{
	CountingPlace place = { .probe = probe };

	place.probe.to_function = (int64_t)(function->address - address);
	if (code_map_offset(map, address, &place.offset))
		g_array_append_val(function->places, place);
}

/* Of all the times that Go checks for room on the stack, one goes on into the function. */
static bool place_at_stack_check(CodeMap *map, CountedFunction *function, uint64_t after_check)
{
	Inspected last = { 0 };

	for (uint64_t at = function->address; at < after_check; at += last.effect.size)
		last = code_map_inspect(map, at);
	if (!last.facts.taken || last.facts.handling != PROBE_EMULATED)
		return false;
	add_place(map, function, last.address,
	          (union call_probe){ .condition = condition_opposite(last.facts.taken) });
	function->is_emulated = true;
	return true;
}

static void place_inside(CodeMap *map, CountedFunction *function, bool may_probe_calls)
{
	uint64_t start = function->address, address;
	EntryNeeds needs = { .max_sp_height = MAX_CALL_PROBE_AMOUNT * CALL_PROBE_WORD,
		             .may_be_a_call = may_probe_calls,
		             .is_go = map->sources.go != NULL };
	EntryPlace place;

	if (map->sources.go)
		start = go_entry_after_stack_check(map->image, start);
	if (place_at_stack_check(map, function, start) ||
	    !find_entry_place_in(map, start, needs, &place) ||
	    !load_segments_address_of(map->image->load_segments, map->image->load_segment_count,
	                              place.offset, &address))
		return;
	add_place(map, function, address,
	          (union call_probe){ .amount = place.sp_height / CALL_PROBE_WORD });
	function->is_emulated = place.is_emulated;
}

static void place_at_ways(const CodeMap *map, CountedFunction *function, const GArray *ways)
{
	g_array_set_size(function->places, 0);
	for (guint i = 0; i < ways->len; i++) {
		const Inspected *way = &g_array_index(ways, Inspected, i);
		bool is_call = way->effect.flow == FLOW_CALL;

		add_place(map, function, way->address,
		          (union call_probe){ .is_at_caller = is_call,
		                              .amount = is_call ? way->effect.size : 0 });
	}
	function->is_emulated = true;
}

/* A branch would also trap each time that it is not taken. */
static bool are_all_cheaper(const GArray *ways)
{
	for (guint i = 0; i < ways->len; i++) {
		const Effect *effect = &g_array_index(ways, Inspected, i).effect;

		if (effect->flow == FLOW_BRANCH || ABS(effect->distance) > MAX_CALL_PROBE_DISTANCE)
			return false;
	}
	return ways->len > 0;
}

static void move_to_callers(CodeMap *map, GPtrArray *stepped)
{
	g_autofree WaysTo *found = g_new0(WaysTo, stepped->len);

	for (guint i = 0; i < stepped->len; i++)
		found[i].function = ((CountedFunction *)stepped->pdata[i])->address;
	find_ways_to(map, found, stepped->len,
	             probes_come_in_bulk() ? MAX_WAYS_IN_BULK : MAX_WAYS_SINGLY);
	for (guint i = 0; i < stepped->len; i++) {
		if (are_all_cheaper(found[i].ways))
			place_at_ways(map, stepped->pdata[i], found[i].ways);
		g_array_unref(found[i].ways);
	}
}

void find_counting_places(const ElfImage *image, GArray *functions, bool may_probe_calls)
{
	g_autoptr(GPtrArray) stepped = g_ptr_array_new();
	g_auto(CodeMap) map;

	code_map_init(&map, image);
	for (guint i = 0; i < functions->len; i++) {
		CountedFunction *function = &g_array_index(functions, CountedFunction, i);

		function->places = g_array_new(FALSE, FALSE, sizeof(CountingPlace));
		if (map.arch)
			place_inside(&map, function, may_probe_calls);
		else
			add_place(&map, function, function->address, (union call_probe){ 0 });
		if (!function->is_emulated)
			g_ptr_array_add(stepped, function);
	}
	if (may_probe_calls)
		move_to_callers(&map, stepped);
}
