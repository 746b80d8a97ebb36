/* The flame graph as JSON. web/svg/boxes.js describes the keys. */
#include <inttypes.h>
#include <string.h>

#include "converter/export/shared/pruning.h"
#include "converter/export/svg/label.h"
#include "converter/export/svg/parts.h"
#include "converter/streams/json_writer.h"
#include "converter/wording/amounts.h"

enum {
	DATA_BUDGET = 1000000,
	DEPTH_AND_SITE_SIZE = 12, /* two numbers below 100,000, with their commas */
	CHANGE_SIZE = 64,         /* two amounts, a colour and a remark */
	DIGITS = 7,
};

typedef struct {
	const SvgSource *source;
	bool *counted_sites; /* by CallSiteId */
} Sizing;

static char *describe_place(const CallSite *site)
{
	uint32_t line = site->line ?: site->start_line;

	if (!*site->file || !line)
		return g_strdup(site->file);
	return g_strdup_printf("%s:%u", site->file, line);
}

static void put_site(JsonWriter *json, const CallTree *tree, CallNodeId node)
{
	const CallSite *site = call_tree_site(tree, node);
	bool is_shortened;
	g_autofree char *label = svg_label(tree, node, &is_shortened);
	g_autofree char *place = node ? describe_place(site) : g_strdup("");

	json_break_line(json);
	json_open_list(json, NULL);
	json_put_text(json, NULL, label);
	json_put_text(json, NULL, flame_kind_name(site->kind));
	json_put_int(json, NULL, flame_shade(site));
	json_put_text(json, NULL, node ? site->module : "");
	json_put_text(json, NULL, place);
	if (site->is_group || is_shortened)
		json_put_text(json, NULL, site->is_group ? "owner" : "shortened");
	json_close_list(json);
}

static size_t site_cost(const CallTree *tree, CallNodeId node)
{
	g_autoptr(GString) text = g_string_new(",");
	g_autoptr(JsonWriter) json = json_writer_new(text, JSON_IN_MARKUP);

	put_site(json, tree, node);
	return text->len;
}

static size_t box_cost(const SvgSource *source, CallNodeId node)
{
	size_t value_size = g_snprintf(NULL, 0, ",%" PRId64, source->totals[node]);

	return (source->options->difference ? CHANGE_SIZE : 0) + DEPTH_AND_SITE_SIZE + value_size +
	       strlen(",0") + svg_count_states(source, node) * (strlen(",0") + value_size);
}

static size_t node_cost(CallNodeId node, void *context)
{
	const Sizing *sizing = context;
	const CallTree *tree = sizing->source->tree;
	bool *counted = &sizing->counted_sites[call_tree_node(tree, node).site];
	size_t cost = *counted ? 0 : site_cost(tree, node);

	*counted = true;
	return cost + box_cost(sizing->source, node);
}

static CallTree *prune(const SvgSource *source)
{
	const CallTree *tree = source->tree;
	g_autofree bool *counted_sites = g_new0(bool, tree->sites.count + 1);
	Sizing sizing = {
		.source = source,
		.counted_sites = counted_sites,
	};
	PruningRules rules = {
		.budget = DATA_BUDGET,
		.marker_cost = box_cost(source, 0),
		.cost = node_cost,
		.context = &sizing,
	};

	return call_tree_prune(tree, source->totals, &rules);
}

static void put_unit(JsonWriter *json, const CallTree *tree, MetricId metric)
{
	static const char *const kinds[] = {
		[AMOUNT_COUNT] = "count", [AMOUNT_TIME] = "time", [AMOUNT_SIZE] = "size"
	};
	AmountUnit unit = amount_unit(tree->profile, metric);
	g_autofree char *singular = amount_singular(tree->profile, metric);

	json_open_object(json, "unit");
	json_put_text(json, "kind", kinds[unit.kind]);
	json_put_double(json, "factor", unit.factor);
	json_put_text(json, "one", singular);
	json_put_text(json, "many", amount_noun(tree->profile, metric));
	json_close_object(json);
}

