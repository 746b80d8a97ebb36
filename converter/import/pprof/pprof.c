/* Imports pprof profiles. */
#include <inttypes.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "converter/import/importer.h"
#include "converter/import/pprof/tables.h"
#include "converter/import/shared/interval.h"
#include "converter/import/shared/remarks.h"
#include "converter/profile/fleet.h"

/* Field numbers, as in profile/pprof.proto. */
enum {
	SAMPLE_TYPE = 1,
	SAMPLE,
	STRING = 6,
	DROP_FRAMES,
	KEEP_FRAMES,
	TIME,
	DURATION,
	PERIOD_TYPE,
	PERIOD,
	COMMENT,
	DEFAULT_TYPE,
	LAST_FIELD
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };

enum { MAX_TYPES = 256, MAX_LABELS = 256, MAX_DEPTH = 100 * 1000, MAX_ENTRIES = 20 * 1000 * 1000 };
/* Inlining lets a byte stand for many frames. */
enum { FREE_FRAMES = 4 * 1000 * 1000, MAX_FRAMES_PER_BYTE = 16 };

typedef struct {
	Profile *profile;
	PprofTables *tables;
	GArray *frames; /* of FrameId, the leaf first */
	StackId root;
	MetricValue values[MAX_TYPES + 1];
	size_t type_count;
	size_t counted_type; /* from 1: the one that gives `samples`, if the file has none */
	int64_t period_ns;
	int64_t time_ns;
	uint64_t frames_left;
	uint64_t kept;
	uint64_t broken;
	const char *excess; /* the limit that was passed */
} Import;

static void add_comment(Profile *profile, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, ": ", 2);
	bool is_fact = g_strv_length(parts) == 2;

	if (g_str_equal(text, WHOLE_RUN_COMMENT))
		profile_add_extent(profile, EXTENT_WHOLE_RUN);
	else
		quality_add_fact(&profile->quality, is_fact ? parts[0] : "comment",
		                 is_fact ? parts[1] : text);
}

/* Gives the root of the file's stacks. Files with the same rule share it. */
static StackId add_drop_rule(Import *import, ProtoScalars header, const char *input)
{
	Profile *profile = import->profile;
	DropRule rule = { .input = profile_add_string(profile, input) };

	rule.drop = profile_add_string(profile,
	                               pprof_tables_text(import->tables, header.at[DROP_FRAMES]));
	rule.keep = profile_add_string(profile,
	                               pprof_tables_text(import->tables, header.at[KEEP_FRAMES]));
	if (!rule.drop)
		return 0;
	Function root = { profile_add_string(profile, "[drop_frames]"), rule.drop,
		          .file = rule.keep };
	uint32_t frame_count = profile->frames.count;

	rule.root =
		profile_add_frame(profile, (Frame){ .function = profile_add_function(profile, root),
	                                            .kind = FRAME_SYNTHETIC });
	if (rule.root > frame_count)
		g_array_append_val(profile->drop_rules, rule);
	return profile_add_stack(profile, 0, rule.root);
}

