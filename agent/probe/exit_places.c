/*
 * The exits are the cheapest cut between the entry and the returns. A probe can take every run of
 * an instruction, or one way of a branch, wherever the result is settled from there on.
 */
#include "agent/probe/min_cut.h"
#include "agent/probe/outlook.h"
#include "agent/probe/places.h"

/* A hit on each call; and having one more probe, however seldom it is hit. */
enum { EMULATED_COST = 1 << 20, STEPPED_COST = 8 * EMULATED_COST, PROBE_COST = 1 << 12 };

/* Each node is an arc between two vertices. These two are those of NODE_NOWHERE. */
enum { SOURCE, SINK };

typedef struct {
	const CodeMap *map;
	const FlowNode *nodes;
	const Outlook *outlooks;
	uint32_t count;
	uint32_t first_allowed; /* the nodes before it lead up to the entry's place */
} Choice;

static uint32_t before(uint32_t node)
{
	return 2 * node;
}

static uint32_t after(uint32_t node)
{
	return 2 * node + 1;
}

static uint32_t past_entry_place(const Choice *choice)
{
	uint32_t index = NODE_ENTRY;

	for (; choice->nodes[index].ways[WAY_ON] == index + 1; index++)
		if (choice->nodes[index].code.facts.handling == PROBE_EMULATED)
			break;
	if (choice->nodes[index].code.effect.flow == FLOW_RETURN)
		return index;
	return index + 1;
}

/* Of a probe at one node that tells what holds before another, or before the same. */
static int64_t cost_of(const Choice *choice, uint32_t probed, uint32_t told)
{
	const Outlook *outlook = &choice->outlooks[told];
	ProbeHandling handling = choice->nodes[probed].code.facts.handling;

	if (probed < choice->first_allowed || handling == PROBE_DOUBTFUL ||
	    outlook->result == RESULT_OPEN || outlook->sp_height < 0)
		return CANNOT_CUT;
	return PROBE_COST + (int64_t)(choice->outlooks[probed].runs *
	                              (handling == PROBE_EMULATED ? EMULATED_COST : STEPPED_COST));
}

static bool returns_from(const Choice *choice, uint32_t index)
{
	return choice->outlooks[index].result != RESULT_NEVER;
}

static void add_arcs(const Choice *choice, MinCut *cut, uint32_t index)
{
	const FlowNode *node = &choice->nodes[index];

	min_cut_add_arc(cut, before(index), after(index), cost_of(choice, index, index));
	if (index == NODE_ENTRY || node->is_landing)
		min_cut_add_arc(cut, SOURCE, before(index), CANNOT_CUT);
	if (index == NODE_FILLING || node->code.effect.flow == FLOW_RETURN)
		min_cut_add_arc(cut, after(index), SINK, CANNOT_CUT);
	for (unsigned way = 0; way < WAY_COUNT; way++) {
		uint32_t next = node->ways[way];

		if (returns_from(choice, next))
			min_cut_add_arc(cut, after(index), before(next),
			                node->code.facts.taken ? cost_of(choice, index, next)
			                                       : CANNOT_CUT);
	}
}

static bool add_place(const Choice *choice, GArray *places, uint32_t probed, uint32_t told,
                      BranchCondition condition)
{
	const Inspected *code = &choice->nodes[probed].code;
	ExitPlace place = { .is_emulated = code->facts.handling == PROBE_EMULATED,
		            .condition = condition,
		            .result = choice->outlooks[told].result,
		            .sp_height = choice->outlooks[told].sp_height };

	if (!code_map_offset(choice->map, code->address, &place.offset))
		return false;
	g_array_append_val(places, place);
	return true;
}

static bool add_places(const Choice *choice, const MinCut *cut, uint32_t index, GArray *places)
{
	const FlowNode *node = &choice->nodes[index];
	bool is_covered = !choice->outlooks[index].may_leave;

	if (min_cut_parts(cut, before(index), after(index)))
		is_covered &= add_place(choice, places, index, index, CONDITION_ALWAYS);
	for (unsigned way = 0; way < WAY_COUNT; way++) {
		uint32_t next = node->ways[way];
		BranchCondition taken = node->code.facts.taken;

		if (returns_from(choice, next) && min_cut_parts(cut, after(index), before(next)))
			is_covered &=
				add_place(choice, places, index, next,
			                  way == WAY_TAKEN ? taken : condition_opposite(taken));
	}
	return is_covered;
}

static bool choose(const Choice *choice, GArray *places)
{
	g_autoptr(MinCut) cut = min_cut_new(before(choice->count));
	bool are_all = true;

	for (uint32_t i = NODE_FILLING; i < choice->count; i++)
		if (returns_from(choice, i))
			add_arcs(choice, cut, i);
	if (!min_cut_solve(cut, SOURCE, SINK))
		return false;
	for (uint32_t i = NODE_ENTRY; i < choice->count; i++)
		are_all &= add_places(choice, cut, i, places);
	return are_all;
}

bool find_exit_places(const ElfImage *image, uint64_t address, ResultKind kind, GArray *places)
{
	g_auto(CodeMap) map;

	code_map_init(&map, image);
	g_autoptr(GArray) nodes = map.arch ? flow_graph_new(&map, address) : NULL;

	if (!nodes)
		return false;
	g_autofree Outlook *outlooks = outlooks_new(&map, nodes, kind == RESULT_IN_MEMORY);
	Choice choice = { &map, (const FlowNode *)nodes->data, outlooks, nodes->len, 0 };

	choice.first_allowed = past_entry_place(&choice);
	return choose(&choice, places);
}
