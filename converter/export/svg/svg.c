/* A flame graph as one SVG file: the page around the picture and the data. */
#include "common/base/clock.h"
#include "converter/export/exporter.h"
#include "converter/export/shared/web_sources.h"
#include "converter/export/svg/header.h"
#include "converter/export/svg/parts.h"
#include "converter/profile/values.h"
#include "converter/profile/verdict.h"
#include "converter/wording/amounts.h"

enum {
	MAX_HEIGHT = 32767, /* of an image in Cairo, which is behind most viewers */
	HEADER_GAP = 10,
	LEGEND_ROOM = 100,
};

static const char style_sheet[] = {
#include "converter/web/flame_graph.css.inc"
};

/* Browsers run no module in an SVG, so these become one script. */
static const char *const modules[] = {
	(const char[]){
#include "converter/web/svg/numbers.js.inc"
	},
	(const char[]){
#include "converter/web/svg/labels.js.inc"
	},
	(const char[]){
#include "converter/web/svg/boxes.js.inc"
	},
	(const char[]){
#include "converter/web/svg/search.js.inc"
	},
	(const char[]){
#include "converter/web/svg/page.js.inc"
	},
	(const char[]){
#include "converter/web/flame_graph.js.inc"
	},
	NULL,
};

static const char *title_of(const Profile *profile, const ExportOptions *options)
{
	if (profile->name)
		return profile_string(profile, profile->name);
	return options->difference ? "Differential flame graph" : "Flame graph";
}

static void append_times(GString *summary, const Profile *profile)
{
	g_autoptr(GDateTime) start =
		g_date_time_new_from_unix_utc(profile->start_ns / NS_PER_SECOND);
	g_autofree char *date = g_date_time_format(start, "%F %T UTC");

	if (profile->period_ns && !profile->quality.judged) /* a declared metric has its own rate */
		g_string_append_printf(summary, " at %.5g Hz",
		                       (double)NS_PER_SECOND / (double)profile->period_ns);
	if (profile->end_ns > profile->start_ns)
		g_string_append_printf(summary, " over %s",
		                       format_duration(profile_covered_ns(profile)).text);
	if (profile->start_ns)
		g_string_append_printf(summary, " · %s", date);
}

/* What was measured, when, and how far to trust it. */
static char *make_summary(const SvgSource *source)
{
	const Quality *quality = &source->tree->profile->quality;
	uint64_t stacks = quality_user_stacks(quality);
	g_autofree char *total =
		describe_total(source->tree->profile, source->options->metric, source->totals[0]);
	g_autoptr(GString) summary = g_string_new(total);

	append_times(summary, source->tree->profile);
	if (stacks)
		g_string_append_printf(summary, " · %s whole stacks",
		                       format_share(quality->stack_ends[STACK_WHOLE], stacks).text);
	if (quality->lost)
		g_string_append_printf(summary, " · %s lost", format_count(quality->lost).text);
	else if (quality->gaps->len)
		g_string_append(summary, " · the recording has gaps");
	/* The agent's last note says why there is nothing. */
	if (!source->tree->profile->samples.count && quality->notes->len)
		g_string_append_printf(
			summary, " · %s",
			(const char *)quality->notes->pdata[quality->notes->len - 1]);
	if (source->options->inverted)
		g_string_append(summary, " · inverted: callers are below");
	return g_strdup(summary->str);
}

static void write_faults(SvgHeader *header, const Profile *profile)
{
	g_autoptr(Assessment) assessment = assessment_new(profile);
	g_auto(GStrv) faults = verdict_faults(assessment);

	for (char **fault = faults; *fault && profile->samples.count; fault++) {
		g_autofree char *line = g_strconcat("Read with care: ", *fault, NULL);

		svg_header_add_line(header, SVG_LINE_WARNING, line);
	}
}

static void write_summary(SvgHeader *header, const SvgSource *source)
{
	const ExportOptions *options = source->options;

	if (options->difference) {
		svg_describe_difference(header, source);
	} else {
		g_autofree char *summary = make_summary(source);

		svg_header_add_line(header, SVG_LINE_PLAIN, summary);
		write_faults(header, source->tree->profile);
	}
	if (options->filters) {
		g_autofree char *line = g_strconcat("Filtered with ", options->filters, NULL);

		svg_header_add_line(header, SVG_LINE_WARNING, line);
	}
}