static void read_header(Import *import, Cursor file, ProtoScalars header)
{
	Profile *profile = import->profile;
	PprofTables *tables = import->tables;
	const char *sampled = NULL;
	MetricId shown = NO_METRIC, last = NO_METRIC;
	bool has_samples = false;

	for (ProtoField field; proto_next(&file, &field) && !import->excess;) {
		if (field.number == COMMENT)
			while (cursor_remaining(&field.bytes))
				add_comment(profile,
				            pprof_tables_text(tables, cursor_uleb(&field.bytes)));
		if (field.number != SAMPLE_TYPE && field.number != PERIOD_TYPE)
			continue;
		ProtoScalars type = proto_scalars(field.bytes);
		const char *name = pprof_tables_text(tables, type.at[TYPE_NAME]);
		const char *unit = pprof_tables_text(tables, type.at[TYPE_UNIT]);

		if (field.number == PERIOD_TYPE) {
			sampled = metric_unit_kind(unit) == UNIT_NANOSECONDS ? name : NULL;
			if (metric_unit_kind(unit) == UNIT_BYTES)
				profile->period_bytes = MAX((int64_t)header.at[PERIOD], 0);
		} else if (import->type_count == MAX_TYPES) {
			import->excess = "256 sample types";
		} else {
			last = profile_add_metric(profile, *name ? name : "value", unit);
			import->values[import->type_count++].metric = last;
			has_samples |= profile_metric(profile, last)->role == METRIC_SAMPLES;
			if (*name &&
			    g_str_equal(name, pprof_tables_text(tables, header.at[DEFAULT_TYPE])))
				shown = last;
		}
	}
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = shown == NO_METRIC ? last : shown;
	import->period_ns = sampled ? MAX((int64_t)header.at[PERIOD], 0) : 0;
	profile_set_period(profile, import->period_ns);
	for (size_t i = 0; import->period_ns && !has_samples && i < import->type_count; i++)
		if (sampled && import->values[i].metric == profile_find_metric(profile, sampled))
			import->counted_type = i + 1;
	if (import->counted_type)
		import->values[import->type_count].metric =
			profile_add_standard_metric(profile, METRIC_SAMPLES);
	if (header.at[TIME] && header.at[TIME] < MAX_TIME_NS && header.at[DURATION] < MAX_TIME_NS) {
		import->time_ns = (int64_t)header.at[TIME];
		profile_cover(profile, import->time_ns,
		              import->time_ns + (int64_t)header.at[DURATION]);
	}
}

static void read_label(Import *import, Cursor message, Thread *thread, LabelSetId *set)
{
	Profile *profile = import->profile;
	ProtoScalars label = proto_scalars(message);
	const char *key = pprof_tables_text(import->tables, label.at[LABEL_KEY]);
	const char *unit = pprof_tables_text(import->tables, label.at[LABEL_UNIT]);
	g_autofree char *number =
		label.at[LABEL_TEXT]
			? NULL
			: g_strdup_printf("%" PRId64 "%s%s", (int64_t)label.at[LABEL_NUMBER],
	                                  *unit ? " " : "", unit);
	const char *value = number ?: pprof_tables_text(import->tables, label.at[LABEL_TEXT]);
	guint64 id = 0;
	bool is_id = g_ascii_string_to_unsigned(value, 10, 1, UINT32_MAX, &id, NULL);

	if (g_str_equal(key, "process"))
		thread->process_name = profile_add_string(profile, value);
	else if (g_str_equal(key, "thread"))
		thread->name = profile_add_string(profile, value);
	else if (is_id && g_str_equal(key, "pid"))
		thread->pid = id;
	else if (is_id && g_str_equal(key, "tid"))
		thread->tid = id;
	else if (!profile_label_value(profile, *set, key))
		*set = profile_add_label(profile, *set, key, value);
}

static bool read_locations(Import *import, Cursor ids)
{
	while (cursor_remaining(&ids)) {
		const GArray *frames = pprof_tables_frames(import->tables, cursor_uleb(&ids));

		if (!frames)
			return false;
		if (frames->len > import->frames_left)
			import->excess = "16 frames for each of its bytes";
		if (import->frames->len + frames->len > MAX_DEPTH)
			import->excess = "100,000 frames in a stack";
		if (import->excess)
			return false;
		import->frames_left -= frames->len;
		g_array_append_vals(import->frames, frames->data, frames->len);
	}
	return !ids.failed;
}

