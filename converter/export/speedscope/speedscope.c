/* speedscope's file format: a "sampled" profile for each track, in the order of time. */
#include "converter/export/exporter.h"
#include "converter/export/shared/pruning.h"
#include "converter/export/shared/sequence.h"
#include "converter/export/speedscope/facts.h"
#include "converter/profile/fleet.h"
#include "converter/profile/speedscope_format.h"
#include "converter/profile/values.h"
#include "converter/streams/json_writer.h"

typedef struct {
	const char *name;
	StringId file;
	uint32_t line;
} ShownFrame;

typedef struct {
	Sequence *sequence;
	JsonWriter *json;
	bool lines;
	bool tracks_are_labels;
	Interner frames;       /* of ShownFrame */
	GHashTable *namesakes; /* by shown frame, its FunctionId if the name had to be extended */
	uint32_t *shown_as;    /* by FrameId; 0 until needed */
} Writer;

static uint32_t add_frame(Writer *writer, FrameId id)
{
	const Profile *profile = writer->sequence->profile;
	Names *names = writer->sequence->names;
	Frame frame = profile_frame(profile, id);
	ShownFrame shown = { names->functions[frame.function].distinct,
		             names->files[frame.function],
		             profile_function(profile, frame.function).start_line };

	if (writer->lines && frame.line) {
		StringId file = names_file_of(names, profile, frame);
		CallSite site = { .file = profile_string(profile, file), .line = frame.line };
		g_autofree char *label = call_site_label(&site, shown.name);

		shown = (ShownFrame){ names_add(names, label), file, frame.line };
		return interner_add(&writer->frames, &shown, NULL);
	}
	uint32_t index = interner_add(&writer->frames, &shown, NULL);

	if (shown.name != names->functions[frame.function].plain)
		g_hash_table_insert(writer->namesakes, GUINT_TO_POINTER(index),
		                    GUINT_TO_POINTER(frame.function));
	return index;
}

static void put_synthetic_frame(Writer *writer, const char *name)
{
	ShownFrame shown = { .name = name };

	json_put_int(writer->json, NULL, interner_add(&writer->frames, &shown, NULL) - 1);
}

static void put_stack(Writer *writer, const Step *step, GArray *frames)
{
	profile_list_frames(writer->sequence->profile, step->stack, frames);
	json_open_list(writer->json, NULL);
	for (guint i = 0; i < frames->len; i++) {
		FrameId frame = g_array_index(frames, FrameId, i);

		if (!writer->shown_as[frame])
			writer->shown_as[frame] = add_frame(writer, frame);
		json_put_int(writer->json, NULL, writer->shown_as[frame] - 1);
	}
	if (step->is_pruned || !step->stack)
		put_synthetic_frame(writer, step->is_pruned ? PRUNED_NAME : NO_STACK_NAME);
	/* speedscope has no categories. */
	if (step->is_wait)
		put_synthetic_frame(writer, SPEEDSCOPE_WAIT_FRAME);
	json_close_list(writer->json);
}

static const char *unit_of(const Sequence *sequence)
{
	const Profile *profile = sequence->profile;
	const char *unit = profile_string(profile, profile_metric(profile, sequence->metric)->unit);
	const char *const known[] = { "nanoseconds", "microseconds", "milliseconds",
		                      "seconds",     "bytes",        NULL };

	return g_strv_contains(known, unit) ? unit : "none";
}

/* The viewer has no other place for a metric's name, or for a unit that it does not know. */
static char *name_profile(const Sequence *sequence, const Track *track)
{
	const Profile *profile = sequence->profile;
	g_autofree char *name = track->thread.tid
	                                ? g_strdup_printf("%s (%u)", track->name, track->thread.tid)
	                                : g_strdup(track->name);
	g_autofree char *placed = fleet_name_on_host(profile, name, track->thread.host);
	g_autofree char *metric = profile_metric_title(profile, sequence->metric);

	if (!profile_metric(profile, sequence->metric)->is_declared)
		return g_steal_pointer(&placed);
	return g_strdup_printf("%s: %s", placed, metric);
}

