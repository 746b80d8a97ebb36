#include "converter/export/callgrind/call_graph.h"

typedef struct {
	CallGraph *graph;
	GHashTable *visits; /* how often each name is on the path to the current node */
	const char *group;  /* of the current node, or NULL */
} Walk;

static uint32_t count_visit(Walk *walk, const char *name, int change)
{
	int visits = GPOINTER_TO_INT(g_hash_table_lookup(walk->visits, name)) + change;

	g_hash_table_insert(walk->visits, (char *)name, GINT_TO_POINTER(visits));
	return visits;
}

static uint32_t add_function(Walk *walk, const CallSite *site)
{
	GraphFunction function = {
		.name = site->name.distinct,
		.file = site->function_file,
		.object = walk->group ?: site->module,
		.start_line = site->start_line,
		.visit = count_visit(walk, site->name.distinct, 1),
	};

	return interner_add(&walk->graph->functions, &function, NULL);
}

static void add_own_entry(CallGraph *graph, CallNodeId node, const CallSite *site,
                          uint32_t function)
{
	GraphEntry entry = { .file = site->file, .line = site->line, .function = function };

	graph->own_entries[node] = interner_add(&graph->entries, &entry, NULL);
}

static bool repeats_parent(const CallTree *tree, CallNodeId node)
{
	CallNodeId parent = call_tree_node(tree, node).parent;

	return call_tree_site(tree, node)->name.distinct ==
	       call_tree_site(tree, parent)->name.distinct;
}

static void enter(Walk *walk, CallNodeId node)
{
	CallGraph *graph = walk->graph;
	const CallSite *site = call_tree_site(graph->tree, node);
	CallNodeId parent = call_tree_node(graph->tree, node).parent;
	GraphEntry call = *call_graph_entry(graph, graph->own_entries[parent]);

	if (!parent)
		walk->group = site->is_group ? site->name.distinct : NULL;
	if (repeats_parent(graph->tree, node)) {
		add_own_entry(graph, node, site, call.function);
		return;
	}
	call.callee = add_function(walk, site);
	add_own_entry(graph, node, site, call.callee);
	if (!site->is_group)
		graph->call_entries[node] = interner_add(&graph->entries, &call, NULL);
}

static void leave(Walk *walk, CallNodeId node)
{
	const CallTree *tree = walk->graph->tree;

	if (!repeats_parent(tree, node))
		count_visit(walk, call_tree_site(tree, node)->name.distinct, -1);
}

CallGraph *call_graph_new(const CallTree *tree)
{
	CallGraph *graph = g_new(CallGraph, 1);
	g_auto(CallChildren) children = call_tree_children(tree);
	g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
	Walk walk = { .graph = graph, .visits = visits };
	CallSite root = call_tree_make_site(tree, CALL_GRAPH_ROOT_NAME, SITE_GROUP);

	graph->tree = tree;
	graph->own_entries = g_new0(uint32_t, tree->nodes.count + 1);
	graph->call_entries = g_new0(uint32_t, tree->nodes.count + 1);
	interner_init(&graph->functions, sizeof(GraphFunction));
	interner_init(&graph->entries, sizeof(GraphEntry));

	add_own_entry(graph, 0, &root, add_function(&walk, &root));
	for (CallNodeId node = children.first[0]; node;) {
		enter(&walk, node);
		CallNodeId next = children.first[node];
		for (; !next && node; node = call_tree_node(tree, node).parent) {
			leave(&walk, node);
			next = children.next[node];
		}
		node = next;
	}
	return graph;
}

void call_graph_free(CallGraph *graph)
{
	if (!graph)
		return;
	interner_clear(&graph->functions);
	interner_clear(&graph->entries);
	g_free(graph->own_entries);
	g_free(graph->call_entries);
	g_free(graph);
}

int64_t *call_graph_costs(const CallGraph *graph, int64_t *own_values)
{
	const CallTree *tree = graph->tree;
	int64_t *costs = g_new0(int64_t, graph->entries.count + 1);

	for (CallNodeId node = 0; node <= tree->nodes.count; node++)
		costs[graph->own_entries[node]] += own_values[node];
	call_tree_add_up(tree, own_values);
	for (CallNodeId node = 1; node <= tree->nodes.count; node++)
		if (graph->call_entries[node])
			costs[graph->call_entries[node]] += own_values[node];
	return costs;
}
