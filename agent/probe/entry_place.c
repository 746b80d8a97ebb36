/*
 * An instruction runs once for each call if the entry leads straight to it, and nothing jumps to
 * it or to those before it. A jump to the entry itself is a call, as it is at the first byte.
 */
#include "agent/probe/places.h"

enum {
	MAX_PASSED_INSTRUCTIONS = 32,
	MAX_SWEPT_SIZE = 256 << 10,
	MAX_PARTS = 64,
	/* Assembly shares code with its neighbours: mempcpy jumps into memcpy. */
	NEIGHBOURHOOD = 1024,
};

typedef struct {
	Inspected next;
	Heights heights;
	uint64_t holders[PLACED_ARGUMENTS]; /* of each argument, a bit for each register */
} Approach;

static Approach approach_begin(CodeMap *map, uint64_t address)
{
	Approach approach = { code_map_inspect(map, address), HEIGHTS_AT_ENTRY, { 0 } };

	for (unsigned i = 0; i < PLACED_ARGUMENTS; i++)
		approach.holders[i] = UINT64_C(1) << map->arch->probing->arguments[i];
	return approach;
}

static bool can_pass(const Arch *arch, const Inspected *next, EntryNeeds needs)
{
	bool hides_caller = arch->link != NO_REGISTER && next->facts.written >> arch->link & 1;

	return next->effect.flow <= FLOW_PADDING && next->facts.written != UINT64_MAX &&
	       !hides_caller && !(needs.is_go && next->facts.follows_pointer);
}

/* False if what is needed is lost on the way. */
static bool pass(CodeMap *map, Approach *approach, EntryNeeds needs)
{
	const Inspected *next = &approach->next;
	const Move *copy = find_copy(&next->effect);
	bool is_kept = can_pass(map->arch, next, needs);

	for (unsigned i = 0; i < needs.arguments; i++) {
		uint64_t *holders = &approach->holders[i];
		bool is_copied = copy && *holders >> copy->base & 1;

		*holders = is_copied ? *holders | next->facts.written
		                     : *holders & ~next->facts.written;
		is_kept &= *holders != 0;
	}
	approach->heights = heights_after(approach->heights, map->arch, &next->effect);
	approach->next = code_map_inspect(map, next->address + next->effect.size);
	return is_kept && approach->heights.sp >= 0 &&
	       approach->heights.sp <= needs.max_sp_height &&
	       approach->heights.sp % sizeof(uint64_t) == 0;
}

static bool is_cheap(const Inspected *next, EntryNeeds needs)
{
	bool is_call = next->effect.flow == FLOW_CALL || next->effect.flow == FLOW_POINTER_CALL;
	bool may_run_again = needs.is_go && !is_call && next->facts.written;

	return next->facts.handling == PROBE_EMULATED && !may_run_again &&
	       (needs.may_be_a_call || !is_call);
}

typedef struct {
	CodeMap *map;
	CodeRange function;
	CodeRange passed;           /* where nothing may land */
	CodeRange parts[MAX_PARTS]; /* elsewhere, that it jumps to */
	size_t part_count;
	bool is_entered;
	bool has_unseen_jumps;
} Sweep;

static void add_part(Sweep *sweep, uint64_t address)
{
	for (size_t i = 0; i < sweep->part_count; i++)
		if (code_range_holds(sweep->parts[i], address))
			return;
	CodeRange part = code_map_extent(sweep->map, address);

	if (!part.end)
		part = (CodeRange){ address, address + NEIGHBOURHOOD };
	if (sweep->part_count < MAX_PARTS && part.end - part.start <= MAX_SWEPT_SIZE)
		sweep->parts[sweep->part_count++] = part;
	else
		sweep->has_unseen_jumps = true;
}

