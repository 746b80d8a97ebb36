#include "converter/collect/push_series.h"
#include "common/unwind/gap.h"

#include <stdlib.h>

#include "converter/collect/profile_copier.h"
#include "converter/collect/push_labels.h"
#include "converter/export/exporter.h"

/* Pyroscope's defaults. */
enum { MAX_SAMPLES = 16000, MAX_DEPTH = 1000 };

/* Go's. Pyroscope needs a period for the name of a profile's type, and scales nothing by it. */
enum { HEAP_PERIOD = 512 << 10 };

/* A kind of profile: its __name__, and its metrics. */
typedef struct {
	const char *name;
	MetricId metrics[4];
	size_t metric_count;
	bool is_heap;
} Kind;

typedef struct {
	const PushSeries *series;
	const Kind *kind;
	GHashTable *labels;
	Profile *profile;
	PushHistory *history;
	PushSender *sender;
	char *identity;  /* of the series, with its __name__ */
	int64_t time_ns; /* claimed for the next part; 0 if not yet */
} Push;

void push_series_init(PushSeries *series, const Profile *profile, GHashTable *labels)
{
	*series = (PushSeries){
		.labels = labels,
		.samples = g_array_new(FALSE, FALSE, sizeof(SampleId)),
		.start_ns = profile->start_ns,
		.end_ns = profile->end_ns,
		.period_ns = profile->period_ns,
	};
}

void push_series_clear(PushSeries *series)
{
	g_hash_table_unref(series->labels);
	g_array_unref(series->samples);
}

/* Pyroscope would cut a deep stack at the leaf's end, and so charge the wrong function. */
static StackId keep_both_ends(Profile *profile, StackId stack, guint depth, GArray *frames)
{
	guint outer = MIN(depth / 5, SHOWN_ROOT_FRAMES);

	profile_list_frames(profile, stack, frames);
	if (frames->len <= depth)
		return stack;
	g_array_remove_range(frames, outer + 1, frames->len - depth);
	g_array_index(frames, FrameId, outer) =
		profile_add_synthetic_frame(profile, outer ? GAP_FRAME_NAME : TRUNCATED_FRAME_NAME);
	stack = 0;
	for (guint i = 0; i < frames->len; i++)
		stack = profile_add_stack(profile, stack, g_array_index(frames, FrameId, i));
	return stack;
}

/* A query has the names of the profile, its metric and the unit, with colons between them. */
static char *word_for(const Profile *profile, MetricId metric)
{
	return push_labels_word(profile_metric_name(profile, metric), "metric_");
}

static void copy_samples(const Push *push, const SampleId *ids, size_t count, guint depth,
                         Profile *part)
{
	Profile *whole = push->profile;
	g_autoptr(ProfileCopier) copier = profile_copier_new(whole, part);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	const MetricId *metrics = push->kind->metrics;
	MetricValue values[G_N_ELEMENTS(push->kind->metrics)];
	Observation observation = { .values = values, .value_count = push->kind->metric_count };

	for (size_t i = 0; i < observation.value_count; i++) {
		const Metric *metric = profile_metric(whole, metrics[i]);
		g_autofree char *name = word_for(whole, metrics[i]);
		g_autofree char *unit = push_labels_word(profile_string(whole, metric->unit), "");

		part->default_metric = profile_add_metric(part, name, unit);
	}
	for (size_t i = 0; i < count; i++) {
		StackId stack =
			keep_both_ends(whole, profile_sample(whole, ids[i]).stack, depth, frames);

		observation.sample.stack = profile_copier_stack(copier, stack);
		for (MetricId id = 0; id < observation.value_count; id++)
			values[id] = (MetricValue){ id, profile_value(whole, ids[i], metrics[id]) };
		profile_observe(part, &observation);
	}
}

/* A profile of just these samples, as pprof. */
static GBytes *export_part(Push *push, const SampleId *ids, size_t count, guint depth)
{
	const PushSeries *series = push->series;
	g_autoptr(Profile) part = profile_new();
	char *bytes = NULL;
	size_t size = 0;

	if (!push->time_ns)
		push->time_ns =
			push_history_claim_time(push->history, push->identity, series->start_ns);
	part->start_ns = push->time_ns;
	part->end_ns = MAX(series->end_ns, push->time_ns);
	part->period_ns = push->kind->is_heap ? 0 : series->period_ns;
	part->period_bytes = push->kind->is_heap ? HEAP_PERIOD : 0;
	copy_samples(push, ids, count, depth, part);

	FILE *out = open_memstream(&bytes, &size);
	pprof_exporter.write(part, &(ExportOptions){ .metric = part->default_metric }, out, NULL);
	fclose(out);
	return g_bytes_new_with_free_func(bytes, size, free, bytes);
}

