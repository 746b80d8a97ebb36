/* The words and colours of a differential flame graph. */
#include <math.h>

#include "common/base/units.h"
#include "converter/export/shared/change_index.h"
#include "converter/export/svg/label.h"
#include "converter/export/svg/parts.h"
#include "converter/wording/amounts.h"
#include "converter/wording/comparison_text.h"
#include "converter/wording/fitted_name.h"

#define CLEAR_GROWTH 1.1
#define LARGE_GROWTH 1.5

enum { HIGHEST_LEVEL = 3, MOST_CAUSES = 5, NAME_COLUMNS = 60 };

static const char *colour_of_level(int level)
{
	static const char *const colours[] = { "faster3", "faster2", "faster1", "noise",
		                               "slower1", "slower2", "slower3" };

	return colours[level + HIGHEST_LEVEL];
}

static int level_of(double before, double after)
{
	double more = fmax(before, after), less = fmin(before, after);
	int level = 1 + (more >= CLEAR_GROWTH * less) + (more >= LARGE_GROWTH * less);

	return after > before ? level : -level;
}

static void judge(BoxChange *box, const FunctionChange *row)
{
	int direction = change_direction(function_change_part(row, box->before, box->after));
	bool agrees = direction && direction == change_direction(function_change_judged(row));

	box->colour = colour_of_level(
		agrees && row->verdict != VERDICT_MOVED ? level_of(box->before, box->after) : 0);
	box->remark = agrees      ? verdict_word(row->verdict)
	              : direction ? "unlike the function in all"
	                          : "within noise";
}

BoxChange *svg_box_changes(const CallTree *tree, const Difference *difference)
{
	if (!difference)
		return NULL;

	MetricId metric = difference->shown;
	const Comparison *comparison = &difference->comparisons[metric];
	g_autofree int64_t *before =
		call_tree_totals(tree, difference_before_metric(difference, metric));
	g_autofree int64_t *after = call_tree_totals(tree, metric);
	g_auto(ChangeIndex) index;
	BoxChange *boxes = g_new(BoxChange, tree->nodes.count + 1);

	change_index_init(&index, tree, comparison);
	for (CallNodeId node = 0; node <= tree->nodes.count; node++) {
		const FunctionChange *row = change_index_find(&index, call_tree_site(tree, node));

		boxes[node] = (BoxChange){ comparison->scale.factor * (double)before[node],
			                   (double)after[node], NULL, "" };
		if (row)
			judge(&boxes[node], row);
		else if (call_tree_site(tree, node)->kind == SITE_GROUP)
			boxes[node].colour = "unjudged";
	}
	return boxes;
}

static char *list_causes(const CallTree *tree, const Comparison *comparison)
{
	const FunctionChange *rows = (const FunctionChange *)comparison->changes->data;
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < comparison->marked_count && rows[i].is_cause; i++) {
		Change change = function_change_judged(&rows[i]);

		if (i == MOST_CAUSES) {
			g_string_append(text, " · …");
			break;
		}
		g_autofree char *name = fitted_name(
			tree->names->functions[rows[i].function].distinct, NAME_COLUMNS);
		g_string_append_printf(text, "%s%s: %s, %s", i ? " · " : "", name,
		                       verdict_word(rows[i].verdict),
		                       format_growth(change.before, change.after).text);
	}
	return g_string_free(text, FALSE);
}

void svg_describe_difference(SvgHeader *header, const SvgSource *source)
{
	const Difference *difference = source->options->difference;
	g_auto(GStrv) lead =
		comparison_describe(source->tree->profile, difference, difference->shown);
	g_autofree char *causes =
		list_causes(source->tree, &difference->comparisons[difference->shown]);

	for (char **line = lead; *line; line++)
		svg_header_add_line(header,
		                    g_str_has_prefix(*line, COMPARISON_FAULT) ? SVG_LINE_WARNING
		                                                              : SVG_LINE_PLAIN,
		                    *line);
	if (*causes)
		svg_header_add_line(header, SVG_LINE_PLAIN, causes);
	svg_header_add_line(header, SVG_LINE_PLAIN,
	                    source->options->inverted
	                            ? "A width is the mean of both. Inverted: callers are below."
	                            : "A width is the mean of both.");
}

void svg_add_difference_legend(SvgHeader *header, const Difference *difference)
{
	static const char *const degrees[] = { "within ", "a bit ", "", "much " };
	const Comparison *comparison = &difference->comparisons[difference->shown];

	for (int level = -HIGHEST_LEVEL; level <= HIGHEST_LEVEL; level++) {
		Verdict verdict = level > 0 ? comparison->of_rise : comparison->of_fall;
		g_autofree char *text = g_strconcat(
			degrees[abs(level)], verdict_word(level ? verdict : VERDICT_NOISE), NULL);

		svg_header_add_colour(header, colour_of_level(level), text);
	}
}
