/* A call graph for Graphviz: the costliest functions, and the calls between them. */
#include <math.h>

#include "converter/export/dot/graph.h"
#include "converter/export/exporter.h"
#include "converter/profile/values.h"
#include "converter/wording/amounts.h"

enum { LINE_CHARACTERS = 40, MAX_LABEL_CHARACTERS = 120, MAX_TOOLTIP_CHARACTERS = 1000 };

typedef struct {
	FILE *out;
	const Profile *profile;
	const ExportOptions *options;
	const DotGraph *graph;
} Drawing;

/* Graphviz expands backslash escapes and HTML entities even in a quoted string. */
static void write_text(FILE *out, const char *text, int limit, int line_length)
{
	for (int count = 0; *text; text = g_utf8_next_char(text), count++) {
		if (count == limit) {
			fputs("…", out);
			return;
		}
		if (count && count % line_length == 0)
			fputs("\\n", out);
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		if (*text == '&')
			fputs("&amp;", out);
		else
			fwrite(text, 1, g_utf8_next_char(text) - text, out);
	}
}

static void write_cost(const Drawing *drawing, int64_t cost)
{
	fprintf(drawing->out, "%s (%s)",
	        format_amount(drawing->profile, drawing->options->metric, (double)cost).text,
	        format_share(cost, drawing->graph->total).text);
}

static double share_of(const Drawing *drawing, int64_t cost)
{
	return (double)cost / (double)MAX(drawing->graph->total, 1);
}

/* Lighter shades of the flame graph's colours. */
static const char *colour_of(SiteKind kind)
{
	static const char *const colours[SITE_KIND_COUNT] = {
		[SITE_GROUP] = "#dfe3e8",     [SITE_NATIVE] = "#fcd2ab",
		[SITE_INLINED] = "#fdedc5",   [SITE_KERNEL] = "#dfd2f3",
		[SITE_JIT] = "#d1e9bd",       [SITE_INTERPRETED] = "#b0e7df",
		[SITE_TRUNCATED] = "#f9bdbd", [SITE_PRUNED] = "#eef0f3",
		[SITE_SPAN] = "#fcd2ab",
	};

	return colours[kind];
}

/* A state's colour, if all of the function's time is in that state. Else NULL. */
static const char *state_colour_of(const DotNode *node)
{
	static const char *const colours[STATE_COUNT] = {
		[STATE_RUNNABLE] = "#826a08", [STATE_THROTTLED] = "#8e44ad", [STATE_IO] = "#0f7b6c",
		[STATE_LOCK] = "#c0392b",     [STATE_SLEEP] = "#587596",
	};

	return node->site.kind == SITE_GROUP ? NULL
	                                     : colours[waits_only_state(node->waits, node->total)];
}

static void write_node(const Drawing *drawing, guint number)
{
	const DotNode *node = &g_array_index(drawing->graph->nodes, DotNode, number);
	g_autofree char *label = call_site_label(&node->site, node->site.name.distinct);
	const char *state_colour = state_colour_of(node);
	FILE *out = drawing->out;

	fprintf(out, "n%u [label=\"", number);
	write_text(out, label, MAX_LABEL_CHARACTERS, LINE_CHARACTERS);
	if (node->self) {
		fputs("\\nself ", out);
		write_cost(drawing, node->self);
	}
	fputs("\\ntotal ", out);
	write_cost(drawing, node->total);
	for (WaitState state = 0; state < STATE_COUNT; state++) {
		if (node->waits[state]) {
			fprintf(out, "\\n%s ", waits_name(state));
			write_cost(drawing, node->waits[state]);
		}
	}
	fputs("\" tooltip=\"", out);
	write_text(out, label, MAX_TOOLTIP_CHARACTERS, INT_MAX);
	fputs(*node->site.module ? " in " : "", out);
	write_text(out, node->site.module, MAX_TOOLTIP_CHARACTERS, INT_MAX);
	fprintf(out, "\" fontsize=%.0f fillcolor=\"%s\"%s]\n",
	        10 + 16 * sqrt(share_of(drawing, node->self)),
	        state_colour ?: colour_of(node->site.kind), state_colour ? " fontcolor=white" : "");
}

static void write_edge(const Drawing *drawing, const DotEdge *edge)
{
	double share = share_of(drawing, edge->cost);

	fprintf(drawing->out, "n%u -> n%u [label=\" %s\" penwidth=%.1f weight=%.0f%s]\n",
	        edge->from, edge->to,
	        format_amount(drawing->profile, drawing->options->metric, (double)edge->cost).text,
	        1 + 5 * share, 1 + 99 * share, edge->skips ? " style=dashed" : "");
}

static void write_caption(const Drawing *drawing, Names *names)
{
	const Profile *profile = drawing->profile;
	const DotGraph *graph = drawing->graph;
	MetricId metric = drawing->options->metric;
	g_autofree char *total = describe_total(profile, metric, graph->total);
	FILE *out = drawing->out;

	fputs("label=\"", out);
	write_text(out, names_add(names, profile_string(profile, profile->name)),
	           MAX_LABEL_CHARACTERS, INT_MAX);
	fprintf(out, "%sTotal: ", profile->name ? "\\l" : "");
	write_text(out, names_add(names, total), MAX_LABEL_CHARACTERS, INT_MAX);
	fputs(drawing->options->inverted ? "\\lInverted: arrows point to callers\\l" : "\\l", out);
	if (graph->pruned_nodes) {
		fprintf(out, "Pruned: %s, whose own cost is ",
		        format_counted(graph->pruned_nodes, "function", "functions").text);
		write_cost(drawing, graph->pruned_cost);
		fputs(". Dashed arrows pass through them\\l", out);
	}
	if (graph->pruned_edges)
		fprintf(out, "Pruned: %s\\l",
		        format_counted(graph->pruned_edges, "light arrow", "light arrows").text);
	fputs("\"\n", out);
}

static bool write_dot(const Profile *profile, const ExportOptions *options, FILE *out,
                      GError **error)
{
	if (!values_check_costs(profile, options->metric, "a call graph", error))
		return false;

	ExportOptions shape = *options;
	shape.inverted = false; /* only the arrows turn */
	g_autoptr(Names) names = names_new(profile);
	g_autoptr(CallTree) tree = call_tree_new(profile, names, &shape);
	g_auto(DotGraph) graph = dot_graph_of(tree, options->metric);
	Drawing drawing = { out, profile, options, &graph };

	fputs("digraph profile {\n"
	      "graph [fontname=\"Helvetica\" labelloc=t labeljust=l pad=0.2 ranksep=0.3]\n"
	      "node [fontname=\"Helvetica\" shape=box style=\"filled,rounded\" color=\"#57606a\"]\n"
	      "edge [fontname=\"Helvetica\" fontsize=10 color=\"#57606a\"]\n",
	      out);
	write_caption(&drawing, names);
	for (guint i = 0; i < graph.nodes->len; i++)
		write_node(&drawing, i);
	for (guint i = 0; i < graph.edges->len; i++) {
		DotEdge edge = g_array_index(graph.edges, DotEdge, i);

		if (options->inverted)
			edge = (DotEdge){ edge.to, edge.from, edge.cost, edge.skips };
		write_edge(&drawing, &edge);
	}
	fputs("}\n", out);
	return true;
}

const Exporter dot_exporter = {
	.name = "dot",
	.patterns = (const char *const[]){ "*.dot", "*.gv", NULL },
	.write = write_dot,
};
