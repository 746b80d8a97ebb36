#include "converter/import/speedscope/own.h"

#include "common/trace/records.h"
#include "converter/import/speedscope/rows.h"
#include "converter/profile/speedscope_format.h"

static MetricId add_own_metric(Profile *profile, const OwnFacts *own)
{
	const char *name = profile_string(profile, own->metric);
	const char *unit = profile_string(profile, own->unit);

	if (own->is_declared)
		return profile_declare_metric(profile, name, unit, metric_role_by_name(name, unit));
	if (metric_role_by_name(name, unit) == METRIC_WALL) {
		profile_add_standard_metric(profile, METRIC_CPU);
		profile_add_standard_metric(profile, METRIC_WAIT);
	}
	return profile_add_metric(profile, name, unit);
}

static bool ends_in_wait(const Profile *profile, const TreeNode *node)
{
	Function function = profile_function(profile, profile_frame(profile, node->frame).function);

	return g_str_equal(profile_string(profile, function.name), SPEEDSCOPE_WAIT_FRAME);
}

MetricId speedscope_own_observe(const Document *document, const Lane *lane)
{
	Profile *profile = document->profile;
	const OwnFacts *own = &document->own;
	MetricId metric = add_own_metric(profile, own);
	Sample sample = { .thread = profile_add_thread(profile, lane->thread) };
	long double time_ns = own->origin_ns;

	if (metric == NO_METRIC)
		return metric;
	MetricRole role = profile_metric(profile, metric)->role;

	if (lane->thread.host)
		sample.labels = profile_add_label(profile, 0, HOST_LABEL,
		                                  profile_string(profile, lane->thread.host));
	for (guint row = 0; row < lane_rows(lane); row++) {
		const TreeNode *node = lane_node(document, lane, row);
		bool is_timed = row < lane->times->len;

		time_ns += is_timed ? lane_value_at(lane->times, row) : 0;
		if (!node)
			continue;
		bool is_wait =
			(role == METRIC_WALL || role == METRIC_WAIT) && ends_in_wait(profile, node);
		MetricId part =
			role == METRIC_WALL
				? profile_role_metric(profile, is_wait ? METRIC_WAIT : METRIC_CPU)
				: metric;
		MetricValue value = lane_metric_value(profile, part, lane_weight(lane, row));
		Interval span = { lane_time(time_ns), lane_time(time_ns + value.value) };
		Observation observation = { sample, is_timed ? span.from_ns : 0, &value,
			                    .value_count = 1 };

		observation.sample.stack =
			is_wait ? profile_stack(profile, node->stack).parent : node->stack;
		if (!is_timed || (!is_wait && role != METRIC_SPAN_TIME)) {
			profile_observe(profile, &observation);
		} else if (interval_select(&span, &profile->selection)) {
			value.value = span.to_ns - span.from_ns;
			interval_observe(profile, span, observation);
		}
	}
	return metric;
}

void speedscope_own_take_facts(Profile *profile, const OwnFacts *own)
{
	profile_set_period(profile, own->period_ns);
	if (own->start_ns)
		profile_cover(profile, own->start_ns, own->end_ns);
	if (own->is_whole_run)
		profile_add_extent(profile, EXTENT_WHOLE_RUN);
}
