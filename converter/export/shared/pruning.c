#include "converter/export/shared/pruning.h"

enum { MIN_NODE_COST = 8 };

typedef struct {
	int64_t total;
	uint32_t lot; /* decides among equal totals */
	CallNodeId node;
} Candidate;

/* A node of the new tree. */
typedef struct {
	int64_t unshown; /* the total of its children that are not kept so far */
	uint32_t depth;
} Kept;

uint32_t pruning_lot(uint32_t id)
{
	id = (id ^ id >> 16) * 0x7feb352dU;
	id = (id ^ id >> 15) * 0x846ca68bU;
	return id ^ id >> 16;
}

/* In this order a parent comes before its children. */
static int compare_candidates(const void *left, const void *right)
{
	const Candidate *a = left, *b = right;

	if (a->total != b->total)
		return a->total > b->total ? -1 : 1;
	return (a->lot > b->lot) - (a->lot < b->lot) ?: (a->node > b->node) - (a->node < b->node);
}

/*
 * The largest nodes in order, at least as many as can fit. A node that has all of its parent's
 * total shares its lot, so the two stay together.
 */
static GArray *find_candidates(const CallTree *tree, const int64_t *totals,
                               const PruningRules *rules)
{
	GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
	g_autofree uint32_t *lots = g_new0(uint32_t, tree->nodes.count + 1);
	size_t enough = rules->budget / MIN_NODE_COST + 1;
	Candidate last = { MAX(rules->min_total, 1), UINT32_MAX, UINT32_MAX };

	for (CallNodeId node = 1; node <= tree->nodes.count; node++) {
		CallNodeId parent = call_tree_node(tree, node).parent;

		lots[node] = totals[node] == totals[parent] ? lots[parent] : pruning_lot(node);
		Candidate candidate = { totals[node], lots[node], node };
		if (compare_candidates(&candidate, &last) > 0)
			continue;
		g_array_append_val(candidates, candidate);
		if (candidates->len == 2 * enough) {
			g_array_sort(candidates, compare_candidates);
			g_array_set_size(candidates, enough);
			last = g_array_index(candidates, Candidate, enough - 1);
		}
	}
	g_array_sort(candidates, compare_candidates);
	return candidates;
}

static int64_t children_total(const CallChildren *children, const int64_t *totals, CallNodeId node)
{
	int64_t sum = 0;

	for (CallNodeId child = children->first[node]; child; child = children->next[child])
		sum += totals[child];
	return sum;
}

/* Adds nodes to `pruned` while there is room. Gives each old node's new id, or 0. */
static CallNodeId *keep_largest(const CallTree *tree, const int64_t *totals,
                                const PruningRules *rules, CallTree *pruned)
{
	CallNodeId *new_ids = g_new0(CallNodeId, tree->nodes.count + 1);
	g_auto(CallChildren) children = call_tree_children(tree);
	g_autoptr(GArray) candidates = find_candidates(tree, totals, rules);
	g_autofree Kept *kept = g_new(Kept, candidates->len + 1);
	size_t spent = rules->marker_cost;

	kept[0] = (Kept){ children_total(&children, totals, 0), 0 };
	for (guint i = 0; i < candidates->len; i++) {
		CallNodeId node = g_array_index(candidates, Candidate, i).node;
		CallNodeId parent = call_tree_node(tree, node).parent;
		Kept *caller = &kept[new_ids[parent]];

		if ((parent && !new_ids[parent]) ||
		    (rules->max_depth && caller->depth == rules->max_depth))
			continue;
		Kept callee = { children_total(&children, totals, node), caller->depth + 1 };
		caller->unshown -= totals[node];
		spent += rules->cost(node, rules->context);
		spent += callee.unshown ? rules->marker_cost : 0;
		spent -= caller->unshown ? 0 : rules->marker_cost;
		if (spent > rules->budget)
			break;
		new_ids[node] = call_tree_add(pruned, new_ids[parent], call_tree_site(tree, node));
		kept[new_ids[node]] = callee;
	}
	return new_ids;
}

CallTree *call_tree_prune(const CallTree *tree, const int64_t *totals, const PruningRules *rules)
{
	CallTree *pruned = call_tree_new_empty(tree->profile, tree->names);
	g_autofree CallNodeId *new_ids = keep_largest(tree, totals, rules, pruned);
	CallNodeId last_kept = pruned->nodes.count;
	CallSite marker = call_tree_make_site(tree, PRUNED_NAME, SITE_PRUNED);

	for (CallNodeId node = 1; node <= tree->nodes.count; node++) {
		CallNodeId parent = new_ids[call_tree_node(tree, node).parent];

		if (!new_ids[node])
			new_ids[node] = parent > last_kept ? parent
			                                   : call_tree_add(pruned, parent, &marker);
	}
	for (SampleId sample = 1; sample <= tree->profile->samples.count; sample++)
		pruned->sample_nodes[sample] = new_ids[tree->sample_nodes[sample]];
	return pruned;
}
