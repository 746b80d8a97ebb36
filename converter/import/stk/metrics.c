#include "converter/import/stk/metrics.h"

static const char *unit_of(const TraceMetric *declared)
{
	return *declared->unit ? declared->unit : "count";
}

/* Why its samples cannot be given a value, or NULL. */
static const char *find_flaw(const TraceMetric *declared)
{
	if (!*declared->name)
		return "has no name";
	if (declared->weight >= WEIGHT_RULE_COUNT)
		return "has a rule for its weights that is newer than this stacktap";
	if (declared->weight != WEIGHT_AMOUNT &&
	    metric_unit_kind(declared->unit) != UNIT_NANOSECONDS)
		return "has weights that are times, but not the unit nanoseconds";
	return NULL;
}

static MetricRole claimed_role(const TraceMetric *declared)
{
	static const MetricRole ROLES[TRACE_ROLE_COUNT] = {
		[ROLE_NONE] = METRIC_PLAIN,  [ROLE_SAMPLES] = METRIC_SAMPLES,
		[ROLE_CPU] = METRIC_CPU,     [ROLE_WAIT] = METRIC_WAIT,
		[ROLE_CALLS] = METRIC_CALLS, [ROLE_LEVEL] = METRIC_LEVEL,
	};

	return declared->role < TRACE_ROLE_COUNT ? ROLES[declared->role] : METRIC_PLAIN;
}

static bool unit_fits_role(const TraceMetric *declared)
{
	const char *unit = metric_standard_name(claimed_role(declared)).unit;

	return !unit || g_str_equal(unit, unit_of(declared));
}

static void add_feeds(StkMetrics *metrics, const TraceMetric *declared)
{
	MetricRole role = unit_fits_role(declared) ? claimed_role(declared) : METRIC_PLAIN;
	const char *standard = metric_standard_name(role).name;

	if (standard)
		metrics->feeds[metrics->feed_count++] =
			(StkFeed){ declared, role, .is_standard = true };
	if (g_strcmp0(standard, declared->name) != 0)
		metrics->feeds[metrics->feed_count++] =
			(StkFeed){ declared, .role = standard ? METRIC_PLAIN : role };
}

void stk_metrics_begin(StkMetrics *metrics, Profile *profile, const TraceSegment *segment)
{
	const TraceOrigin *origin = &segment->origin;

	metrics->profile = profile;
	metrics->segment = segment;
	metrics->feed_count = 0;
	for (size_t i = 0; i < origin->metric_count; i++)
		if (!find_flaw(&origin->metrics[i]))
			add_feeds(metrics, &origin->metrics[i]);
}

static void show_wall(Profile *profile)
{
	MetricId wall = profile_add_standard_metric(profile, METRIC_WALL);
	MetricId shown = profile->default_metric;

	if (shown == profile_role_metric(profile, METRIC_SAMPLES) ||
	    shown == profile_role_metric(profile, METRIC_CPU))
		profile->default_metric = wall;
}

static void add_to_profile(StkMetrics *metrics, StkFeed *feed)
{
	Profile *profile = metrics->profile;
	const TraceMetric *declared = feed->declared;
	MetricId metric = feed->is_standard ? profile_add_standard_metric(profile, feed->role)
	                                    : profile_declare_metric(profile, declared->name,
	                                                             unit_of(declared), feed->role);

	if (feed->role == METRIC_WAIT)
		show_wall(profile);
	for (const StkFeed *earlier = metrics->feeds; earlier < feed; earlier++)
		if (earlier->is_added && earlier->metric == metric &&
		    earlier->declared->kind == declared->kind)
			metric = NO_METRIC;
	feed->metric = metric;
	feed->is_added = true;
}

static void note_fault(Profile *profile, const char *input_name, const TraceMetric *declared)
{
	const char *flaw = find_flaw(declared);

	if (!flaw && unit_fits_role(declared))
		return;
	g_autofree char *note = g_strdup_printf(
		"%s: the metric '%s', of sample kind %u, %s, so %s is ignored", input_name,
		declared->name, declared->kind, flaw ?: "has a unit that does not fit its role",
		flaw ? "it" : "the role");
	quality_add_note(&profile->quality, note);
}

void stk_metrics_describe(StkMetrics *metrics, const char *input_name)
{
	const TraceSegment *segment = metrics->segment;

	for (size_t i = 0; i < segment->origin.metric_count; i++)
		note_fault(metrics->profile, input_name, &segment->origin.metrics[i]);
	/* A segment that declares nothing may have no waits, and `calls` changes what callgrind
	 * says. */
	for (StkFeed *feed = metrics->feeds; feed < metrics->feeds + metrics->feed_count; feed++)
		if (!feed->is_standard || (feed->role == METRIC_WAIT && segment->records_waits))
			add_to_profile(metrics, feed);
}

bool stk_metrics_is_duration(const StkMetrics *metrics, SampleKind kind)
{
	for (size_t i = 0; i < metrics->feed_count; i++)
		if (metrics->feeds[i].declared->kind == kind &&
		    metrics->feeds[i].declared->weight == WEIGHT_DURATION)
			return true;
	return false;
}

size_t stk_metrics_list_values(StkMetrics *metrics, const StoredSample *sample,
                               MetricValue values[STK_MAX_FEEDS])
{
	size_t count = 0;

	for (StkFeed *feed = metrics->feeds; feed < metrics->feeds + metrics->feed_count; feed++) {
		int64_t value = sample->weight;

		if (feed->declared->kind != sample->kind)
			continue;
		if (!feed->is_added)
			add_to_profile(metrics, feed);
		if (feed->metric == NO_METRIC)
			continue;
		if (feed->declared->weight == WEIGHT_PERIODS &&
		    __builtin_mul_overflow(value, metrics->segment->origin.period_ns, &value))
			profile_mark_overflow(metrics->profile, feed->metric);
		values[count++] = (MetricValue){ feed->metric, value };
	}
	return count;
}
