/*
 * The Firefox Profiler's processed format, version 60: the first whose threads share their tables.
 */
#include "converter/export/exporter.h"
#include "converter/export/firefox/counters.h"
#include "converter/export/firefox/markers.h"
#include "converter/export/firefox/meta.h"
#include "converter/export/firefox/owners.h"
#include "converter/profile/firefox_format.h"
#include "converter/profile/values.h"

/* With the markers, well below the 512 MiB that fit in one JavaScript string. */
static const SequenceRules RULES = {
	.step_cost = 64,
	.steps_budget = 128 << 20,
	.stack_cost = 32,
	.frame_cost = 160,
	.stacks_budget = 192 << 20,
	.has_clock = true,
};

enum { MOST_PERIODS_OWED = 8 };

typedef struct {
	Sequence *sequence;
	FirefoxMarkers *markers;
	JsonWriter *json;
	int32_t *stack_rows; /* by step */
} Writer;

/*
 * The viewer draws CPU time over the time since the sample before, and cuts it off at 100%. Ticks
 * are uneven, and merged samples are not where their time was spent, so what does not fit before
 * one sample goes to the next. More than a few periods come only from threads that share a track
 * and ran at once; to carry those would draw work into the idle time that follows.
 */
static void put_cpu_times(const Sequence *sequence, guint first, guint end, JsonWriter *json)
{
	int64_t owed_ns = 0;

	json_open_list(json, "threadCPUDelta");
	for (guint i = first; i < end; i++) {
		const Step *step = sequence_step(sequence, i);

		owed_ns = add_saturating(owed_ns, MAX(step->cpu_ns, 0));
		int64_t paid_ns = owed_ns;

		if (i > first && i + 1 < end)
			paid_ns = MIN(owed_ns, step->time_ns - step[-1].time_ns);
		if (!sequence->merged_ns &&
		    (owed_ns - paid_ns) / MOST_PERIODS_OWED > sequence->interval_ns)
			paid_ns = owed_ns - sequence->interval_ns * MOST_PERIODS_OWED;
		json_put_int(json, NULL, paid_ns);
		owed_ns -= paid_ns;
	}
	json_close_list(json);
}

static void put_samples(const Writer *writer, guint first, guint end)
{
	const Sequence *sequence = writer->sequence;
	const Profile *profile = sequence->profile;
	UnitKind unit = profile_metric(profile, sequence->metric)->unit_kind;
	bool is_time = unit == UNIT_NANOSECONDS;
	JsonWriter *json = writer->json;

	json_open_object(json, "samples");
	json_put_int(json, "length", end - first);
	json_put_text(json, "weightType",
	              is_time              ? "tracing-ms"
	              : unit == UNIT_BYTES ? "bytes"
	                                   : "samples");
	json_open_list(json, "stack");
	for (guint i = first; i < end; i++)
		json_put_int(json, NULL, writer->stack_rows[i]);
	json_close_list(json);
	json_open_list(json, "time");
	for (guint i = first; i < end; i++)
		json_put_scaled(json, NULL, sequence_step(sequence, i)->time_ns, FIREFOX_MS_SCALE);
	json_close_list(json);
	json_open_list(json, "weight");
	for (guint i = first; i < end; i++)
		json_put_scaled(json, NULL, sequence_step(sequence, i)->value,
		                is_time ? FIREFOX_MS_SCALE : 0);
	json_close_list(json);
	if (sequence->has_cpu)
		put_cpu_times(sequence, first, end, json);
	json_close_object(json);
}

static void put_threads(Writer *writer)
{
	const Tracks *tracks = &writer->sequence->tracks;
	g_auto(FirefoxOwners) owners;

	firefox_owners_init(&owners, writer->sequence);
	json_open_list(writer->json, "threads");
	for (guint track = 0, first = 0, end; track < tracks->list->len; track++, first = end) {
		end = sequence_track_end(writer->sequence, track, first);
		json_open_object(writer->json, NULL);
		json_put_text(writer->json, "processType", "default");
		json_open_list(writer->json, "pausedRanges");
		json_close_list(writer->json);
		json_put_int(writer->json, "processStartupTime", 0);
		json_put_null(writer->json, "processShutdownTime");
		json_put_int(writer->json, "registerTime", 0);
		json_put_null(writer->json, "unregisterTime");
		firefox_owners_put(&owners, tracks_at(tracks, track), first, end, writer->json);
		put_samples(writer, first, end);
		firefox_markers_put(writer->markers, track, writer->json);
		json_close_object(writer->json);
	}
	json_close_list(writer->json);
	firefox_counters_put(&owners, writer->json);
}

/* The viewer counts each row as 1 while several threads are selected. */
static void warn_of_joined_weights(Sequence *sequence)
{
	bool is_weighted = values_are_nanoseconds(sequence->profile, sequence->metric);

	for (guint i = 0; !is_weighted && i < sequence->steps->len; i++)
		is_weighted = sequence_step(sequence, i)->value != 1;
	if (is_weighted && sequence->tracks.list->len > 1)
		sequence_warn(sequence,
		              "select one thread at a time, because the Firefox Profiler ignores "
		              "weights when it joins threads; --group-by process or none joins "
		              "them exactly");
}

static bool write_document(const Profile *profile, const ExportOptions *options, FILE *out,
                           bool compress, GError **error)
{
	if (!values_check_sums(profile, options->metric, error))
		return false;
	g_autoptr(Sequence) sequence = sequence_new(profile, options, &RULES);
	g_autofree int32_t *stack_rows = g_new0(int32_t, sequence->steps->len);
	g_auto(FirefoxTables) tables;

	warn_of_joined_weights(sequence);
	firefox_tables_init(&tables, sequence);
	for (guint i = 0; i < sequence->steps->len; i++)
		stack_rows[i] = firefox_tables_add_stack(&tables, sequence_step(sequence, i));
	g_autoptr(FirefoxMarkers) markers = firefox_markers_new(sequence, &tables);
	g_autoptr(JsonWriter) json = json_writer_new_to_file(out, JSON_PRINTABLE, compress);
	Writer writer = { sequence, markers, json, .stack_rows = stack_rows };

	/* In this order a reader can let go of each thread as soon as it has it. */
	json_open_object(json, NULL);
	firefox_meta_put(sequence, &tables, markers, json);
	firefox_tables_put(&tables, json);
	put_threads(&writer);
	json_close_object(json);
	return true;
}

static bool write_plain(const Profile *profile, const ExportOptions *options, FILE *out,
                        GError **error)
{
	return write_document(profile, options, out, false, error);
}

static bool write_compressed(const Profile *profile, const ExportOptions *options, FILE *out,
                             GError **error)
{
	return write_document(profile, options, out, true, error);
}

const Exporter firefox_exporter = {
	.name = "firefox",
	.patterns = (const char *const[]){ "*.json", NULL },
	.needs_timeline = true,
	.write = write_plain,
};

const Exporter firefox_gzip_exporter = {
	.name = "firefox",
	.patterns = (const char *const[]){ "*.json.gz", NULL },
	.is_binary = true,
	.needs_timeline = true,
	.write = write_compressed,
};