static void put_profile(Writer *writer, const Track *track, guint first, guint end)
{
	JsonWriter *json = writer->json;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	g_autofree char *name = name_profile(writer->sequence, track);
	int64_t total = 0;

	json_open_object(json, NULL);
	json_put_text(json, "type", "sampled");
	json_put_text(json, "name", name);
	json_put_text(json, "unit", unit_of(writer->sequence));
	json_open_list(json, "samples");
	for (guint i = first; i < end; i++)
		put_stack(writer, sequence_step(writer->sequence, i), frames);
	json_close_list(json);
	json_open_list(json, "weights");
	for (guint i = first; i < end; i++) {
		json_put_int(json, NULL, sequence_step(writer->sequence, i)->value);
		total = add_saturating(total, sequence_step(writer->sequence, i)->value);
	}
	json_close_list(json);
	json_put_int(json, "startValue", 0);
	json_put_int(json, "endValue", total);
	speedscope_put_track_facts(json, writer->sequence, track, writer->tracks_are_labels, first,
	                           end);
	json_close_object(json);
}

static void put_frames(const Writer *writer)
{
	JsonWriter *json = writer->json;

	json_open_object(json, "shared");
	json_open_list(json, "frames");
	for (uint32_t id = 1; id <= writer->frames.count; id++) {
		const ShownFrame *frame = interner_key(&writer->frames, id);
		FunctionId namesake = GPOINTER_TO_UINT(
			g_hash_table_lookup(writer->namesakes, GUINT_TO_POINTER(id)));

		json_open_object(json, NULL);
		json_put_text(json, "name", frame->name);
		if (frame->file)
			json_put_text(json, "file",
			              profile_string(writer->sequence->profile, frame->file));
		if (frame->line)
			json_put_int(json, "line", frame->line);
		if (namesake)
			speedscope_put_function_facts(json, writer->sequence->profile, namesake);
		json_close_object(json);
	}
	json_close_list(json);
	json_close_object(json);
}

static bool write_speedscope(const Profile *profile, const ExportOptions *options, FILE *out,
                             GError **error)
{
	/* The viewer makes objects for each stack, so those cost more than their bytes. */
	const SequenceRules rules = { .step_cost = 48,
		                      .step_frame_cost = 7,
		                      .steps_budget = 128 << 20,
		                      .stack_cost = 64,
		                      .frame_cost = 64,
		                      .repeats_texts = options->lines,
		                      .stacks_budget = 64 << 20 };

	if (!values_check_costs(profile, options->metric, "speedscope", error))
		return false;
	g_autoptr(Sequence) sequence = sequence_new(profile, options, &rules);
	g_autofree uint32_t *shown_as = g_new0(uint32_t, profile->frames.count + 1);
	g_autoptr(JsonWriter) json = json_writer_new_to_file(out, JSON_PRINTABLE, false);
	g_autoptr(GHashTable) namesakes = g_hash_table_new(NULL, NULL);
	Writer writer = { sequence,
		          json,
		          options->lines,
		          options->grouping.kind == GROUP_LABEL,
		          .namesakes = namesakes,
		          .shown_as = shown_as };

	interner_init(&writer.frames, sizeof(ShownFrame));
	json_open_object(json, NULL);
	json_put_text(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_put_text(json, "exporter", "stacktap");
	json_put_text(json, "name",
	              profile->name ? profile_string(profile, profile->name) : "stacktap");
	json_put_int(json, "activeProfileIndex", sequence->tracks.heaviest);
	speedscope_put_facts(json, sequence);
	json_open_list(json, "profiles");
	for (guint track = 0, first = 0, end; track < sequence->tracks.list->len;
	     track++, first = end) {
		end = sequence_track_end(sequence, track, first);
		put_profile(&writer, tracks_at(&sequence->tracks, track), first, end);
	}
	json_close_list(json);
	put_frames(&writer);
	json_close_object(json);
	interner_clear(&writer.frames);
	return true;
}

const Exporter speedscope_exporter = {
	.name = "speedscope",
	.patterns = (const char *const[]){ "*.speedscope.json", NULL },
	.needs_timeline = true,
	.write = write_speedscope,
};