/* False if it is too large, unless nothing could be smaller. */
static bool send_part(Push *push, const SampleId *ids, size_t count, guint depth)
{
	const char *name = push->kind->name;
	g_autoptr(GBytes) pprof = export_part(push, ids, count, depth);

	if (depth > 1 && push_parcel_cost(name, push->labels, pprof) > PUSH_MAX_COST)
		return false;
	push_sender_add(push->sender, push_parcel_new(name, push->labels, pprof));
	push->time_ns = 0;
	return true;
}

static void send_parts(Push *push, const SampleId *ids, size_t count)
{
	if (count == 1) {
		for (guint depth = MAX_DEPTH; !send_part(push, ids, 1, depth);)
			depth /= 2;
	} else if (count > MAX_SAMPLES || !send_part(push, ids, count, MAX_DEPTH)) {
		send_parts(push, ids, count / 2);
		send_parts(push, ids + count / 2, count - count / 2);
	}
}

static bool has_any(const Profile *profile, SampleId sample, const Kind *kind)
{
	for (size_t i = 0; i < kind->metric_count; i++)
		if (kind->metrics[i] != NO_METRIC &&
		    profile_value(profile, sample, kind->metrics[i]) > 0)
			return true;
	return false;
}

static GArray *samples_with(const Push *push, const Kind *kind)
{
	const GArray *all = push->series->samples;
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(SampleId));

	for (guint i = 0; i < all->len; i++)
		if (has_any(push->profile, g_array_index(all, SampleId, i), kind))
			g_array_append_val(ids, g_array_index(all, SampleId, i));
	return ids;
}

static void send_kind(Push push, const Kind *kind)
{
	g_autoptr(GArray) ids = samples_with(&push, kind);
	g_autofree char *labels = push_labels_identity(push.series->labels);
	g_autofree char *identity = g_strconcat(labels, kind->name, NULL);

	push.kind = kind;
	push.identity = identity;
	if (ids->len)
		send_parts(&push, (const SampleId *)ids->data, ids->len);
}

/* Without an inventory it has no inuse_*, whose zeros would pull down the mean of a level. */
static void send_heap(Push push)
{
	Kind memory = { "memory", .is_heap = true };
	g_autoptr(GHashTable) labels = push_labels_of_increments(push.labels);

	for (MetricTopic topic = TOPIC_ALLOCATED; topic <= TOPIC_HELD; topic++) {
		const Kind pair = {
			.metrics = { profile_topic_metric(push.profile, topic, UNIT_COUNT),
			             profile_topic_metric(push.profile, topic, UNIT_BYTES) },
			2
		};
		g_autoptr(GArray) ids = samples_with(&push, &pair);

		if (pair.metrics[0] == NO_METRIC || pair.metrics[1] == NO_METRIC ||
		    (topic == TOPIC_HELD && !ids->len))
			break;
		memory.metrics[memory.metric_count++] = pair.metrics[0];
		memory.metrics[memory.metric_count++] = pair.metrics[1];
	}
	push.labels = labels;
	send_kind(push, &memory);
}

void push_series_send(const PushSeries *series, Profile *profile, PushHistory *history,
                      PushSender *sender)
{
	const Push push = { series, .labels = series->labels, .profile = profile,
		            .history = history, .sender = sender };
	g_autoptr(GArray) waits = samples_with(
		&push, &(Kind){ .metrics = { profile_role_metric(profile, METRIC_WAIT) }, 1 });
	const Kind cpu = { "process_cpu",
		           { profile_role_metric(profile, METRIC_SAMPLES),
		             profile_role_metric(profile, METRIC_CPU) },
		           .metric_count = 2 };
	const Kind wall = { "wall",
		            { profile_role_metric(profile, METRIC_WALL) },
		            .metric_count = 1 };

	send_kind(push, &cpu);
	if (waits->len)
		send_kind(push, &wall);
	if (profile_topic_metric(profile, TOPIC_ALLOCATED, UNIT_BYTES) != NO_METRIC)
		send_heap(push);
	for (MetricId id = 0; id < profile->metrics->len; id++) {
		if (!profile_metric(profile, id)->is_declared ||
		    profile_metric_is_heap(profile, id))
			continue;
		g_autofree char *name = word_for(profile, id);

		send_kind(push, &(Kind){ name, { id }, .metric_count = 1 });
	}
}
