/* The colours of a differential flame graph. */
#include <math.h>

#include "converter/export/svg_parts.h"

#define CLEAR_GROWTH 1.1
#define LARGE_GROWTH 1.5

static int level_of(double before, double after)
{
	double more = fmax(before, after), less = fmin(before, after);
	int level = 1 + (more >= CLEAR_GROWTH * less) + (more >= LARGE_GROWTH * less);

	return after > before ? level : -level;
}

/* The table's verdicts, by distinct name. */
static GHashTable *list_verdicts(const CallTree *tree, const Difference *difference)
{
	GHashTable *verdicts = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < difference->changed_count; i++) {
		const FunctionChange *row = &g_array_index(difference->changes, FunctionChange, i);

		g_hash_table_insert(verdicts,
		                    (char *)tree->names->functions[row->function].distinct,
		                    GINT_TO_POINTER(row->self.verdict ?: row->total.verdict));
	}
	return verdicts;
}

BoxChange *svg_box_changes(const CallTree *tree, const Difference *difference)
{
	if (!difference)
		return NULL;

	MetricId metric = difference->shown;
	g_autofree int64_t *before =
		call_tree_totals(tree, difference_before_metric(difference, metric));
	g_autofree int64_t *after = call_tree_totals(tree, metric);
	g_autoptr(GHashTable) verdicts = list_verdicts(tree, difference);
	BoxChange *boxes = g_new0(BoxChange, tree->nodes.count + 1);

	for (CallNodeId node = 0; node <= tree->nodes.count; node++) {
		BoxChange *box = &boxes[node];
		int of_function = GPOINTER_TO_INT(
			g_hash_table_lookup(verdicts, call_tree_site(tree, node)->name.distinct));

		box->before = difference->scales[metric] * (double)before[node];
		box->after = (double)after[node];
		/*
		 * Only the table knows a function's noise, and a box may be too small to show more.
		 */
		if (of_function * (box->after - box->before) > 0)
			box->level = level_of(box->before, box->after);
	}
	return boxes;
}

const char *svg_change_colour(int level)
{
	static const char *const colours[] = { "faster3", "faster2", "faster1", "noise",
		                               "slower1", "slower2", "slower3" };

	return colours[level + SVG_HIGHEST_LEVEL];
}
