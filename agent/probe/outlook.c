/* Each fact goes from unseen to a value, and from there only to unknown, so the sweeps end. */
#include "agent/probe/outlook.h"

enum { HEIGHT_UNSEEN = INT32_MAX, GUESSING_SWEEPS = 8 };

/* Compilers let the likely way fall through, and an allocator seldom fails. */
enum { ODDS_OF_FAILING = 1, ODDS_TAKEN = 32, ODDS_ON = 64 };

typedef struct {
	CodeMap *map;
	const FlowNode *nodes;
	uint32_t count;
	bool stores_result;
	Outlook *outlooks;
} Analysis;

static bool join_height(int32_t *height, int32_t other)
{
	int32_t before = *height;

	if (other != HEIGHT_UNSEEN && other != before)
		*height = before == HEIGHT_UNSEEN ? other : HEIGHT_UNKNOWN;
	return *height != before;
}

static bool join_result(uint8_t *result, uint8_t other)
{
	uint8_t before = *result;

	if (other != RESULT_NEVER && other != before)
		*result = before == RESULT_NEVER ? other : RESULT_OPEN;
	return *result != before;
}

static uint8_t result_before(const Analysis *analysis, const Inspected *code, uint8_t after)
{
	const Move *copy = find_copy(&code->effect);
	bool calls = code->effect.flow >= FLOW_SYSTEM_CALL && code->effect.flow <= FLOW_CALL;

	if (after == RESULT_NEVER || after == RESULT_OPEN)
		return after;
	if (calls || (analysis->stores_result && code->facts.follows_pointer))
		return RESULT_OPEN;
	if (after == RESULT_ZERO || !(code->facts.written >> after & 1))
		return after;
	if (copy && copy->reg == after && copy->base != analysis->map->arch->sp)
		return copy->base;
	return code->facts.writes_zero ? RESULT_ZERO : RESULT_OPEN;
}

static int32_t height_before(const Arch *arch, const Effect *effect, int32_t after)
{
	int32_t growth = heights_after(HEIGHTS_AT_ENTRY, arch, effect).sp;

	if (after == HEIGHT_UNSEEN)
		return after;
	return growth == HEIGHT_UNKNOWN ? growth : height_plus(after, -(int64_t)growth);
}

static bool look_back(const Analysis *analysis, uint32_t index)
{
	const FlowNode *node = &analysis->nodes[index];
	Outlook *outlook = &analysis->outlooks[index];
	bool has_changed = false;

	for (unsigned way = 0; way < WAY_COUNT; way++) {
		const Outlook *next = &analysis->outlooks[node->ways[way]];

		has_changed |= join_result(&outlook->result,
		                           result_before(analysis, &node->code, next->result));
		has_changed |= join_height(
			&outlook->sp_height,
			height_before(analysis->map->arch, &node->code.effect, next->sp_height));
	}
	return has_changed;
}

static Outlook first_outlook(const Analysis *analysis, uint32_t index)
{
	const ProbeArch *probing = analysis->map->arch->probing;
	FlowKind flow = analysis->nodes[index].code.effect.flow;

	if (index == NODE_FILLING)
		return (Outlook){ .result = analysis->stores_result ? RESULT_OPEN
			                                            : probing->arguments[0] };
	if (flow == FLOW_RETURN)
		return (Outlook){ .result = probing->result };
	if (index == NODE_ELSEWHERE || flow == FLOW_POINTER_JUMP)
		return (Outlook){ .result = RESULT_OPEN, .sp_height = HEIGHT_UNKNOWN };
	return (Outlook){ .result = RESULT_NEVER, .sp_height = HEIGHT_UNSEEN };
}

static void follow_backwards(const Analysis *analysis)
{
	for (uint32_t i = 0; i < analysis->count; i++)
		analysis->outlooks[i] = first_outlook(analysis, i);
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		for (uint32_t i = analysis->count; i-- > NODE_ENTRY;)
			has_changed |= look_back(analysis, i);
	}
}

