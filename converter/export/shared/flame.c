#include "converter/export/shared/flame.h"

#include <string.h>

enum { SHADE_COUNT = 3 };

MetricId flame_waiting_metric(const Profile *profile, MetricId shown)
{
	MetricId wait = profile_role_metric(profile, METRIC_WAIT);

	return shown == wait || shown == profile_role_metric(profile, METRIC_WALL) ? wait
	                                                                           : NO_METRIC;
}

static int compare_descending(const void *left, const void *right, void *tree)
{
	const CallSite *b = call_tree_site(tree, ((const FlameBox *)left)->node);
	const CallSite *a = call_tree_site(tree, ((const FlameBox *)right)->node);

	return (a->kind == SITE_PRUNED) - (b->kind == SITE_PRUNED)
	               ?: strcmp(a->name.distinct, b->name.distinct)
	               ?: (a->line > b->line) - (a->line < b->line)
	               ?: (int)a->kind - (int)b->kind ?: strcmp(a->module, b->module);
}

GArray *flame_lay_out(const CallTree *tree, MetricId metric)
{
	MetricId waiting_metric = flame_waiting_metric(tree->profile, metric);
	g_autofree int64_t *totals = call_tree_totals(tree, metric);
	g_autofree int64_t *waiting =
		waiting_metric == NO_METRIC ? NULL : call_tree_totals(tree, waiting_metric);
	g_auto(CallChildren) children = call_tree_children(tree);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(FlameBox)); /* next is last */
	GArray *boxes = g_array_new(FALSE, FALSE, sizeof(FlameBox));

	g_array_append_vals(pending, &(FlameBox){ .total = totals[0] }, 1);
	while (pending->len) {
		guint first = pending->len - 1;
		FlameBox box = g_array_index(pending, FlameBox, first);

		box.waiting = waiting ? MIN(waiting[box.node], box.total) : 0;
		g_array_append_val(boxes, box);
		g_array_set_size(pending, first);
		for (CallNodeId node = children.first[box.node]; node; node = children.next[node]) {
			FlameBox child = { node, box.depth + 1, .total = totals[node] };

			if (child.total)
				g_array_append_val(pending, child);
		}
		g_qsort_with_data(&g_array_index(pending, FlameBox, first), pending->len - first,
		                  sizeof(FlameBox), compare_descending, (void *)tree);
		for (guint i = pending->len; i-- > first;) {
			g_array_index(pending, FlameBox, i).start = box.start;
			box.start += g_array_index(pending, FlameBox, i).total;
		}
	}
	return boxes;
}

const char *flame_kind_name(SiteKind kind)
{
	static const char *const names[SITE_KIND_COUNT] = {
		[SITE_GROUP] = "group",     [SITE_NATIVE] = "native",
		[SITE_INLINED] = "inlined", [SITE_KERNEL] = "kernel",
		[SITE_JIT] = "jit",         [SITE_INTERPRETED] = "interpreted",
		[SITE_SPAN] = "span",       [SITE_TRUNCATED] = "truncated",
		[SITE_PRUNED] = "pruned",
	};

	return names[kind];
}

unsigned flame_shade(const CallSite *site)
{
	/* GLib's hash multiplies by 33, so its own remainder by 3 is the last letter's. */
	return site->kind == SITE_GROUP ? 0 : g_str_hash(site->name.plain) % 1021 % SHADE_COUNT;
}
