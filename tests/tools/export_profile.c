/*
 * Builds a profile from the description that tests/e2e/profiles.py sends to stdin, and exports it
 * to each file named. This reaches every part of the model, which no one input format does.
 */
#include <string.h>

#include "common/base/error.h"
#include "converter/export/exporter.h"
#include "converter/export/formats.h"
#include "converter/profile/assessment.h"

static uint64_t number(const char *text)
{
	return g_ascii_strtoull(text, NULL, 10);
}

static void add_module(Profile *profile, char **field)
{
	ModuleId id = profile_add_module(profile, MODULE_FILE, field[0], field[1]);
	LoadSegment code = { number(field[3]), number(field[4]), number(field[5]), true };

	profile_module(profile, id)->is_executable = number(field[2]);
	g_array_append_val(profile_module(profile, id)->load_segments, code);
}

static FrameId add_frame(Profile *profile, char **field)
{
	Function function = { .name = profile_add_string(profile, field[0]) };

	function.system_name = profile_add_string(profile, field[1]);
	function.file = profile_add_string(profile, field[2]);
	function.start_line = number(field[3]);
	function.discriminator = number(field[4]);
	function.module = number(field[5]);

	Frame frame = {
		.function = profile_add_function(profile, function),
		.address = number(field[6]),
		.line = number(field[8]),
		.kind = number(field[9]),
		.flags = number(field[10]) ? FRAME_INLINED : 0,
	};
	frame.file = profile_add_string(profile, field[7]) ?: function.file;
	return profile_add_frame(profile, frame);
}

/* A thread and labels, for the samples that follow. */
static Sample add_owner(Profile *profile, char **field)
{
	Thread thread = { number(field[0]), number(field[1]), .name = 0 };
	Sample owner = { 0 };

	thread.process_name = profile_add_string(profile, field[2]);
	thread.name = profile_add_string(profile, field[3]);
	owner.thread = profile_add_thread(profile, thread);
	for (field += 4; *field; field += 2)
		owner.labels = profile_add_label(profile, owner.labels, field[0], field[1]);
	return owner;
}

/* Numbers of frames, from the root. */
static StackId add_stack(Profile *profile, char *text, const GArray *frames)
{
	StackId stack = 0;

	while (*text)
		stack = profile_add_stack(
			profile, stack,
			g_array_index(frames, FrameId, g_ascii_strtoull(text, &text, 10)));
	return stack;
}

/* Numbers: a value for each metric, then the stack. */
static void add_sample(Profile *profile, Observation observation, char *text, const GArray *frames)
{
	g_autofree MetricValue *values = g_new(MetricValue, profile->metrics->len);

	for (MetricId metric = 0; metric < profile->metrics->len; metric++)
		values[metric] = (MetricValue){ metric, g_ascii_strtoll(text, &text, 10) };
	observation.values = values;
	observation.value_count = profile->metrics->len;
	observation.sample.stack = add_stack(profile, text, frames);
	profile_observe(profile, &observation);
}

/* "idle" and "stall" are about the sample that came last. */
static void mark_sample(Profile *profile, char **field)
{
	SampleId sample = profile->quality.observed;

	if (g_str_equal(field[0], "idle"))
		timeline_set_idle(profile->timeline, sample);
	else
		g_array_append_vals(profile->timeline->stalls,
		                    &(Stall){ (int64_t)number(field[1]), (int64_t)number(field[2]),
		                              sample, .is_unfinished = false },
		                    1);
}

static void add_record(Profile *profile, const char *line, GArray *frames, Observation *next)
{
	g_auto(GStrv) field = g_strsplit(line, "\t", -1);

	for (char **at = field; *at; at++) {
		g_autofree char *escaped = *at;

		*at = g_uri_unescape_string(escaped, NULL);
	}
	g_assert(field[0]);
	if (g_str_equal(field[0], "profile")) {
		profile->name = profile_add_string(profile, field[1]);
		profile->period_ns = (int64_t)number(field[2]);
		profile_cover(profile, (int64_t)number(field[3]), (int64_t)number(field[4]));
	} else if (g_str_equal(field[0], "metric")) {
		profile_add_metric(profile, field[1], field[2]);
	} else if (g_str_equal(field[0], "module")) {
		add_module(profile, field + 1);
	} else if (g_str_equal(field[0], "frame")) {
		g_array_append_vals(frames, &(FrameId){ add_frame(profile, field + 1) }, 1);
	} else if (g_str_equal(field[0], "waker")) {
		g_assert(field[1]);
		next->sample.waker = add_stack(profile, field[1], frames);
	} else if (g_str_equal(field[0], "time")) {
		if (!profile->timeline)
			profile_keep_timeline(profile);
		next->time_ns = (int64_t)number(field[1]);
		next->duration_ns = (int64_t)number(field[2]);
	} else if (g_str_equal(field[0], "idle") || g_str_equal(field[0], "stall")) {
		mark_sample(profile, field);
	} else {
		*next = (Observation){ .sample = add_owner(profile, field + 1) };
	}
}

static Profile *read_profile(void)
{
	Profile *profile = profile_new();
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	g_autofree char *line = NULL;
	size_t capacity = 0;
	Observation next = { 0 };

	while (getline(&line, &capacity, stdin) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (g_ascii_isalpha(*line))
			add_record(profile, line, frames, &next);
		else
			add_sample(profile, next, line, frames);
	}
	assessment_keep_marks(profile);
	return profile;
}

static bool export_to(const Profile *profile, const ExportOptions *options, const char *path,
                      GError **error)
{
	const Exporter *exporter = exporter_choose(NULL, path, error);

	if (!exporter)
		return false;
	FILE *out = fopen(path, "w");
	if (!out)
		return fail_errno(error, "%s", path);
	bool written = exporter->write(profile, options, out, error);
	if (fclose(out) && written)
		return fail_errno(error, "%s", path);
	return written;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Profile) profile = read_profile();
	ExportOptions options = { 0 };

	for (int i = 1; i < argc && !error; i++) {
		if (g_str_equal(argv[i], "--lines"))
			options.lines = true;
		else if (g_str_equal(argv[i], "--inverted"))
			options.inverted = true;
		else if (g_str_equal(argv[i], "--annotate"))
			options.annotate = true;
		else if (g_str_equal(argv[i], "--metric"))
			options.metric = profile_find_metric(profile, argv[++i]);
		else if (g_str_equal(argv[i], "--group-by"))
			grouping_parse(argv[++i], &options.grouping, &error);
		else
			export_to(profile, &options, argv[i], &error);
	}
	return error ? (int)error_report(error) : EXIT_DONE;
}