static void write_legend(SvgHeader *header, unsigned colours)
{
	for (SiteKind kind = SITE_NATIVE; kind < SITE_KIND_COUNT; kind++) {
		for (WaitState state = 0; kind == SITE_TRUNCATED && state < STATE_COUNT; state++)
			if (colours & SVG_STATE_COLOUR(state))
				svg_header_add_colour(header, waits_name(state), waits_name(state));
		if (colours & (1u << kind))
			svg_header_add_colour(header, flame_kind_name(kind),
			                      kind == SITE_JIT ? "JIT" : flame_kind_name(kind));
	}
}

static void write_head(FILE *out, const SvgHeader *header, unsigned height)
{
	fprintf(out,
	        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
	        "viewBox=\"0 0 %d %u\">\n"
	        "<!-- Made by stacktap " STACKTAP_VERSION
	        ". Open it in a browser to zoom and search. -->\n"
	        "<title>%s</title>\n"
	        "<style><![CDATA[\n%s]]></style>\n",
	        SVG_WIDTH, height, SVG_WIDTH, height, header->title, style_sheet);
	fputs("<defs><pattern id=\"hatch\" width=\"5\" height=\"5\" "
	      "patternUnits=\"userSpaceOnUse\" "
	      "patternTransform=\"rotate(45)\"><rect class=\"hatch-ground\" width=\"5\" "
	      "height=\"5\"/>"
	      "<rect class=\"hatch-line\" width=\"1.5\" height=\"5\"/></pattern></defs>\n"
	      "<rect id=\"ground\" width=\"100%\" height=\"100%\"/>\n",
	      out);
	fprintf(out,
	        "<text id=\"heading\">%s</text>\n<g id=\"summary\">\n%s</g>\n<g "
	        "id=\"legend\">\n%s</g>\n",
	        header->heading->str, header->summary->str, header->legend->str);
}

static bool write_svg(const Profile *profile, const ExportOptions *options, FILE *out,
                      GError **error)
{
	MetricId metric = options->difference ? options->difference->width_metric : options->metric;
	MetricId waiting = waits_metric(profile, metric);

	if (!values_check_costs(profile, options->metric, "a flame graph", error) ||
	    (waiting != NO_METRIC && !values_check_costs(profile, waiting, "a flame graph", error)))
		return false;

	g_autoptr(Names) names = names_new(profile);
	g_autoptr(CallTree) tree = call_tree_new(profile, names, options);
	g_autofree int64_t *totals = call_tree_totals(tree, metric);
	g_auto(NodeWaits) waits = node_waits_of(tree, metric, true);
	SvgSource source = { tree, totals, options, metric, &waits };
	g_autoptr(GString) picture = g_string_new(NULL), data = g_string_new(NULL);
	g_autofree char *script = web_sources_join(modules);
	g_auto(SvgHeader) header;
	uint32_t row_count;

	svg_header_init(&header, title_of(profile, options));
	write_summary(&header, &source);
	int room = MAX(MAX_HEIGHT - header.bottom - LEGEND_ROOM, 0);
	unsigned colours = svg_append_picture(picture, &source, room / SVG_ROW_HEIGHT, &row_count);
	colours |= svg_append_data(data, &source);
	if (options->difference)
		svg_add_difference_legend(&header, options->difference);
	else
		write_legend(&header, colours);

	int top = header.bottom + HEADER_GAP;
	write_head(out, &header, top + row_count * SVG_ROW_HEIGHT + SVG_MARGIN);
	fprintf(out, "<g id=\"frames\" transform=\"translate(0 %d)\">\n%s</g>\n", top,
	        picture->str);
	fprintf(out, "%s<script><![CDATA[\n\"use strict\";\n%s]]></script>\n</svg>\n", data->str,
	        script);
	return true;
}

const Exporter svg_exporter = {
	.name = "svg",
	.patterns = (const char *const[]){ "*.svg", NULL },
	.shows_difference = true,
	.write = write_svg,
};