static void put_layout(JsonWriter *json)
{
	json_open_object(json, "layout");
	json_put_int(json, "margin", SVG_MARGIN);
	json_put_int(json, "row", SVG_ROW_HEIGHT);
	json_put_int(json, "inset", SVG_TEXT_INSET);
	json_put_int(json, "baseline", SVG_TEXT_BASELINE);
	json_put_int(json, "waitBar", SVG_WAIT_BAR_HEIGHT);
	json_put_rounded(json, "column", SVG_COLUMN_WIDTH, DIGITS);
	json_close_object(json);
}

/* How many states it has, and then each with its value. */
static void put_waits(JsonWriter *json, const FlameBox *box)
{
	int count = 0;

	for (WaitState state = 0; state < STATE_COUNT; state++)
		count += box->waits[state] != 0;
	json_put_int(json, NULL, count);
	for (WaitState state = 0; state < STATE_COUNT; state++) {
		if (box->waits[state]) {
			json_put_int(json, NULL, state);
			json_put_int(json, NULL, box->waits[state]);
		}
	}
}

static void put_sites_and_boxes(JsonWriter *json, const CallTree *tree, const GArray *boxes)
{
	g_autofree uint32_t *site_numbers = g_new0(uint32_t, tree->sites.count + 1); /* from 1 */
	uint32_t site_count = 0;

	json_open_list(json, "sites");
	for (guint i = 0; i < boxes->len; i++) {
		CallNodeId node = g_array_index(boxes, FlameBox, i).node;
		uint32_t *number = &site_numbers[call_tree_node(tree, node).site];

		if (!*number) {
			put_site(json, tree, node);
			*number = ++site_count;
		}
	}
	json_close_list(json);
	json_break_line(json);
	json_open_list(json, "boxes");
	for (guint i = 0; i < boxes->len; i++) {
		const FlameBox *box = &g_array_index(boxes, FlameBox, i);

		json_put_int(json, NULL, box->depth);
		json_put_int(json, NULL, site_numbers[call_tree_node(tree, box->node).site] - 1);
		json_put_int(json, NULL, box->total);
		put_waits(json, box);
	}
	json_close_list(json);
}

static void put_changes(JsonWriter *json, const CallTree *tree, const GArray *boxes,
                        const Difference *difference)
{
	g_autofree BoxChange *changes = svg_box_changes(tree, difference);

	json_open_list(json, "changes");
	for (guint i = 0; changes && i < boxes->len; i++) {
		BoxChange change = changes[g_array_index(boxes, FlameBox, i).node];

		json_open_list(json, NULL);
		json_put_rounded(json, NULL, change.before, DIGITS);
		json_put_rounded(json, NULL, change.after, DIGITS);
		json_put_text(json, NULL, change.colour ?: "");
		json_put_text(json, NULL, change.remark);
		json_close_list(json);
	}
	json_close_list(json);
}

unsigned svg_append_data(GString *svg, const SvgSource *source)
{
	g_autoptr(CallTree) tree = prune(source);
	g_autoptr(GArray) boxes = flame_lay_out(tree, source->metric, source->options->inverted);
	g_autoptr(JsonWriter) json = json_writer_new(svg, JSON_IN_MARKUP);
	unsigned colours = 0;

	g_string_append(svg, "<script id=\"data\" type=\"application/json\">");
	json_open_object(json, NULL);
	put_layout(json);
	json_put_flag(json, "inverted", source->options->inverted);
	put_unit(json, source->tree, source->options->metric);
	json_open_list(json, "states");
	for (WaitState state = 0; state < STATE_COUNT; state++)
		json_put_text(json, NULL, waits_name(state));
	json_close_list(json);
	put_sites_and_boxes(json, tree, boxes);
	put_changes(json, tree, boxes, source->options->difference);
	json_close_object(json);
	g_string_append(svg, "</script>\n");
	for (guint i = 0; i < boxes->len; i++)
		colours |= svg_colours_of(tree, &g_array_index(boxes, FlameBox, i));
	return colours;
}
