#include "converter/collect/push_series.h"

#include <stdlib.h>

#include "common/base/cursor.h"
#include "common/base/text.h"
#include "converter/collect/profile_copier.h"
#include "converter/export/formats.h"
#include "converter/profile/rewrite.h"

/* Pyroscope's defaults. */
enum {
	MAX_PROFILE_SIZE = 4 << 20,
	MAX_SAMPLES = 16000,
	MAX_DEPTH = 1000,
	MAX_LABEL_CHARACTERS = 512,
};

/* A kind of profile: its __name__, and its metrics. */
typedef struct {
	const char *name;
	const char *metrics[3];
} Kind;

static const Kind CPU_KIND = { "process_cpu", { "samples", "cpu" } };
static const Kind WALL_KIND = { "wall", { "wall" } };

/* Of two labels that end up with one name, the first stays. False if there is no room. */
static bool add_label(GHashTable *labels, const char *key, const char *value)
{
	bool needs_prefix = g_ascii_isdigit(*key) || g_str_has_prefix(key, "__");
	g_autofree char *name =
		g_strdup_printf("%s%.*s", needs_prefix ? "label_" : "", MAX_LABEL_CHARACTERS, key);
	g_autofree char *text = text_printable(value);

	g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '_');
	if (!*name || !*text || g_hash_table_contains(labels, name))
		return true;
	if (g_hash_table_size(labels) == PUSH_MAX_LABELS)
		return false;
	g_hash_table_insert(
		labels, g_steal_pointer(&name),
		g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), MAX_LABEL_CHARACTERS)));
	return true;
}

static void add_own_label(GHashTable *labels, const Profile *profile, LabelSetId set,
                          const char *key, const char *fallback)
{
	StringId given = profile_label_value(profile, set, key);

	add_label(labels, key, given ? profile_string(profile, given) : fallback);
}

/* In the order in which the agent was given them. */
static bool add_agent_labels(GHashTable *labels, const Profile *profile, LabelSetId set)
{
	if (!set)
		return true;
	LabelSet last = profile_label_set(profile, set);

	return add_agent_labels(labels, profile, last.rest) &&
	       add_label(labels, profile_string(profile, last.label.key),
	                 profile_string(profile, last.label.value));
}

void push_series_init(PushSeries *series, const Profile *profile, LabelSetId labels,
                      const char *host, const char *process)
{
	*series = (PushSeries){
		.labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.samples = g_array_new(FALSE, FALSE, sizeof(SampleId)),
		.start_ns = profile->start_ns,
		.end_ns = profile->end_ns,
		.period_ns = profile->period_ns,
	};
	add_own_label(series->labels, profile, labels, "service_name",
	              *process ? process : "unknown");
	add_own_label(series->labels, profile, labels, "host", host);
	add_own_label(series->labels, profile, labels, "process", process);
	series->has_all_labels = add_agent_labels(series->labels, profile, labels);
}

void push_series_clear(PushSeries *series)
{
	g_hash_table_unref(series->labels);
	g_array_unref(series->samples);
}

static bool keep_leaf_end(Profile *profile, Sample *sample, void *context)
{
	GArray *frames = context;

	profile_list_frames(profile, sample->stack, frames);
	if (frames->len <= MAX_DEPTH)
		return true;
	sample->stack = profile_add_stack(
		profile, 0, profile_add_synthetic_frame(profile, TRUNCATED_FRAME_NAME));
	for (guint i = frames->len - (MAX_DEPTH - 1); i < frames->len; i++)
		sample->stack = profile_add_stack(profile, sample->stack,
		                                  g_array_index(frames, FrameId, i));
	return true;
}

void push_series_fit_depth(Profile *profile)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));

	profile_rewrite_samples(profile, keep_leaf_end, frames);
}

typedef struct {
	const PushSeries *series;
	const Kind *kind;
	const Profile *profile;
	Pyroscope *server;
} Push;

/* A profile of just these samples, as pprof. */
static GBytes *export_part(const Push *push, const SampleId *ids, size_t count)
{
	const Profile *whole = push->profile;
	g_autoptr(Profile) part = profile_new();
	g_autoptr(ProfileCopier) copier = profile_copier_new(whole, part);
	char *bytes = NULL;
	size_t size = 0;

	part->start_ns = push->series->start_ns;
	part->end_ns = push->series->end_ns;
	part->period_ns = push->series->period_ns;
	for (const char *const *name = push->kind->metrics; *name; name++) {
		MetricId from = profile_find_metric(whole, *name);
		const char *unit = profile_string(whole, profile_metric(whole, from)->unit);

		part->default_metric = profile_add_metric(part, *name, unit);
		for (size_t i = 0; i < count; i++) {
			StackId stack = profile_sample(whole, ids[i]).stack;
			MetricValue value = { part->default_metric,
				              profile_value(whole, ids[i], from) };

			profile_observe(part, &(Observation){ .sample.stack = profile_copier_stack(
								      copier, stack),
			                                      .values = &value,
			                                      .value_count = 1 });
		}
	}
	FILE *out = open_memstream(&bytes, &size);
	pprof_exporter.write(part, &(ExportOptions){ .metric = part->default_metric }, out, NULL);
	fclose(out);
	return g_bytes_new_with_free_func(bytes, size, free, bytes);
}

/* A gzip stream ends with it. */
static uint32_t inflated_size(GBytes *gzip)
{
	Cursor cursor = cursor_over(g_bytes_get_data(gzip, NULL), g_bytes_get_size(gzip));

	cursor_seek(&cursor, cursor.size - sizeof(uint32_t));
	return cursor_u32(&cursor);
}

static void send_parts(const Push *push, const SampleId *ids, size_t count)
{
	g_autoptr(GBytes) pprof = count <= MAX_SAMPLES ? export_part(push, ids, count) : NULL;

	if (pprof && (inflated_size(pprof) <= MAX_PROFILE_SIZE || count == 1)) {
		pyroscope_push(push->server, push->kind->name, push->series->labels, pprof);
		return;
	}
	send_parts(push, ids, count / 2);
	send_parts(push, ids + count / 2, count - count / 2);
}

static GArray *samples_with(const Push *push, const char *metric_name)
{
	MetricId metric = profile_find_metric(push->profile, metric_name);
	const GArray *all = push->series->samples;
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(SampleId));

	for (guint i = 0; metric != NO_METRIC && i < all->len; i++)
		if (profile_value(push->profile, g_array_index(all, SampleId, i), metric) > 0)
			g_array_append_val(ids, g_array_index(all, SampleId, i));
	return ids;
}

static void send_kind(const Push *push)
{
	g_autoptr(GArray) ids = samples_with(push, push->kind->metrics[0]);

	if (ids->len)
		send_parts(push, (const SampleId *)ids->data, ids->len);
}

void push_series_send(const PushSeries *series, const Profile *profile, Pyroscope *server)
{
	const Push wall = { series, &WALL_KIND, profile, server };
	g_autoptr(GArray) waits = samples_with(&wall, "wait");

	send_kind(&(Push){ series, &CPU_KIND, profile, server });
	if (waits->len)
		send_kind(&wall);
}
