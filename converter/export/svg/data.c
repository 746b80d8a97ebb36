/* The flame graph as JSON. web/svg/boxes.js describes the keys. */
#include <inttypes.h>
#include <string.h>

#include "converter/export/shared/pruning.h"
#include "converter/export/svg/label.h"
#include "converter/export/svg/parts.h"
#include "converter/wording/amounts.h"

enum {
	DATA_BUDGET = 1000000,
	DEPTH_AND_SITE_SIZE = 12, /* two numbers below 100,000, with their commas */
	CHANGE_SIZE = 64,         /* two amounts, a colour and a remark */
};

typedef struct {
	const SvgSource *source;
	bool has_waits;
	bool *counted_sites; /* by CallSiteId */
} Sizing;

/* `text` is printable. The result needs no further escaping in XML or HTML. */
static void append_string(GString *json, const char *text)
{
	g_string_append_c(json, '"');
	for (; *text; text++) {
		if (strchr("\"\\<>&", *text))
			g_string_append_printf(json, "\\u%04x", *text);
		else
			g_string_append_c(json, *text);
	}
	g_string_append_c(json, '"');
}

static char *describe_place(const CallSite *site)
{
	uint32_t line = site->line ?: site->start_line;

	if (!*site->file || !line)
		return g_strdup(site->file);
	return g_strdup_printf("%s:%u", site->file, line);
}

static void append_site(GString *json, const CallTree *tree, CallNodeId node)
{
	const CallSite *site = call_tree_site(tree, node);
	bool is_shortened;
	g_autofree char *label = svg_label(tree, node, &is_shortened);
	g_autofree char *place = node ? describe_place(site) : g_strdup("");

	g_string_append_c(json, '[');
	append_string(json, label);
	g_string_append_printf(json, ",\"%s\",%u,", flame_kind_name(site->kind), flame_shade(site));
	append_string(json, node ? site->module : "");
	g_string_append_c(json, ',');
	append_string(json, place);
	if (site->is_group || is_shortened)
		g_string_append(json, site->is_group ? ",\"owner\"" : ",\"shortened\"");
	g_string_append_c(json, ']');
}

static size_t box_cost(const Sizing *sizing, int64_t total)
{
	size_t value_size = g_snprintf(NULL, 0, ",%" PRId64, total);

	return (sizing->source->options->difference ? CHANGE_SIZE : 0) + DEPTH_AND_SITE_SIZE +
	       value_size + (sizing->has_waits ? value_size : strlen(",0"));
}

static size_t node_cost(CallNodeId node, void *context)
{
	const Sizing *sizing = context;
	const CallTree *tree = sizing->source->tree;
	bool *counted = &sizing->counted_sites[call_tree_node(tree, node).site];
	g_autoptr(GString) site = g_string_new(NULL);

	if (!*counted)
		append_site(g_string_append(site, ",\n"), tree, node);
	*counted = true;
	return site->len + box_cost(sizing, sizing->source->totals[node]);
}

static CallTree *prune(const SvgSource *source)
{
	const CallTree *tree = source->tree;
	g_autofree bool *counted_sites = g_new0(bool, tree->sites.count + 1);
	Sizing sizing = {
		.source = source,
		.has_waits = flame_waiting_metric(tree->profile, source->metric) != NO_METRIC,
		.counted_sites = counted_sites,
	};
	PruningRules rules = {
		.budget = DATA_BUDGET,
		.marker_cost = box_cost(&sizing, source->totals[0]),
		.cost = node_cost,
		.context = &sizing,
	};

	return call_tree_prune(tree, source->totals, &rules);
}

static void append_unit(GString *json, const CallTree *tree, MetricId metric)
{
	static const char *const kinds[] = {
		[AMOUNT_COUNT] = "count", [AMOUNT_TIME] = "time", [AMOUNT_SIZE] = "size"
	};
	AmountUnit unit = amount_unit(tree->profile, metric);
	g_autofree char *singular = amount_singular(tree->profile, metric);

	g_string_append_printf(json, "\"unit\":{\"kind\":\"%s\",\"factor\":%.0f,\"one\":",
	                       kinds[unit.kind], unit.factor);
	append_string(json, names_add(tree->names, singular));
	g_string_append(json, ",\"many\":");
	append_string(json, names_add(tree->names, amount_noun(tree->profile, metric)));
	g_string_append_c(json, '}');
}

static void append_settings(GString *json, const SvgSource *source)
{
	g_string_append_printf(json,
	                       "\"layout\":{\"margin\":%d,\"row\":%d,\"inset\":%d,"
	                       "\"baseline\":%d,\"waitBar\":%d,\"column\":%.2f},",
	                       SVG_MARGIN, SVG_ROW_HEIGHT, SVG_TEXT_INSET, SVG_TEXT_BASELINE,
	                       SVG_WAIT_BAR_HEIGHT, SVG_COLUMN_WIDTH);
	g_string_append_printf(json, "\"inverted\":%s,",
	                       source->options->inverted ? "true" : "false");
	append_unit(json, source->tree, source->options->metric);
}

static void append_changes(GString *json, const CallTree *tree, const GArray *boxes,
                           const Difference *difference)
{
	g_autofree BoxChange *changes = svg_box_changes(tree, difference);

	g_string_append(json, ",\"changes\":[");
	for (guint i = 0; changes && i < boxes->len; i++) {
		BoxChange change = changes[g_array_index(boxes, FlameBox, i).node];

		g_string_append_printf(json, "%s[%.7g,%.7g,\"%s\",\"%s\"]", i ? "," : "",
		                       change.before, change.after, change.colour ?: "",
		                       change.remark);
	}
	g_string_append_c(json, ']');
}

unsigned svg_append_data(GString *svg, const SvgSource *source)
{
	g_autoptr(CallTree) tree = prune(source);
	g_autoptr(GArray) boxes = flame_lay_out(tree, source->metric);
	g_autofree uint32_t *site_numbers = g_new0(uint32_t, tree->sites.count + 1); /* from 1 */
	g_autoptr(GString) numbers = g_string_new(NULL);
	uint32_t site_count = 0;
	unsigned colours = 0;

	g_string_append(svg, "<script id=\"data\" type=\"application/json\">{");
	append_settings(svg, source);
	g_string_append(svg, ",\"sites\":[\n");
	for (guint i = 0; i < boxes->len; i++) {
		const FlameBox *box = &g_array_index(boxes, FlameBox, i);
		uint32_t *number = &site_numbers[call_tree_node(tree, box->node).site];

		if (!*number) {
			append_site(g_string_append(svg, i ? ",\n" : ""), tree, box->node);
			*number = ++site_count;
		}
		g_string_append_printf(numbers, "%s%u,%u,%" PRId64 ",%" PRId64, i ? "," : "",
		                       box->depth, *number - 1, box->total, box->waiting);
		colours |= svg_colours_of(tree, box);
	}
	g_string_append_printf(svg, "],\n\"boxes\":[%s]", numbers->str);
	append_changes(svg, tree, boxes, source->options->difference);
	g_string_append(svg, "}</script>\n");
	return colours;
}
