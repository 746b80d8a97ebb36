#include "agent/probe/flow_graph.h"

#include "agent/probe/destination.h"
#include "common/unwind/code/analysis.h"

enum { MAX_NODES = 16384 };

typedef struct {
	CodeMap *map;
	Destinations destinations;
	GArray *nodes;
	GHashTable *by_address;
	GArray *extents; /* of all the nodes that have one */
	bool is_too_large;
} Builder;

static FlowNode *node_at(const Builder *builder, uint32_t index)
{
	return &g_array_index(builder->nodes, FlowNode, index);
}

static uint32_t find_node(const Builder *builder, uint64_t address)
{
	return GPOINTER_TO_UINT(
		g_hash_table_lookup(builder->by_address, GSIZE_TO_POINTER(address)));
}

static CodeRange extent_of(Builder *builder, uint64_t address)
{
	for (guint i = builder->extents->len; i-- > 0;)
		if (code_range_holds(g_array_index(builder->extents, CodeRange, i), address))
			return g_array_index(builder->extents, CodeRange, i);
	CodeRange extent = code_map_extent(builder->map, address);

	if (code_range_holds(extent, address))
		g_array_append_val(builder->extents, extent);
	return extent;
}

static bool goes_on(Builder *builder, const Inspected *code)
{
	CodeMap *map = builder->map;
	uint64_t next = code->address + code->effect.size;
	uint64_t callee = code->address + code->effect.distance;
	CodeRange extent = extent_of(builder, code->address);

	if (code->effect.flow != FLOW_CALL && code->effect.flow != FLOW_POINTER_CALL)
		return code->effect.flow <= FLOW_BRANCH;
	if (next == extent.end || (!extent.end && code_map_extent(map, next).start == next))
		return false;
	return code->effect.flow == FLOW_POINTER_CALL ||
	       !code_never_returns(&map->reader, code_map_extent(map, callee), callee);
}

/* Adds a whole run at once, so that most nodes come after those that lead to them. */
static uint32_t reach(Builder *builder, uint64_t address)
{
	for (uint64_t at = address; !find_node(builder, at);) {
		builder->is_too_large |= builder->nodes->len == MAX_NODES;
		if (builder->is_too_large)
			break;
		FlowNode node = { .code = code_map_inspect(builder->map, at) };
		bool has_next = goes_on(builder, &node.code);

		g_hash_table_insert(builder->by_address, GSIZE_TO_POINTER(at),
		                    GUINT_TO_POINTER(builder->nodes->len));
		at += has_next ? node.code.effect.size : 0;
		node.ways[WAY_ON] =
			has_next ? find_node(builder, at) ?: builder->nodes->len + 1 : NODE_NOWHERE;
		g_array_append_val(builder->nodes, node);
	}
	return find_node(builder, address);
}

static void link_jump(Builder *builder, uint32_t index)
{
	Inspected code = node_at(builder, index)->code;

	if (!has_direct_jump(&code.effect) && code.effect.flow != FLOW_TAIL_CALL)
		return;
	Destination destination = destination_of(&builder->destinations, &code);
	uint32_t target = destination.kind == LEADS_TO_ADDRESS ? reach(builder, destination.address)
	                  : destination.kind == LEADS_TO_FILLING ? NODE_FILLING
	                                                         : NODE_ELSEWHERE;

	node_at(builder, index)->ways[WAY_TAKEN] = target;
}

static bool has_table(const Builder *builder, CodeRange extent)
{
	for (guint i = NODE_ENTRY; i < builder->nodes->len; i++) {
		const Inspected *code = &node_at(builder, i)->code;

		if (code->effect.flow == FLOW_POINTER_JUMP &&
		    code_range_holds(extent, code->address))
			return true;
	}
	return false;
}

/* Takes in the first code that nothing is seen to reach. With a table, any may be reached. */
static bool add_landing(Builder *builder, CodeRange extent)
{
	bool is_any = has_table(builder, extent);
	guint count = builder->nodes->len;

	for (uint64_t at = extent.start; at < extent.end && !builder->is_too_large;) {
		uint32_t index = find_node(builder, at);
		Effect effect = index ? node_at(builder, index)->code.effect
		                      : code_reader_effect(&builder->map->reader, at);
		bool is_filler = effect.flow == FLOW_PADDING || effect.flow == FLOW_TRAP;

		if (!is_filler && (is_any || !index)) {
			index = reach(builder, at);
			node_at(builder, index)->is_landing = true;
		}
		if (!is_any && builder->nodes->len > count)
			break;
		at += effect.size;
	}
	return builder->nodes->len > count;
}

GArray *flow_graph_new(CodeMap *map, uint64_t entry)
{
	g_autoptr(GArray) nodes = g_array_new(FALSE, TRUE, sizeof(FlowNode));
	g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(CodeRange));
	g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
	Builder builder = { map, destinations_new(map), nodes, by_address, extents, false };
	guint linked = NODE_ENTRY, swept = 0;

	g_array_set_size(nodes, NODE_ENTRY);
	reach(&builder, entry);
	while (!builder.is_too_large && (linked < nodes->len || swept < extents->len)) {
		if (linked < nodes->len)
			link_jump(&builder, linked++);
		else if (!add_landing(&builder, g_array_index(extents, CodeRange, swept)))
			swept++;
	}
	return builder.is_too_large ? NULL : g_steal_pointer(&nodes);
}
