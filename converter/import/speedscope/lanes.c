#include "converter/import/speedscope/lanes.h"

#include "converter/import/shared/remarks.h"
#include "converter/import/speedscope/own.h"
#include "converter/import/speedscope/rows.h"

enum { MILLION = 1000 * 1000 };

typedef struct {
	const Document *document;
	Profile *profile;
	long double *sums; /* by node, of a lane that is not in time; all 0 between lanes */
	GHashTable *names; /* of the lanes so far */
	bool has_fractions;
	uint64_t negative, unknown_units;
} Import;

/* 0 for a unit that is no time. */
static int64_t unit_ns(const char *unit)
{
	const char *const units[] = { "nanoseconds", "microseconds", "milliseconds", "seconds" };
	int64_t ns = 1;

	for (size_t i = 0; i < G_N_ELEMENTS(units); i++, ns *= 1000)
		if (g_str_equal(unit, units[i]))
			return ns;
	return 0;
}

/* Samples lie end to end, as in the viewer. The file does not say whether the time is the CPU's. */
static MetricId observe_times(Import *import, const Lane *lane, ThreadId thread, int64_t scale)
{
	Profile *profile = import->profile;
	MetricId metric = profile_add_standard_metric(profile, METRIC_SPAN_TIME);
	long double at =
		lane->is_evented && lane_rows(lane) ? lane_value_at(lane->values, 0) : lane->start;
	long double shift_ns = 1 - fminl(fminl(at, lane->start), 0) * scale;
	int64_t first_ns = lane_time(at * scale + shift_ns), last_ns = first_ns;

	for (guint row = 0; row < lane_rows(lane); row++) {
		const TreeNode *node = lane_node(import->document, lane, row);
		Interval span = { .from_ns = last_ns };

		import->negative += lane_weight(lane, row) < 0;
		at += fmaxl(lane_weight(lane, row), 0);
		if (at * scale + shift_ns > MAX_TIME_NS)
			profile_mark_overflow(profile, metric);
		span.to_ns = last_ns = lane_time(at * scale + shift_ns);
		if (node && interval_select(&span, &profile->selection))
			interval_observe(
				profile, span,
				(Observation){
					{ node->stack, .thread = thread },
					.values =
						&(MetricValue){ metric, span.to_ns - span.from_ns },
					.value_count = 1 });
	}
	profile_cover(profile, first_ns, last_ns);
	return metric;
}

static bool has_fractions(const Document *document)
{
	for (guint i = 0; i < document->lanes->len; i++) {
		const Lane *lane = &g_array_index(document->lanes, Lane, i);
		const char *unit = profile_string(document->profile, lane->unit);

		for (guint row = 0;
		     !unit_ns(unit) && !g_str_equal(unit, "bytes") && row < lane_rows(lane); row++)
			if (lane_weight(lane, row) != floorl(lane_weight(lane, row)))
				return true;
	}
	return false;
}

/* Fractions are rounded only once a stack's are added up. */
static MetricId observe_amounts(Import *import, const Lane *lane, ThreadId thread, bool is_bytes)
{
	Profile *profile = import->profile;
	MetricId metric = is_bytes ? profile_add_metric(profile, "bytes", "bytes")
	                           : profile_add_standard_metric(profile, METRIC_SAMPLES);
	MetricId fine = import->has_fractions && !is_bytes
	                        ? profile_add_metric(profile, "millionths", "count")
	                        : NO_METRIC;
	const uint32_t *nodes = (const uint32_t *)lane->nodes->data;

	for (guint row = 0; row < lane_rows(lane); row++)
		if (lane_node(import->document, lane, row))
			import->sums[nodes[row]] += lane_weight(lane, row);
	for (guint row = 0; row < lane_rows(lane); row++) {
		long double sum = import->sums[nodes[row]];
		StackId stack = frame_tree_node(&import->document->tree, nodes[row])->stack;
		MetricValue values[2] = { lane_metric_value(profile, metric, sum) };

		import->sums[nodes[row]] = 0;
		if (fine != NO_METRIC)
			values[1] = lane_metric_value(profile, fine, sum * MILLION);
		if (sum)
			profile_observe(profile,
			                &(Observation){ { stack, .thread = thread },
			                                .values = values,
			                                .value_count = fine == NO_METRIC ? 1 : 2 });
	}
	return metric;
}

static MetricId observe_foreign(Import *import, const Lane *lane, guint index)
{
	Profile *profile = import->profile;
	const char *unit = profile_string(profile, lane->unit);
	bool is_first = g_hash_table_add(import->names, GUINT_TO_POINTER(lane->name));
	ThreadId thread = profile_add_thread(
		profile, (Thread){ .tid = is_first ? 0 : index + 1, .name = lane->name });

	if (unit_ns(unit))
		return observe_times(import, lane, thread, unit_ns(unit));
	import->unknown_units += !g_str_equal(unit, "bytes") && !g_str_equal(unit, "none");
	return observe_amounts(import, lane, thread, g_str_equal(unit, "bytes"));
}

uint64_t speedscope_lanes_observe(const Document *document, const Input *input)
{
	Profile *profile = document->profile;
	g_autofree long double *sums = g_new0(long double, document->tree.nodes->len);
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
	Import import = { document, profile, sums, names,
		          .has_fractions = has_fractions(document) };
	MetricId shown = NO_METRIC;
	uint64_t rows = 0, unnamed = 0, unweighed = 0, unclosed = 0;

	if (document->own.metric)
		speedscope_own_take_facts(profile, &document->own);
	for (guint i = 0; i < document->lanes->len; i++) {
		const Lane *lane = &g_array_index(document->lanes, Lane, i);
		guint count = lane_rows(lane);

		/* Its unit may have been yet to come. */
		if (lane->is_cut_short && !lane->unit)
			continue;
		MetricId metric = document->own.metric ? speedscope_own_observe(document, lane)
		                                       : observe_foreign(&import, lane, i);

		if (shown == NO_METRIC || i == document->active_lane)
			shown = metric;
		for (guint row = 0; row < count; row++)
			unnamed += g_array_index(lane->nodes, uint32_t, row) &&
			           !lane_node(document, lane, row);
		rows += count;
		unweighed += MAX(lane->nodes->len, lane->values->len) - count;
		unclosed += lane->is_evented && !lane->is_cut_short && count &&
		            g_array_index(lane->nodes, uint32_t, count - 1);
	}
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = shown;
	if (import.has_fractions)
		quality_add_note(&profile->quality, "weights with fractions are rounded; --metric "
		                                    "millionths keeps six decimals");
	remark_count(profile, input, "profiles whose unit is none of speedscope's, read as samples",
	             import.unknown_units);
	remark_count(profile, input, "profiles with frames that stay open, run to their endValue",
	             unclosed);
	remark_damage(profile, input,
	              "events from one that is out of order or closes the wrong frame, left out",
	              document->stray_events);
	remark_damage(profile, input, "samples and weights that do not pair, left out", unweighed);
	remark_damage(profile, input, "samples of negative time, left out", import.negative);
	remark_damage(profile, input, "stacks with a frame that is not in shared.frames, left out",
	              unnamed);
	return rows - unnamed;
}
