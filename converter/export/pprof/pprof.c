/* pprof: gzipped protobuf, with every metric, already symbolized. */
#include <math.h>

#include "converter/export/exporter.h"
#include "converter/export/pprof/locations.h"
#include "converter/profile/values.h"

#define LARGEST_VALUE 9e18

/* What the samples of one thread and label set have in common. */
typedef struct {
	GPtrArray *labels; /* of Pprof__Label */
	uint64_t group_location;
} Owner;

typedef struct {
	const Profile *profile;
	const ExportOptions *options;
	const GArray *metrics; /* of MetricId: those that are written */
	PprofStream *stream;
	PprofLocations *locations;
	Interner *owner_keys;        /* of Sample, without its stack */
	GArray *owners;              /* of Owner */
	GHashTable *group_locations; /* by name */
} Writer;

static Pprof__ValueType make_value_type(PprofStream *stream, const char *type, const char *unit)
{
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	message.type = pprof_stream_string(stream, type);
	message.unit = pprof_stream_string(stream, unit);
	return message;
}

/* A heap profile has just Go's four types, in Go's order, by which readers know one. */
static GArray *list_metrics(const Profile *profile, const ExportOptions *options)
{
	MetricId count =
		options->difference ? options->difference->metric_count : profile->metrics->len;
	GArray *metrics = g_array_new(FALSE, FALSE, sizeof(MetricId));
	bool is_heap = profile_metric_is_heap(profile, options->metric);

	for (MetricId id = 0; id < count; id++)
		if (!is_heap || profile_metric_is_heap(profile, id))
			g_array_append_val(metrics, id);
	return metrics;
}

static MetricId metric_at(const GArray *metrics, guint index)
{
	return g_array_index(metrics, MetricId, index);
}

static void write_header(PprofStream *stream, const Profile *profile, const ExportOptions *options,
                         const GArray *metrics)
{
	bool is_heap = profile_metric_is_heap(profile, options->metric);
	Pprof__Profile header = PPROF__PROFILE__INIT;
	Pprof__ValueType period_type;

	for (guint i = 0; i < metrics->len; i++) {
		const Metric *metric = profile_metric(profile, metric_at(metrics, i));
		Pprof__ValueType type =
			make_value_type(stream, profile_string(profile, metric->name),
		                        profile_string(profile, metric->unit));

		pprof_stream_append(stream, sample_type, &type);
		if (metric_at(metrics, i) == options->metric)
			header.default_sample_type = type.type;
	}
	if (profile->period_ns && !is_heap) {
		bool has_spans = profile_role_metric(profile, METRIC_SPAN_TIME) != NO_METRIC;
		MetricName clock = metric_standard_name(has_spans ? METRIC_SPAN_TIME : METRIC_CPU);

		period_type = make_value_type(stream, clock.name, clock.unit);
		header.period_type = &period_type;
		header.period = profile->period_ns;
	} else if (profile->period_bytes || is_heap) {
		period_type = make_value_type(stream, "space", "bytes");
		header.period_type = &period_type;
		header.period = is_heap ? values_heap_period(profile) : profile->period_bytes;
	}
	header.time_nanos = profile->start_ns;
	header.duration_nanos = profile->end_ns - profile->start_ns;
	pprof_stream_write(stream, &header);
}

static void write_comments(PprofStream *stream, const Profile *profile)
{
	const GPtrArray *facts = profile->quality.facts;

	if (profile->name)
		pprof_stream_append(
			stream, comment,
			pprof_stream_string(stream, profile_string(profile, profile->name)));
	if (profile->extent == EXTENT_WHOLE_RUN && profile->whole_runs == 1)
		pprof_stream_append(stream, comment,
		                    pprof_stream_string(stream, WHOLE_RUN_COMMENT));
	for (guint i = 0; i < facts->len; i++)
		pprof_stream_append(stream, comment, pprof_stream_string(stream, facts->pdata[i]));
}

/* Readers lose empty values. Of two labels with one key, the first stays. */
static void add_label(PprofStream *stream, GPtrArray *labels, const char *key, const char *value)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	if (!*key || !*value)
		return;
	label.key = pprof_stream_string(stream, key);
	label.str = pprof_stream_string(stream, value);
	for (guint i = 0; i < labels->len; i++)
		if (((Pprof__Label *)labels->pdata[i])->key == label.key)
			return;
	g_ptr_array_add(labels, g_memdup2(&label, sizeof label));
}

/* As text, because Pyroscope drops numeric labels. */
static void add_id_label(PprofStream *stream, GPtrArray *labels, const char *key, uint32_t id)
{
	g_autofree char *text = g_strdup_printf("%u", id);

	if (id)
		add_label(stream, labels, key, text);
}

static GPtrArray *make_labels(PprofStream *stream, const Profile *profile, Sample sample)
{
	GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
	Thread thread = profile_thread(profile, sample.thread);

	for (LabelSetId set = sample.labels; set; set = profile_label_set(profile, set).rest) {
		Label label = profile_label_set(profile, set).label;

		add_label(stream, labels, profile_string(profile, label.key),
		          profile_string(profile, label.value));
	}
	add_label(stream, labels, "process", profile_string(profile, thread.process_name));
	add_id_label(stream, labels, "pid", thread.pid);
	add_label(stream, labels, "thread", profile_string(profile, thread.name));
	add_id_label(stream, labels, "tid", thread.tid);
	return labels;
}

