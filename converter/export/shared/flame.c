#include "converter/export/shared/flame.h"

#include <string.h>

enum { SHADE_COUNT = 3 };

/* `totals` are by node. Inverted, a waker's frames are between the groups and its mark. */
static void clear_wakers(const CallTree *tree, const CallNodeId *marks, bool is_inverted,
                         int64_t *totals)
{
	for (CallNodeId node = 1; node <= tree->nodes.count; node++) {
		if (!is_inverted && marks[node] && marks[node] != node)
			totals[node] = 0;
		if (!is_inverted || marks[node] != node)
			continue;
		for (CallNodeId at = call_tree_node(tree, node).parent;
		     at && !call_tree_site(tree, at)->is_group;
		     at = call_tree_node(tree, at).parent)
			totals[at] -= totals[node];
	}
}

static NodeWaits find_waits(const CallTree *tree, MetricId metric, bool is_inverted)
{
	NodeWaits waits = node_waits_of(tree, metric, true);
	g_autofree CallNodeId *marks = waits_find_waker_marks(tree);

	for (WaitState state = 0; state < STATE_COUNT; state++)
		if (waits.by_state[state])
			clear_wakers(tree, marks, is_inverted, waits.by_state[state]);
	return waits;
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

GArray *flame_lay_out(const CallTree *tree, MetricId metric, bool is_inverted)
{
	g_autofree int64_t *totals = call_tree_totals(tree, metric);
	g_auto(NodeWaits) waits = find_waits(tree, metric, is_inverted);
	g_auto(CallChildren) children = call_tree_children(tree);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(FlameBox)); /* next is last */
	GArray *boxes = g_array_new(FALSE, FALSE, sizeof(FlameBox));

	g_array_append_vals(pending, &(FlameBox){ .total = totals[0] }, 1);
	while (pending->len) {
		guint first = pending->len - 1;
		FlameBox box = g_array_index(pending, FlameBox, first);

		for (WaitState state = 0; state < STATE_COUNT; state++) {
			box.waits[state] =
				waits.by_state[state] ? waits.by_state[state][box.node] : 0;
			box.waiting += box.waits[state];
		}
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