static bool look_ahead(const Analysis *analysis, Heights *heights, uint32_t index)
{
	const FlowNode *node = &analysis->nodes[index];
	bool has_changed = false;

	if (heights[index].sp == HEIGHT_UNSEEN)
		return false;
	Heights after = heights_after(heights[index], analysis->map->arch, &node->code.effect);

	for (unsigned way = 0; way < WAY_COUNT; way++) {
		has_changed |= join_height(&heights[node->ways[way]].sp, after.sp);
		has_changed |= join_height(&heights[node->ways[way]].fp, after.fp);
	}
	return has_changed;
}

/* While a frame stands, a jump through a pointer is a switch, whose cases are in its function. */
static bool may_leave(const Analysis *analysis, const FlowNode *node, int32_t height)
{
	if (node->code.effect.flow != FLOW_POINTER_JUMP)
		return node->ways[WAY_TAKEN] == NODE_ELSEWHERE;
	return !node->is_landing || height == 0 || height == HEIGHT_UNSEEN ||
	       !code_map_extent(analysis->map, node->code.address).end;
}

/* Where the stack pointer is put back from the frame pointer, only the way in tells its height. */
static void follow_forwards(const Analysis *analysis)
{
	g_autofree Heights *heights = g_new(Heights, analysis->count);

	for (uint32_t i = 0; i < analysis->count; i++)
		heights[i] = i == NODE_ENTRY ? HEIGHTS_AT_ENTRY
		                             : (Heights){ HEIGHT_UNSEEN, HEIGHT_UNSEEN };
	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		for (uint32_t i = NODE_ENTRY; i < analysis->count; i++)
			has_changed |= look_ahead(analysis, heights, i);
	}
	for (uint32_t i = NODE_ENTRY; i < analysis->count; i++) {
		Outlook *outlook = &analysis->outlooks[i];

		outlook->may_leave = may_leave(analysis, &analysis->nodes[i], heights[i].sp);
		if (outlook->sp_height == HEIGHT_UNKNOWN && heights[i].sp != HEIGHT_UNSEEN)
			outlook->sp_height = heights[i].sp;
	}
}

static int odds_of(const Analysis *analysis, const FlowNode *node, unsigned way)
{
	uint8_t result = analysis->outlooks[node->ways[way]].result;

	if (result == RESULT_NEVER)
		return 0;
	if (result == RESULT_ZERO && !analysis->stores_result)
		return ODDS_OF_FAILING;
	return way == WAY_TAKEN ? ODDS_TAKEN : ODDS_ON;
}

static double chance_of(const Analysis *analysis, const FlowNode *node, unsigned way)
{
	int odds = odds_of(analysis, node, way);

	return odds ? (double)odds / (odds + odds_of(analysis, node, !way)) : 0;
}

/* Lets one call flow through. What goes to an earlier node waits for the next sweep. */
static void guess_runs(const Analysis *analysis)
{
	g_autofree double *waiting = g_new0(double, analysis->count);

	waiting[NODE_ENTRY] = 1;
	for (int sweep = 0; sweep < GUESSING_SWEEPS; sweep++) {
		for (uint32_t i = NODE_ENTRY; i < analysis->count; i++) {
			const FlowNode *node = &analysis->nodes[i];
			double runs = waiting[i];

			waiting[i] = 0;
			analysis->outlooks[i].runs += runs;
			for (unsigned way = 0; way < WAY_COUNT; way++)
				waiting[node->ways[way]] += runs * chance_of(analysis, node, way);
		}
	}
}

Outlook *outlooks_new(CodeMap *map, const GArray *nodes, bool stores_result)
{
	Analysis analysis = { map, (const FlowNode *)nodes->data, nodes->len, stores_result,
		              g_new0(Outlook, nodes->len) };

	follow_backwards(&analysis);
	follow_forwards(&analysis);
	guess_runs(&analysis);
	return analysis.outlooks;
}