static uint64_t group_location(Writer *writer, Sample sample)
{
	g_autofree char *name = grouping_name(writer->profile, writer->options->grouping, sample);

	if (!name)
		return 0;
	uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->group_locations, name));
	if (!id) {
		id = pprof_locations_add_named(writer->locations, name);
		g_hash_table_insert(writer->group_locations, g_steal_pointer(&name),
		                    GSIZE_TO_POINTER(id));
	}
	return id;
}

static Owner owner_of(Writer *writer, Sample sample)
{
	bool added;

	sample.stack = sample.waker = 0;
	uint32_t id = interner_add(writer->owner_keys, &sample, &added);
	if (added) {
		Owner owner = { .labels = make_labels(writer->stream, writer->profile, sample) };

		owner.group_location = group_location(writer, sample);
		g_array_append_val(writer->owners, owner);
	}
	return g_array_index(writer->owners, Owner, id - 1);
}

static void clear_owner(void *owner)
{
	g_ptr_array_unref(((Owner *)owner)->labels);
}

/* `stack` is scratch space. `extra` may be NULL. */
static void write_sample(Writer *writer, Sample sample, int64_t *values, Pprof__Label *extra,
                         GArray *stack)
{
	Owner owner = owner_of(writer, sample);
	Pprof__Sample message = PPROF__SAMPLE__INIT;
	bool is_empty = true;

	message.n_value = writer->metrics->len;
	message.value = values;
	for (size_t i = 0; i < message.n_value; i++)
		is_empty &= !values[i];
	if (is_empty &&
	    (writer->options->difference || message.n_value < writer->profile->metrics->len))
		return;
	pprof_locations_list(writer->locations, sample.stack, stack);
	if (owner.group_location)
		g_array_append_val(stack, owner.group_location);
	message.n_location_id = stack->len;
	message.location_id = (uint64_t *)stack->data;
	if (extra)
		g_ptr_array_add(owner.labels, extra);
	message.n_label = owner.labels->len;
	message.label = (Pprof__Label **)owner.labels->pdata;
	pprof_stream_append(writer->stream, sample, &message);
	if (extra)
		g_ptr_array_steal_index(owner.labels, owner.labels->len - 1);
}

static void write_samples(Writer *writer)
{
	const Profile *profile = writer->profile;
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree int64_t *values = g_new0(int64_t, profile->metrics->len);

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		for (guint i = 0; i < writer->metrics->len; i++)
			values[i] = profile_value(profile, id, metric_at(writer->metrics, i));
		write_sample(writer, profile_sample(profile, id), values, NULL, stack);
	}
}

/*
 * BEFORE, scaled and negative, with the label by which pprof's own -diff_base marks a base.
 * What rounding leaves is carried to the same function's next sample, so own costs stay true.
 */
static void write_base_samples(Writer *writer, const Difference *difference)
{
	const Profile *profile = writer->profile;
	size_t count = writer->metrics->len;
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autofree int64_t *values = g_new0(int64_t, count);
	g_autofree double *carries = g_new0(double, count *(profile->functions.count + 1));
	Pprof__Label base = PPROF__LABEL__INIT;

	base.key = pprof_stream_string(writer->stream, "pprof::base");
	base.str = pprof_stream_string(writer->stream, "true");
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = profile_sample(profile, id);
		Frame leaf = profile_frame(profile, profile_stack(profile, sample.stack).frame);

		for (guint i = 0; i < count; i++) {
			MetricId metric = metric_at(writer->metrics, i);
			double *carry = &carries[leaf.function * count + i];

			*carry -=
				difference->comparisons[metric].scale.factor *
				(double)profile_value(profile, id,
			                              difference_before_metric(difference, metric));
			values[i] = (int64_t)rint(CLAMP(*carry, -LARGEST_VALUE, LARGEST_VALUE));
			*carry -= (double)values[i];
		}
		write_sample(writer, sample, values, &base, stack);
	}
}

static bool write_pprof(const Profile *profile, const ExportOptions *options, FILE *out,
                        G_GNUC_UNUSED GError **error)
{
	g_auto(PprofStream) stream;
	g_auto(Interner) owner_keys;

	pprof_stream_init(&stream, out);
	interner_init(&owner_keys, sizeof(Sample));

	g_autoptr(PprofLocations) locations =
		pprof_locations_new(profile, options->metric, &stream);
	g_autoptr(GArray) owners = g_array_new(FALSE, FALSE, sizeof(Owner));
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	g_autoptr(GArray) metrics = list_metrics(profile, options);

	g_array_set_clear_func(owners, clear_owner);
	write_header(&stream, profile, options, metrics);
	write_comments(&stream, profile);
	Writer writer = {
		profile, options, metrics, &stream, locations, &owner_keys, owners, groups
	};
	write_samples(&writer);
	if (options->difference)
		write_base_samples(&writer, options->difference);
	pprof_locations_finish(locations);
	return true;
}

const Exporter pprof_exporter = {
	.name = "pprof",
	.patterns = (const char *const[]){ "*.pb.gz", "*.pprof", NULL },
	.is_binary = true,
	.shows_difference = true,
	.writes_all_labels = true,
	.write = write_pprof,
};
