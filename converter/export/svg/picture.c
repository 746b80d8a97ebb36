/* The flame graph as plain shapes. */
#include <inttypes.h>
#include <string.h>

#include "common/base/text.h"
#include "converter/export/shared/pruning.h"
#include "converter/export/svg/label.h"
#include "converter/export/svg/parts.h"
#include "converter/wording/amounts.h"
#include "converter/wording/fitted_name.h"

enum {
	PICTURE_BUDGET = 850000,
	MAX_ROWS = 1800,
	MIN_COLUMNS = 3,
	CHANGE_SIZE = 64, /* the most that a change takes beyond a plain total */
	WAIT_BAR_SIZE = 80,
	POSITION_SLACK = 16, /* bytes by which a box grows when it gets its real position */
};
#define MIN_BOX_WIDTH 0.1

typedef struct {
	const SvgSource *source;
	BoxChange *changes; /* by node of the pruned tree, in a differential graph */
} Picture;

/* As much of the label as fits in the box, to be freed. */
static char *fit_label(const char *label, double width)
{
	int columns = (int)((width - 2 * SVG_TEXT_INSET) / SVG_COLUMN_WIDTH);

	return columns < MIN_COLUMNS ? NULL : fitted_name(label, columns);
}

static void append_escaped(GString *svg, const char *text)
{
	g_autofree char *escaped = g_markup_escape_text(text, -1);

	g_string_append(svg, escaped);
}

static void append_figures(GString *svg, const Picture *picture, const FlameBox *box)
{
	const SvgSource *source = picture->source;
	const Profile *profile = source->tree->profile;
	MetricId metric = source->options->metric;
	const BoxChange *change = picture->changes ? &picture->changes[box->node] : NULL;
	g_autofree char *amount =
		describe_amount(profile, metric, change ? change->after : (long double)box->total);
	g_autofree char *printable = text_printable(amount);
	ShortText percent = change ? format_growth(change->before, change->after)
	                           : format_share(box->total, source->totals[0]);

	if (change)
		g_string_append_printf(svg, "%s → ",
		                       format_amount(profile, metric, change->before).text);
	append_escaped(svg, printable);
	append_escaped(g_string_append(svg, ", "), percent.text);
}

/* One for each state, unless the box's own colour says it all. */
static void append_wait_bars(GString *svg, const FlameBox *box, const char *fill, double x,
                             double width)
{
	for (WaitState state = 0; state < STATE_COUNT; state++) {
		if (!box->waits[state] ||
		    (box->waits[state] == box->total && g_str_equal(fill, waits_name(state))))
			continue;
		double part = width * (double)box->waits[state] / (double)box->total;
		g_string_append_printf(
			svg,
			"<rect class=\"%s\" x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\"/>",
			state == STATE_RUNNING ? "wait-bar" : waits_name(state), x,
			(box->depth + 1) * SVG_ROW_HEIGHT - 1 - SVG_WAIT_BAR_HEIGHT, part,
			SVG_WAIT_BAR_HEIGHT);
		x += part;
	}
}

static void append_box(GString *svg, const Picture *picture, const CallTree *tree,
                       const FlameBox *box)
{
	double whole = (double)MAX(picture->source->totals[0], 1);
	double share = box->node ? (double)box->total / whole : 1;
	double x = SVG_MARGIN + SVG_GRAPH_WIDTH * ((double)box->start / whole);
	double width = SVG_GRAPH_WIDTH * share;
	unsigned y = box->depth * SVG_ROW_HEIGHT;
	const CallSite *site = call_tree_site(tree, box->node);
	g_autofree char *label = svg_label(tree, box->node, NULL);
	g_autofree char *fitted = fit_label(label, width);
	bool shows_change = picture->changes && picture->changes[box->node].colour;
	const char *colour =
		shows_change ? picture->changes[box->node].colour : svg_fill_of(tree, box);
	bool is_dark = wait_state_named(colour) != STATE_RUNNING;

	/* The title's figure is rounded. */
	g_string_append_printf(svg, "<g data-total=\"%" PRId64 "\"><title>", box->total);
	append_escaped(svg, label);
	append_figures(g_string_append(svg, " ("), picture, box);
	g_string_append(svg, ")</title>");

	/* A gap sets boxes apart, but takes at most a quarter of one. */
	width -= MIN(1, width / 4);
	g_string_append_printf(svg,
	                       "<rect class=\"%s s%u\" x=\"%.2f\" y=\"%u\" width=\"%.2f\" "
	                       "height=\"%d\" rx=\"2\"/>",
	                       colour, shows_change || is_dark ? 0 : flame_shade(site), x, y, width,
	                       SVG_ROW_HEIGHT - 1);
	append_wait_bars(svg, box, colour, x, width);
	if (fitted) {
		g_string_append_printf(svg, "<text x=\"%.0f\" y=\"%u\"%s>", x + SVG_TEXT_INSET,
		                       y + SVG_TEXT_BASELINE, is_dark ? " class=\"on-state\"" : "");
		append_escaped(svg, fitted);
		g_string_append(svg, "</text>");
	}
	g_string_append(svg, "</g>\n");
}

/* At least the bytes that the node's box takes, wherever it is and however much of it waits. */
static size_t measure_box(const Picture *picture, const CallTree *tree, CallNodeId node,
                          int64_t total)
{
	g_autoptr(GString) trial = g_string_new(NULL);
	FlameBox box = { node, MAX_ROWS, .total = total };

	append_box(trial, picture, tree, &box);
	return trial->len + POSITION_SLACK +
	       (size_t)WAIT_BAR_SIZE * svg_count_states(picture->source, node) +
	       (picture->source->options->difference ? CHANGE_SIZE : 0);
}

static size_t node_cost(CallNodeId node, void *context)
{
	const Picture *picture = context;

	return measure_box(picture, picture->source->tree, node, picture->source->totals[node]);
}

static size_t marker_cost(const Picture *picture)
{
	const SvgSource *source = picture->source;

	return measure_box(picture, source->tree, 0, source->totals[0]) + 2 * strlen(PRUNED_NAME);
}

unsigned svg_append_picture(GString *svg, const SvgSource *source, uint32_t max_rows,
                            uint32_t *row_count)
{
	Picture picture = { .source = source };
	PruningRules rules = {
		.budget = PICTURE_BUDGET,
		.marker_cost = marker_cost(&picture),
		.min_total =
			(int64_t)((double)source->totals[0] * MIN_BOX_WIDTH / SVG_GRAPH_WIDTH) + 1,
		.max_depth = CLAMP(max_rows, 3, MAX_ROWS) - 2,
		.cost = node_cost,
		.context = &picture,
	};
	g_autoptr(CallTree) tree = call_tree_prune(source->tree, source->totals, &rules);
	g_autoptr(GArray) boxes = flame_lay_out(tree, source->metric, source->options->inverted);
	g_autofree BoxChange *changes = svg_box_changes(tree, source->options->difference);
	unsigned colours = 0;

	picture.changes = changes;
	*row_count = 0;
	for (guint i = 0; i < boxes->len; i++) {
		const FlameBox *box = &g_array_index(boxes, FlameBox, i);

		append_box(svg, &picture, tree, box);
		colours |= svg_colours_of(tree, box);
		*row_count = MAX(*row_count, box->depth + 1);
	}
	return colours;
}