static bool read_sample(Import *import, Cursor message)
{
	Profile *profile = import->profile;
	Observation seen = { .sample.stack = import->root,
		             .time_ns = import->time_ns,
		             .values = import->values };
	Thread thread = { 0 };
	unsigned labels = 0;

	g_array_set_size(import->frames, 0);
	for (ProtoField field; proto_next(&message, &field);) {
		if (field.number == SAMPLE_LOCATION && !read_locations(import, field.bytes))
			return false;
		while (field.number == SAMPLE_VALUE && cursor_remaining(&field.bytes)) {
			if (seen.value_count == import->type_count)
				return false;
			import->values[seen.value_count++].value =
				(int64_t)cursor_uleb(&field.bytes);
		}
		if (field.number == SAMPLE_LABEL && ++labels > MAX_LABELS) {
			import->excess = "256 labels on a sample";
			return false;
		}
		if (field.number == SAMPLE_LABEL)
			read_label(import, field.bytes, &thread, &seen.sample.labels);
	}
	if (message.failed || !seen.value_count || seen.value_count != import->type_count)
		return false;
	if (import->counted_type)
		import->values[seen.value_count++].value =
			import->values[import->counted_type - 1].value / import->period_ns;
	for (guint i = import->frames->len; i-- > 0;)
		seen.sample.stack = profile_add_stack(profile, seen.sample.stack,
		                                      g_array_index(import->frames, FrameId, i));
	thread.host = profile_label_value(profile, seen.sample.labels, HOST_LABEL);
	if (thread.pid || thread.tid || thread.name || thread.process_name)
		seen.sample.thread = profile_add_thread(profile, thread);
	profile_observe(profile, &seen);
	return true;
}

static bool read_pprof(Input *input, Profile *profile, GError **error)
{
	g_autoptr(GBytes) bytes = input_load(input, error);
	if (!bytes)
		return false;
	Cursor file = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)),
	       pass = file;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	g_autoptr(GError) problem = NULL;
	g_auto(PprofTables) tables;
	Import import = { profile, &tables, frames,
		          .frames_left = FREE_FRAMES + MAX_FRAMES_PER_BYTE * file.size };
	ProtoField field;

	pprof_tables_init(&tables, profile);
	while (!import.excess && proto_next(&pass, &field)) {
		pprof_tables_add(&tables, &field);
		if (tables.strings->len + g_hash_table_size(tables.items) > MAX_ENTRIES)
			import.excess = "20,000,000 strings, functions and locations";
	}
	ProtoScalars header = proto_scalars(file);

	read_header(&import, file, header);
	import.root = add_drop_rule(&import, header, input->name);
	while (!import.excess && proto_next(&file, &field))
		if (field.number == SAMPLE)
			++*(read_sample(&import, field.bytes) ? &import.kept : &import.broken);
	if (import.excess)
		return fail(error, ERROR_LIMIT, "%s is past the limit of %s", input->name,
		            import.excess);
	if (pass.failed || import.broken)
		g_set_error(&problem, STACKTAP_ERROR, ERROR_CORRUPT,
		            "%s is damaged: it reads up to byte %s, and %s parts", input->name,
		            format_count(pass.position).text,
		            format_counted(import.broken, "sample lacks", "samples lack").text);
	return remark_on_end(profile, problem, import.kept, "samples", error);
}

/* There is no magic number, so the fields must look right. No text has a string table's "". */
static bool recognizes_pprof(const uint8_t *start, size_t size)
{
	Cursor file = cursor_over(start, size);
	bool has_type_or_strings = false;

	for (ProtoField field; proto_next(&file, &field);) {
		bool is_message = field.number <= STRING || field.number == PERIOD_TYPE;

		if (field.number <= LAST_FIELD && field.number != COMMENT &&
		    field.has_bytes != is_message)
			return false;
		if (field.number == SAMPLE_TYPE)
			has_type_or_strings |= proto_scalars(field.bytes).at[TYPE_NAME] != 0;
		has_type_or_strings |= field.number == STRING && !field.bytes.size;
	}
	return has_type_or_strings;
}

const Importer pprof_importer = {
	.name = "pprof",
	.recognizes = recognizes_pprof,
	.read_file = read_pprof,
};
