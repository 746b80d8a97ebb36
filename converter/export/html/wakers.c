/*
 * Wakers in the report's tree. They are grafted on after the pruning, so that a wait's own stack is
 * the same whether the page shows them or not.
 */
#include <string.h>

#include "converter/export/html/parts.h"
#include "converter/export/shared/pruning.h"

enum { NODE_BYTES = 16 };

CallNodeId *report_part_wakers(CallTree *tree, bool *were_joined)
{
	const Profile *profile = tree->profile;
	CallNodeId *woken = g_new0(CallNodeId, profile->samples.count + 1);
	g_autofree CallNodeId *marks = waits_find_waker_marks(tree);

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		CallNodeId *end = &tree->sample_nodes[id];
		StackId waker = profile_sample(profile, id).waker;

		if (marks[*end]) {
			woken[id] = *end;
			*end = call_tree_node(tree, marks[*end]).parent;
			*were_joined = true;
		} else if (waker) {
			woken[id] = call_tree_add_stack(tree, *end, waker, true);
		}
	}
	return woken;
}

static void mark_inside_pruned(ReportTree *report, const CallSite *site)
{
	void *name = (void *)site->name.distinct;
	guint known = GPOINTER_TO_UINT(g_hash_table_lookup(report->pruned_names, name));

	g_hash_table_insert(report->pruned_names, name, GUINT_TO_POINTER(known | INSIDE_PRUNED));
	report->is_pruned = report->lacks_leaves = true;
}

/* As if no other node had its name. */
static size_t node_cost(const CallSite *site)
{
	return NODE_BYTES + strnlen(site->name.distinct, REPORT_MAX_TEXT_BYTES);
}

static int compare_heavier(const void *left, const void *right, void *context)
{
	const int64_t *weights = context;
	int64_t a = weights[*(const SampleId *)left], b = weights[*(const SampleId *)right];

	return (a < b) - (a > b);
}

void report_graft_wakers(ReportTree *report, const ReportSource *source, size_t budget)
{
	const CallTree *tree = source->tree;
	CallTree *pruned = report->pruned;
	CallSite marker = call_tree_make_site(tree, PRUNED_NAME, SITE_PRUNED);
	g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(SampleId));
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(CallNodeId));
	size_t spent = 0;

	for (SampleId sample = 1; sample <= source->profile->samples.count; sample++)
		if (source->woken_nodes[sample] && source->weights[sample])
			g_array_append_val(samples, sample);
	g_array_sort_with_data(samples, compare_heavier, source->weights);
	for (guint i = 0; i < samples->len; i++) {
		SampleId sample = g_array_index(samples, SampleId, i);
		CallNodeId end = pruned->sample_nodes[sample];
		bool fits = spent < budget;

		g_array_set_size(path, 0);
		for (CallNodeId at = source->woken_nodes[sample]; at != tree->sample_nodes[sample];
		     at = call_tree_node(tree, at).parent)
			g_array_append_val(path, at);
		for (guint step = path->len; step-- > 0;) {
			CallNodeId at = g_array_index(path, CallNodeId, step);
			CallNodeId known = pruned->nodes.count;

			if (fits || step == path->len - 1)
				end = call_tree_add(pruned, end, call_tree_site(tree, at));
			else
				mark_inside_pruned(report, call_tree_site(tree, at));
			spent += pruned->nodes.count > known ? node_cost(call_tree_site(tree, at))
			                                     : 0;
		}
		report->woken_nodes[sample] =
			fits || path->len == 1 ? end : call_tree_add(pruned, end, &marker);
	}
}
