/*
 * The report's call tree. A pruned stack loses its middle but keeps its leaf, so that self costs
 * and hot lines stay exact where callers cannot.
 */
#include <string.h>

#include "converter/export/html/parts.h"
#include "converter/export/shared/pruning.h"

enum { NODE_BYTES = 8, SITE_BYTES = 8 };

/* Counts each site and each text once. */
typedef struct {
	const CallTree *tree;
	bool *counted_sites; /* by CallSiteId */
	GHashTable *counted_texts;
} Sizing;

static size_t site_cost(const Sizing *sizing, CallSiteId id)
{
	if (sizing->counted_sites[id])
		return 0;
	sizing->counted_sites[id] = true;

	const CallSite *site = interner_key(&sizing->tree->sites, id);
	const char *texts[] = { site->name.plain, site->name.distinct, site->module,
		                site->function_file, site->file };
	size_t cost = SITE_BYTES;
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		if (g_hash_table_add(sizing->counted_texts, (void *)texts[i]))
			cost += strnlen(texts[i], REPORT_MAX_TEXT_BYTES);
	return cost;
}

static size_t node_cost(CallNodeId node, void *context)
{
	const Sizing *sizing = context;

	return NODE_BYTES + site_cost(sizing, call_tree_node(sizing->tree, node).site);
}

static int compare_heavier(const void *left, const void *right, void *context)
{
	const int64_t *weights = context;
	CallSiteId a = *(const CallSiteId *)left, b = *(const CallSiteId *)right;

	return (weights[a] < weights[b]) - (weights[a] > weights[b])
	               ?: (pruning_lot(a) < pruning_lot(b)) - (pruning_lot(a) > pruning_lot(b));
}

static bool ends_in_marker(const CallTree *pruned, SampleId sample)
{
	return call_tree_site(pruned, pruned->sample_nodes[sample])->kind == SITE_PRUNED;
}

/* A new array by CallSiteId: whether pruned stacks that end there keep their leaf. */
static bool *choose_leaves(const ReportSource *source, const CallTree *pruned, const Sizing *sizing,
                           size_t budget)
{
	const CallTree *tree = source->tree;
	g_autofree int64_t *weights = g_new0(int64_t, tree->sites.count + 1);
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(CallSiteId));
	bool *chosen = g_new0(bool, tree->sites.count + 1);
	size_t spent = 0;

	for (SampleId sample = 1; sample <= source->profile->samples.count; sample++)
		if (ends_in_marker(pruned, sample))
			weights[call_tree_node(tree, tree->sample_nodes[sample]).site] +=
				source->weights[sample];
	for (CallSiteId site = 1; site <= tree->sites.count; site++)
		if (weights[site])
			g_array_append_val(sites, site);
	g_array_sort_with_data(sites, compare_heavier, weights);
	for (guint i = 0; i < sites->len; i++) {
		CallSiteId site = g_array_index(sites, CallSiteId, i);

		spent += site_cost(sizing, site);
		if (spent >= budget)
			break;
		chosen[site] = true;
	}
	return chosen;
}

static uint32_t *find_depths(const CallTree *tree)
{
	uint32_t *depths = g_new0(uint32_t, tree->nodes.count + 1);

	for (CallNodeId node = 1; node <= tree->nodes.count; node++)
		depths[node] = depths[call_tree_node(tree, node).parent] + 1;
	return depths;
}

static void name_pruned_sites(ReportTree *report, const CallTree *tree, const uint8_t *site_flags)
{
	for (CallSiteId id = 1; id <= tree->sites.count; id++) {
		void *name =
			(void *)((const CallSite *)interner_key(&tree->sites, id))->name.distinct;
		guint known = GPOINTER_TO_UINT(g_hash_table_lookup(report->pruned_names, name));

		if (site_flags[id])
			g_hash_table_insert(report->pruned_names, name,
			                    GUINT_TO_POINTER(known | site_flags[id]));
	}
}