/* A part that jumps back is the function's cold part. Any other is a function that it ends with. */
static void sweep_over(Sweep *sweep, CodeRange range, bool is_neighbour)
{
	bool is_function = !is_neighbour && range.start == sweep->function.start;
	bool is_own = is_function, has_table = false;

	for (uint64_t at = range.start; at < range.end;) {
		Effect effect = code_reader_effect(&sweep->map->reader, at);
		uint64_t target = at + effect.distance;
		bool is_inside = code_range_holds(sweep->function, target);

		has_table |= effect.flow == FLOW_POINTER_JUMP;
		if (has_direct_jump(&effect) || effect.flow == FLOW_CALL)
			sweep->is_entered |= code_range_holds(sweep->passed, target);
		if (has_direct_jump(&effect) && is_function && !is_inside)
			add_part(sweep, target);
		is_own |= has_direct_jump(&effect) && is_inside && target != sweep->function.start;
		at += effect.size;
	}
	sweep->has_unseen_jumps |= has_table && is_own && !is_neighbour;
}

/* No case of a switch and no loop leads back to where the frame is built. */
static bool builds_frame(const Arch *arch, const Approach *approach)
{
	return heights_after(approach->heights, arch, &approach->next.effect).sp >
	       approach->heights.sp;
}

static bool is_only_way(CodeMap *map, uint64_t entry, const Approach *approach)
{
	Sweep sweep = { map, code_map_extent(map, entry),
		        .passed = { entry + 1, approach->next.address + 1 } };
	CodeRange *function = &sweep.function;

	if (!function->end || function->end - function->start > MAX_SWEPT_SIZE) {
		*function = (CodeRange){ entry, entry + MAX_UNSIZED_REACH };
		sweep.has_unseen_jumps = true;
	}
	sweep_over(&sweep, *function, false);
	for (size_t i = 0; i < sweep.part_count; i++)
		sweep_over(&sweep, sweep.parts[i], false);
	sweep_over(&sweep, (CodeRange){ entry - MIN(entry, NEIGHBOURHOOD), entry }, true);
	sweep_over(&sweep, (CodeRange){ function->end, function->end + NEIGHBOURHOOD }, true);
	return code_range_holds(*function, approach->next.address) && !sweep.is_entered &&
	       (!sweep.has_unseen_jumps || builds_frame(map->arch, approach));
}

static Approach find_cheapest(CodeMap *map, uint64_t address, EntryNeeds needs)
{
	Approach first = approach_begin(map, address), approach = first;

	for (int passed = 0; !is_cheap(&approach.next, needs); passed++)
		if (passed == MAX_PASSED_INSTRUCTIONS || !pass(map, &approach, needs))
			return first;
	return approach.next.address == address || is_only_way(map, address, &approach) ? approach
	                                                                                : first;
}

bool find_entry_place_in(CodeMap *map, uint64_t address, EntryNeeds needs, EntryPlace *place)
{
	if (!map->arch || needs.arguments > PLACED_ARGUMENTS)
		return false;
	Approach approach = find_cheapest(map, address, needs);
	const Inspected *found = &approach.next;
	Cursor code = code_reader_at(&map->reader, found->address, MAX_STEP_SIZE);

	*place = (EntryPlace){ .is_emulated = found->facts.handling == PROBE_EMULATED,
		               .sp_height = approach.heights.sp };
	for (unsigned i = 0; i < needs.arguments; i++)
		place->arguments[i] = __builtin_ctzll(approach.holders[i]);
	return code_map_offset(map, found->address, &place->offset) &&
	       (found->effect.flow != FLOW_CALL || needs.may_be_a_call) &&
	       (!map->arch->can_be_probed || map->arch->can_be_probed(code));
}

bool find_entry_place(const ElfImage *image, uint64_t address, unsigned arguments,
                      EntryPlace *place)
{
	g_auto(CodeMap) map;

	code_map_init(&map, image);
	return find_entry_place_in(
		&map, address,
		(EntryNeeds){ .arguments = arguments, .max_sp_height = MAX_STACK_SIZE }, place);
}
