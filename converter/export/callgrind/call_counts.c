#include "converter/export/callgrind/call_counts.h"

typedef struct {
	uint32_t caller;
	uint32_t callee;
} Pair;

typedef struct {
	uint32_t entry;
	int64_t count;
} Count;

static GraphEntry first_visit(CallGraph *graph, CallNodeId node)
{
	GraphEntry entry = *call_graph_entry(graph, graph->own_entries[node]);
	GraphFunction function = *call_graph_function(graph, entry.function);

	function.visit = 1;
	entry.function = interner_add(&graph->functions, &function, NULL);
	return entry;
}

int64_t *call_counts_add(CallGraph *graph, MetricId calls)
{
	const CallTree *tree = graph->tree;
	g_autofree int64_t *values = call_tree_own_values(tree, calls);
	g_autofree Count *edges = g_new0(Count, tree->nodes.count + 1); /* by pair */
	g_autofree uint32_t *called = g_new0(uint32_t, tree->nodes.count + 1);
	g_auto(Interner) pairs;

	interner_init(&pairs, sizeof(Pair));
	for (CallNodeId node = 1; node <= tree->nodes.count; node++) {
		if (!values[node])
			continue;
		GraphEntry own = first_visit(graph, node);
		GraphEntry call = first_visit(graph, call_tree_node(tree, node).parent);
		Count *edge =
			&edges[interner_add(&pairs, &(Pair){ call.function, own.function }, NULL)];

		call.callee = own.function;
		edge->entry = edge->entry ?: interner_add(&graph->entries, &call, NULL);
		edge->count += values[node];
		called[node] = interner_add(&graph->entries, &own, NULL);
	}

	int64_t *counts = g_new0(int64_t, graph->entries.count + 1);
	for (CallNodeId node = 1; node <= tree->nodes.count; node++) {
		const GraphEntry *call = call_graph_entry(graph, graph->call_entries[node]);
		uint32_t pair = interner_find(&pairs, &(Pair){ call->function, call->callee });

		if (pair)
			graph->call_entries[node] = edges[pair].entry;
		counts[called[node]] += values[node];
	}
	for (uint32_t pair = 1; pair <= pairs.count; pair++)
		counts[edges[pair].entry] = edges[pair].count;
	return counts;
}
