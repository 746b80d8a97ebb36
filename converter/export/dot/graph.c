#include "converter/export/dot/graph.h"

#include "converter/profile/tree_costs.h"

enum { MAX_NODES = 80, MAX_EDGES = 200 };
#define LEAST_NODE_SHARE 0.005
#define LEAST_EDGE_SHARE 0.001

/* A function is one node, whether it was called or inlined. */
typedef struct {
	const char *name;
	const char *module;
	const char *file;
	uint32_t line;
	uint32_t is_group;
} NodeKey;

typedef struct {
	uint32_t key;
	double weight;
} Candidate;

typedef struct {
	const CallTree *tree;
	CostNode *nodes;   /* by CallNodeId */
	GArray *sites;     /* of CallSite, by key */
	uint32_t *numbers; /* by key: the node's index + 1, or 0 if it is pruned */
} Builder;

static void assign_keys(Builder *builder, const int64_t *own_values)
{
	const CallTree *tree = builder->tree;
	g_auto(Interner) keys;

	interner_init(&keys, sizeof(NodeKey));
	g_array_set_size(builder->sites, 1);
	for (CallNodeId id = 1; id <= tree->nodes.count; id++) {
		const CallSite *site = call_tree_site(tree, id);
		NodeKey key = { site->name.distinct, site->module, site->line ? site->file : NULL,
			        site->line, site->is_group };
		bool added;

		builder->nodes[id] =
			(CostNode){ call_tree_node(tree, id).parent,
			            interner_add(&keys, &key, &added), own_values[id] };
		if (added)
			g_array_append_vals(builder->sites, site, 1);
	}
}

static int compare_candidates(const void *left, const void *right)
{
	const Candidate *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

/* Own cost weighs most, or a long chain of callers would crowd out the code that does the work. */
static void choose_nodes(Builder *builder, DotGraph *graph)
{
	guint key_count = builder->sites->len;
	g_autofree Cost *costs =
		tree_costs(builder->nodes, builder->tree->nodes.count + 1, key_count);
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));

	for (uint32_t key = 1; key < key_count; key++)
		if (costs[key].total)
			g_array_append_vals(
				candidates,
				&(Candidate){ key, (double)costs[key].self +
			                                   (double)costs[key].total / 10 },
				1);
	g_array_sort(candidates, compare_candidates);
	for (guint i = 0; i < candidates->len; i++) {
		uint32_t key = g_array_index(candidates, Candidate, i).key;
		DotNode node = { g_array_index(builder->sites, CallSite, key), costs[key].self,
			         .total = costs[key].total };

		if (graph->nodes->len < MAX_NODES &&
		    (double)node.total >= LEAST_NODE_SHARE * (double)graph->total) {
			builder->numbers[key] = g_array_append_val(graph->nodes, node)->len;
		} else {
			graph->pruned_nodes++;
			graph->pruned_cost += node.self;
		}
	}
}

/* A waker's frames were at work. Their nodes lose their keys here, so they count for nothing. */
static void add_waits(const Builder *builder, MetricId metric, DotGraph *graph)
{
	guint count = builder->tree->nodes.count + 1;
	g_auto(NodeWaits) waits = node_waits_of(builder->tree, metric, false);
	g_autofree CallNodeId *marks = waits_find_waker_marks(builder->tree);
	g_autofree CostNode *nodes = g_new0(CostNode, count);

	for (WaitState state = 0; state < STATE_COUNT; state++) {
		if (!waits.by_state[state])
			continue;
		for (CallNodeId id = 1; id < count; id++)
			nodes[id] =
				(CostNode){ builder->nodes[id].parent,
				            marks[id] && marks[id] != id ? 0
				                                         : builder->nodes[id].key,
				            waits.by_state[state][id] };
		g_autofree Cost *costs = tree_costs(nodes, count, builder->sites->len);
		for (uint32_t key = 1; key < builder->sites->len; key++)
			if (builder->numbers[key])
				g_array_index(graph->nodes, DotNode, builder->numbers[key] - 1)
					.waits[state] = costs[key].total;
	}
}

static int compare_edges(const void *left, const void *right)
{
	const DotEdge *a = left, *b = right;

	return (a->cost < b->cost) - (a->cost > b->cost);
}

/* Gives each node of the tree the key of the edge that leads to it, and adds those up. */
static GArray *find_edges(Builder *builder)
{
	uint32_t count = builder->tree->nodes.count + 1;
	g_autofree uint32_t *nearest =
		g_new0(uint32_t, count); /* the number of the last one kept */
	g_autofree bool *is_kept = g_new0(bool, count);
	GArray *edges = g_array_new(FALSE, FALSE, sizeof(DotEdge));
	g_auto(Interner) keys;

	interner_init(&keys, 2 * sizeof(uint32_t));
	for (CallNodeId id = 1; id < count; id++) {
		CostNode *node = &builder->nodes[id];
		uint32_t ends[] = { nearest[node->parent], builder->numbers[node->key] };
		bool added;

		is_kept[id] = ends[1];
		nearest[id] = ends[1] ?: ends[0];
		node->key = 0;
		if (!ends[0] || !ends[1])
			continue;
		node->key = interner_add(&keys, ends, &added);
		if (added)
			g_array_append_vals(
				edges, &(DotEdge){ .from = ends[0] - 1, .to = ends[1] - 1 }, 1);
		g_array_index(edges, DotEdge, node->key - 1).skips |= !is_kept[node->parent];
	}
	g_autofree Cost *costs = tree_costs(builder->nodes, count, keys.count + 1);
	for (guint i = 0; i < edges->len; i++)
		g_array_index(edges, DotEdge, i).cost = costs[i + 1].total;
	g_array_sort(edges, compare_edges);
	return edges;
}

static void choose_edges(Builder *builder, DotGraph *graph)
{
	g_autoptr(GArray) edges = find_edges(builder);
	bool has_caller[MAX_NODES] = { false };

	for (guint i = 0; i < edges->len; i++) {
		DotEdge edge = g_array_index(edges, DotEdge, i);
		bool is_heavy = i < MAX_EDGES &&
		                (double)edge.cost >= LEAST_EDGE_SHARE * (double)graph->total;

		if (!edge.cost)
			break;
		/* A node without its callers would look like a root. */
		if (is_heavy || (!has_caller[edge.to] && edge.from != edge.to))
			g_array_append_val(graph->edges, edge);
		else
			graph->pruned_edges++;
		has_caller[edge.to] |= edge.from != edge.to;
	}
}

DotGraph dot_graph_of(const CallTree *tree, MetricId metric)
{
	g_autofree int64_t *own_values = call_tree_own_values(tree, metric);
	g_autofree CostNode *nodes = g_new0(CostNode, tree->nodes.count + 1);
	g_autofree uint32_t *numbers = g_new0(uint32_t, tree->sites.count + 1);
	g_autoptr(GArray) sites = g_array_new(FALSE, TRUE, sizeof(CallSite));
	Builder builder = { tree, nodes, sites, numbers };
	DotGraph graph = {
		.nodes = g_array_new(FALSE, FALSE, sizeof(DotNode)),
		.edges = g_array_new(FALSE, FALSE, sizeof(DotEdge)),
		.total = profile_total(tree->profile, metric),
	};

	assign_keys(&builder, own_values);
	choose_nodes(&builder, &graph);
	add_waits(&builder, metric, &graph);
	choose_edges(&builder, &graph);
	return graph;
}

void dot_graph_clear(DotGraph *graph)
{
	g_array_unref(graph->nodes);
	g_array_unref(graph->edges);
}
