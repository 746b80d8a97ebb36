#include "converter/import/stk/metrics.h"

#include "converter/slice/draft.h"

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
	if ((declared->weight == WEIGHT_PERIODS || declared->weight == WEIGHT_DURATION) &&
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

static bool counts_objects(const TraceMetric *declared)
{
	return declared->weight == WEIGHT_OBJECTS || declared->weight == WEIGHT_HELD_OBJECTS;
}

static void add_feeds(StkKind *kind, const TraceMetric *declared)
{
	MetricRole role = unit_fits_role(declared) ? claimed_role(declared) : METRIC_PLAIN;
	const char *standard = metric_standard_name(role).name;

	kind->is_duration |= declared->weight == WEIGHT_DURATION;
	kind->is_held |= weight_is_held(declared->weight);
	kind->counts_objects |= counts_objects(declared);
	kind->is_event |= declared->role == ROLE_EVENT;
	kind->is_wait |= role == METRIC_WAIT;
	kind->is_waker |= declared->role == ROLE_WAKER;
	if (declared->role == ROLE_WAKER)
		return;
	if (standard)
		kind->feeds[kind->feed_count++] = (StkFeed){ declared, role, .is_standard = true };
	if (g_strcmp0(standard, declared->name) != 0)
		kind->feeds[kind->feed_count++] =
			(StkFeed){ declared, .role = standard ? METRIC_PLAIN : role };
}

void stk_metrics_begin(StkMetrics *metrics, Profile *profile, const TraceSegment *segment)
{
	const TraceMetric *all = segment->origin.metrics;
	size_t count = segment->origin.metric_count;
	StkFeed *unused = metrics->feeds;

	metrics->profile = profile;
	metrics->segment = segment;
	metrics->kind_count = 0;
	for (size_t first = 0; first < count; first++) {
		StkKind kind = { all[first].kind, .feeds = unused };

		if (stk_metrics_find(metrics, kind.number))
			continue;
		for (size_t i = first; i < count; i++)
			if (all[i].kind == kind.number && !find_flaw(&all[i]))
				add_feeds(&kind, &all[i]);
		metrics->kinds[metrics->kind_count++] = kind;
		unused += kind.feed_count;
	}
}

static void show_wall(Profile *profile)
{
	MetricId wall = profile_add_standard_metric(profile, METRIC_WALL);
	MetricId shown = profile->default_metric;

	if (shown == profile_role_metric(profile, METRIC_SAMPLES) ||
	    shown == profile_role_metric(profile, METRIC_CPU))
		profile->default_metric = wall;
}

static bool feeds_metric(const StkKind *kind, MetricId metric)
{
	for (size_t i = 0; i < kind->feed_count; i++)
		if (kind->feeds[i].metric == metric)
			return true;
	return false;
}

static MetricTopic topic_of(const StkKind *kind)
{
	if (kind->is_held || kind->counts_objects)
		return kind->is_held ? TOPIC_HELD : TOPIC_ALLOCATED;
	return kind->is_event ? TOPIC_EVENT : TOPIC_ANY;
}

static void add_to_profile(Profile *profile, StkKind *kind)
{
	size_t count = kind->feed_count;

	kind->is_added = true;
	kind->feed_count = 0;
	for (size_t i = 0; i < count; i++) {
		StkFeed feed = kind->feeds[i];

		if (feed.is_standard)
			feed.metric = profile_add_standard_metric(profile, feed.role);
		else
			feed.metric = profile_declare_metric(profile, feed.declared->name,
			                                     unit_of(feed.declared), feed.role);
		if (!feed.is_standard && feed.metric != NO_METRIC)
			g_array_index(profile->metrics, Metric, feed.metric).topic = topic_of(kind);
		if (feed.role == METRIC_WAIT)
			show_wall(profile);
		if (feed.metric != NO_METRIC && !feeds_metric(kind, feed.metric))
			kind->feeds[kind->feed_count++] = feed;
	}
}

/* A segment that declares nothing may have no waits, and `calls` changes what callgrind says. */
static bool shows_without_samples(const StkKind *kind, const TraceSegment *segment)
{
	for (size_t i = 0; i < kind->feed_count; i++)
		if (!kind->feeds[i].is_standard ||
		    (kind->feeds[i].role == METRIC_WAIT && segment->records_waits))
			return true;
	return false;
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
	for (size_t i = 0; i < metrics->kind_count; i++) {
		metrics->profile->recordings.current.topics |= 1U << topic_of(&metrics->kinds[i]);
		if (shows_without_samples(&metrics->kinds[i], segment))
			add_to_profile(metrics->profile, &metrics->kinds[i]);
	}
}

static void mark_had_values(Profile *profile, const StkFeed *feed)
{
	MetricId wall = profile_role_metric(profile, METRIC_WALL);

	g_array_index(profile->metrics, Metric, feed->metric).had_values = true;
	if (wall != NO_METRIC && (feed->role == METRIC_CPU || feed->role == METRIC_WAIT))
		g_array_index(profile->metrics, Metric, wall).had_values = true;
}

void stk_metrics_add_left_out(StkMetrics *metrics, const TraceLeftOut *left_out)
{
	for (size_t i = 0; i < metrics->kind_count; i++) {
		StkKind *kind = &metrics->kinds[i];

		if (!(left_out->kinds >> i & 1))
			continue;
		if (!kind->is_added)
			add_to_profile(metrics->profile, kind);
		for (size_t feed = 0; left_out->dropped_kinds >> i & 1 && feed < kind->feed_count;
		     feed++)
			mark_had_values(metrics->profile, &kind->feeds[feed]);
	}
}

StkTaken stk_metrics_count(const StkKind *kind, const StoredSample *sample,
                           const TraceThread *thread)
{
	StkTaken taken = { 0, kind && kind->feed_count && thread->tid };

	for (size_t i = 0; kind && i < kind->feed_count; i++) {
		taken.others &= !kind->feeds[i].is_standard;
		if (kind->feeds[i].role == METRIC_SAMPLES)
			taken.ticks = sample->weight;
	}
	return taken;
}

void stk_metrics_leave_out(Profile *profile, StkTaken taken)
{
	MetricId samples = profile_role_metric(profile, METRIC_SAMPLES);

	g_array_index(profile->metrics, Metric, samples).left_out += (double)taken.ticks;
	profile->quality.other_samples += taken.others;
	if (profile->draft)
		trace_copier_add_left_out(slice_draft_copier(profile->draft),
		                          &(TraceLeftOut){ .samples = taken.ticks + taken.others });
}

size_t stk_metrics_list_values(StkMetrics *metrics, StkKind *kind, const StoredSample *sample,
                               MetricValue values[STK_MAX_FEEDS])
{
	if (!kind->is_added)
		add_to_profile(metrics->profile, kind);
	for (size_t i = 0; i < kind->feed_count; i++) {
		const StkFeed *feed = &kind->feeds[i];

		values[i] = (MetricValue){ feed->metric, counts_objects(feed->declared)
			                                         ? sample->objects
			                                         : sample->weight };
		if (feed->declared->weight == WEIGHT_PERIODS &&
		    __builtin_mul_overflow(sample->weight, metrics->segment->origin.period_ns,
		                           &values[i].value))
			profile_mark_overflow(metrics->profile, feed->metric);
	}
	return kind->feed_count;
}