static void restore_leaves(ReportTree *report, const ReportSource *source, const bool *chosen)
{
	const CallTree *tree = source->tree;
	CallTree *pruned = report->pruned;
	g_autofree uint32_t *depths = find_depths(tree);
	g_autofree uint32_t *pruned_depths = find_depths(pruned);
	g_autofree bool *is_inside = g_new0(bool, tree->nodes.count + 1);
	g_autofree uint8_t *site_flags = g_new0(uint8_t, tree->sites.count + 1);

	for (SampleId sample = 1; sample <= source->profile->samples.count; sample++) {
		CallNodeId leaf = tree->sample_nodes[sample], *end = &pruned->sample_nodes[sample];

		if (!source->weights[sample] || !ends_in_marker(pruned, sample))
			continue;
		CallNode node = call_tree_node(tree, leaf);
		bool keeps_leaf = chosen[node.site];
		if (keeps_leaf && depths[leaf] == pruned_depths[*end]) {
			*end = call_tree_add(pruned, call_tree_node(pruned, *end).parent,
			                     call_tree_site(tree, leaf));
			continue;
		}
		for (CallNodeId at = keeps_leaf ? node.parent : leaf;
		     depths[at] >= pruned_depths[*end] && !is_inside[at];
		     at = call_tree_node(tree, at).parent) {
			is_inside[at] = true;
			site_flags[call_tree_node(tree, at).site] |= INSIDE_PRUNED;
		}
		report->is_pruned = true;
		report->lacks_leaves |= !keeps_leaf;
		if (keeps_leaf) {
			site_flags[node.site] |= BELOW_PRUNED;
			*end = call_tree_add(pruned, *end, call_tree_site(tree, leaf));
		}
	}
	name_pruned_sites(report, tree, site_flags);
}

/* A new array by CallNodeId. `woken_nodes` may be NULL. */
static int64_t *weigh_nodes(const ReportSource *source, const CallTree *tree,
                            const CallNodeId *woken_nodes)
{
	int64_t *totals = g_new0(int64_t, tree->nodes.count + 1);

	for (SampleId sample = 1; sample <= source->profile->samples.count; sample++)
		totals[(woken_nodes ? woken_nodes[sample] : 0) ?: tree->sample_nodes[sample]] +=
			source->weights[sample];
	call_tree_add_up(tree, totals);
	return totals;
}

/* Leaves out the nodes that no value passes through. */
static void number_nodes(ReportTree *report, const ReportSource *source)
{
	const CallTree *tree = report->pruned;
	g_autofree int64_t *totals = weigh_nodes(source, tree, report->woken_nodes);
	g_auto(CallChildren) children = call_tree_children(tree);
	CallNodeId node = 0;
	uint32_t climb = 0;

	report->numbers = g_new0(uint32_t, tree->nodes.count + 1);
	do {
		if (totals[node] || !node) {
			report->numbers[node] = report->order->len;
			g_array_append_val(report->order, node);
			g_array_append_val(report->climbs, climb);
			climb = 0;
			if (children.first[node]) {
				node = children.first[node];
				continue;
			}
			climb++;
		}
		for (; node && !children.next[node]; climb++)
			node = call_tree_node(tree, node).parent;
		node = children.next[node];
	} while (node);
}

ReportTree *report_tree_new(const ReportSource *source, const ReportLimits *limits)
{
	const CallTree *tree = source->tree;
	g_autofree int64_t *totals = weigh_nodes(source, tree, NULL);
	g_autofree bool *counted_sites = g_new0(bool, tree->sites.count + 1);
	g_autoptr(GHashTable) counted_texts = g_hash_table_new(NULL, NULL);
	Sizing sizing = { tree, counted_sites, counted_texts };
	PruningRules rules = {
		.budget = limits->tree_bytes,
		.marker_cost = NODE_BYTES,
		.cost = node_cost,
		.context = &sizing,
	};
	ReportTree *report = g_new(ReportTree, 1);

	*report = (ReportTree){
		.pruned = call_tree_prune(tree, totals, &rules),
		.order = g_array_new(FALSE, FALSE, sizeof(CallNodeId)),
		.climbs = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.woken_nodes = g_new0(CallNodeId, source->profile->samples.count + 1),
		.pruned_names = g_hash_table_new(NULL, NULL),
	};
	g_autofree bool *chosen =
		choose_leaves(source, report->pruned, &sizing, limits->leaf_bytes);
	restore_leaves(report, source, chosen);
	report_graft_wakers(report, source, limits->tree_bytes / 4);
	number_nodes(report, source);
	return report;
}

void report_tree_free(ReportTree *tree)
{
	if (!tree)
		return;
	call_tree_free(tree->pruned);
	g_array_unref(tree->order);
	g_array_unref(tree->climbs);
	g_hash_table_unref(tree->pruned_names);
	g_free(tree->numbers);
	g_free(tree->woken_nodes);
	g_free(tree);
}
