#include "converter/import/shared/span_times.h"

#include "converter/import/shared/remarks.h"
#include "converter/profile/markers.h"

typedef struct {
	Profile *profile;
	const Span *spans;
	const SpanNode *nodes;
	int64_t first_tick_ns;
	int64_t granularity_ns;
	MetricId samples;
	MetricId time;
} Clock;

/* Ticks are counted, never visited, so a tiny granularity costs nothing. */
static int64_t ticks_before(const Clock *clock, int64_t time_ns)
{
	int64_t elapsed = time_ns - clock->first_tick_ns;

	return elapsed / clock->granularity_ns + (elapsed % clock->granularity_ns != 0);
}

static void observe(const Clock *clock, uint32_t index, Interval self)
{
	const Span *span = &clock->spans[index];

	if (!interval_select(&self, &clock->profile->selection))
		return;
	MetricValue values[] = { { clock->time, self.to_ns - self.from_ns },
		                 { clock->samples, 0 } };
	if (clock->granularity_ns) {
		values[1].value =
			ticks_before(clock, self.to_ns) - ticks_before(clock, self.from_ns);
		values[0].value = values[1].value * clock->granularity_ns;
	}
	if (values[0].value)
		interval_observe(
			clock->profile, self,
			(Observation){ { clock->nodes[index].stack, span->thread, span->labels, 0 },
		                       .values = values,
		                       .value_count = clock->granularity_ns ? 2 : 1 });
}

static int compare_starts(const void *left, const void *right, void *context)
{
	const Span *spans = context;
	int64_t a = spans[*(const uint32_t *)left].start_ns,
		b = spans[*(const uint32_t *)right].start_ns;

	return (a > b) - (a < b);
}

/* Each child, in the order of their starts, ends a stretch of its parent's own time. */
static void observe_all(const Clock *clock, const GArray *order, guint span_count)
{
	const Span *spans = clock->spans;
	g_autofree int64_t *busy_until = g_new(int64_t, span_count);

	for (guint i = 0; i < span_count; i++)
		busy_until[i] = spans[i].start_ns;
	for (guint i = 0; i < order->len; i++) {
		uint32_t child = g_array_index(order, uint32_t, i),
			 parent = clock->nodes[child].parent;

		/* A span with no times passes its children on to the next one up. */
		while (parent != NO_SPAN && spans[parent].start_ns == NO_TIME)
			parent = clock->nodes[parent].parent;
		if (parent == NO_SPAN)
			continue;
		observe(clock, parent,
		        (Interval){ busy_until[parent],
		                    MIN(spans[child].start_ns, spans[parent].end_ns) });
		busy_until[parent] = MAX(busy_until[parent], spans[child].end_ns);
	}
	for (guint i = 0; i < order->len; i++) {
		uint32_t index = g_array_index(order, uint32_t, i);
		const Span *span = &spans[index];

		observe(clock, index, (Interval){ busy_until[index], span->end_ns });
		profile_add_marker(clock->profile,
		                   &(NewMarker){ span->thread,
		                                 profile_string(clock->profile, span->name),
		                                 span->start_ns, .end_ns = span->end_ns });
	}
}

void span_times_observe(const SpanTree *tree, const SpanNode *nodes)
{
	Profile *profile = tree->profile;
	g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	Clock clock = { profile, (const Span *)tree->spans->data, nodes,
		        .first_tick_ns = MAX_TIME_NS,
		        .granularity_ns = tree->input->options.granularity_ns };
	int64_t end_ns = 0;

	if (clock.granularity_ns) {
		clock.samples = profile_add_standard_metric(profile, METRIC_SAMPLES);
		profile_set_period(profile, clock.granularity_ns);
	}
	clock.time = profile_add_standard_metric(profile, METRIC_SPAN_TIME);
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = clock.time;
	for (uint32_t i = 0; i < tree->spans->len; i++) {
		if (clock.spans[i].start_ns == NO_TIME)
			continue;
		g_array_append_val(order, i);
		clock.first_tick_ns = MIN(clock.first_tick_ns, clock.spans[i].start_ns);
		end_ns = MAX(end_ns, clock.spans[i].end_ns);
	}
	remark_count(profile, tree->input, "spans with missing or impossible times, given none",
	             tree->spans->len - order->len);
	profile_cover(profile, clock.first_tick_ns, end_ns);
	profile_add_extent(profile, EXTENT_WHOLE_RUN);
	g_array_sort_with_data(order, compare_starts, tree->spans->data);
	observe_all(&clock, order, tree->spans->len);
}
