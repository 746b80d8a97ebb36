#include "converter/commands/shared/profile_options.h"

#include <string.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "converter/runtime/runtimes.h"
#include "converter/transform/transforms.h"

void profile_options_clear(ProfileOptions *options)
{
	g_free(options->times.from);
	g_free(options->times.to);
	g_free(options->times.last);
	g_strfreev(options->filter.pids);
	g_strfreev(options->filter.threads);
	g_strfreev(options->filter.labels);
	g_strfreev(options->symbols.debug_dirs);
	g_strfreev(options->sources.folders);
	g_free(options->symbols.sysroot);
	g_free(options->symbols.debuginfod_url);
	for (size_t i = 0; options->transforms && i < transform_count; i++)
		g_strfreev(options->transforms[i].values);
	g_free(options->transforms);
	g_free(options->metric);
	g_free(options->group_by);
	g_free(options->granularity);
	g_free(options->filters);
}

void profile_options_add_selection(ProfileOptions *options, Invocation *call)
{
	const Option rows[] = {
		{ "Select", 0, "from", "TIME",
		  "'2025-03-01 14:05', 14:05:30, +10s, -5m or a Unix time",
		  .value = &options->times.from },
		{ "Select", 0, "to", "TIME", "up to this time, written likewise",
		  .value = &options->times.to },
		{ "Select", 0, "last", "DURATION", "only the end of the input, such as 5m",
		  .value = &options->times.last },
		{ "Select", 0, "pid", "PID[,PID...]", "only these processes (repeatable)",
		  .values = &options->filter.pids },
		{ "Select", 0, "thread", "GLOB", "only threads with this name or ID (repeatable)",
		  .values = &options->filter.threads },
		{ "Select", 0, "where", "KEY=VALUE",
		  "only this host, unit or other label (repeatable)",
		  .values = &options->filter.labels },
	};

	invocation_add(call, rows, G_N_ELEMENTS(rows));
}

static void add_transforms(ProfileOptions *options, Invocation *call)
{
	options->transforms = g_new0(TransformRequest, transform_count);
	for (size_t i = 0; i < transform_count; i++) {
		const Transform *transform = transforms[i];
		Option row = {
			.section = transform->section,
			.name = transform->option,
			.argument = transform->argument,
			.help = transform->help,
		};

		if (transform->argument)
			row.values = &options->transforms[i].values;
		else
			row.flag = &options->transforms[i].flag;
		invocation_add(call, &row, 1);
	}
}

void profile_options_add(ProfileOptions *options, Invocation *call)
{
	const Option rows[] = {
		{ "Shape", 0, "metric", "NAME", "what to show, such as samples or cpu",
		  .value = &options->metric },
		{ "Shape", 0, "group-by", "GROUPING",
		  "none, process, thread or label:KEY, as label:host",
		  .value = &options->group_by },
		{ "Shape", 0, "lines", NULL, "tell a function's source lines apart",
		  .flag = &options->lines },
		{ "Shape", 0, "inverted", NULL, "put the leaves at the root",
		  .flag = &options->inverted },
		{ "Shape", 0, "annotate", NULL, "add _[k], _[j] and _[i] to folded frames",
		  .flag = &options->annotate },
		{ "Shape", 0, "interpreter-frames", NULL, INTERPRETER_FRAMES_HELP,
		  .flag = &options->interpreter_frames },
		{ "Shape", 'g', "granularity", "DURATION", "sample spans this often, such as 500ms",
		  .value = &options->granularity },
		{ "Symbols", 0, "debug-dir", "DIR", "look for debug files below DIR (repeatable)",
		  .values = &options->symbols.debug_dirs },
		{ "Symbols", 0, "sysroot", "DIR", "a copy of the recorded host's file tree",
		  .value = &options->symbols.sysroot },
		{ "Symbols", 0, "debuginfod", "URL", "ask this server (default: DEBUGINFOD_URLS)",
		  .value = &options->symbols.debuginfod_url },
		{ "Source", 0, "source", NULL, "put the hot source lines into an HTML report",
		  .flag = &options->embeds_source },
		{ "Source", 0, "source-dir", "DIR", "look for source files below DIR (repeatable)",
		  .values = &options->sources.folders },
		{ "Check", 0, "strict", NULL, "exit 3 if empty, damaged, lossy or poorly named",
		  .flag = &options->strict },
	};

	invocation_add(call, rows, G_N_ELEMENTS(rows));
	add_transforms(options, call);
}

static void append_option(GString *text, const char *option, const char *value)
{
	static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+,-./:=_";

	if (!value)
		return;
	g_autofree char *quoted = g_shell_quote(value);
	g_string_append_printf(text, "%s--%s %s", text->len ? " " : "", option,
	                       *value && !value[strspn(value, plain)] ? value : quoted);
}

static void append_each(GString *text, const char *option, char *const *values)
{
	for (; values && *values; values++)
		append_option(text, option, *values);
}

/* The options that leave part of the input out, quoted as for a shell. NULL if there are none. */
static char *describe_filters(const ProfileOptions *options)
{
	GString *text = g_string_new(NULL);

	append_option(text, "from", options->times.from);
	append_option(text, "to", options->times.to);
	append_option(text, "last", options->times.last);
	append_each(text, "pid", options->filter.pids);
	append_each(text, "thread", options->filter.threads);
	append_each(text, "where", options->filter.labels);
	for (size_t i = 0; i < transform_count; i++)
		if (g_str_equal(transforms[i]->section, "Select") ||
		    transforms[i] == &marker_search_transform)
			append_each(text, transforms[i]->option, options->transforms[i].values);
	return g_string_free(text, !text->len);
}

bool profile_options_check(ProfileOptions *options, GError **error)
{
	for (size_t i = 0; i < transform_count; i++) {
		char **values = options->transforms[i].values;

		if (values && transforms[i]->check && !transforms[i]->check(values, error))
			return false;
	}
	if (options->granularity && !parse_duration("--granularity", options->granularity,
	                                            &options->import.granularity_ns, error))
		return false;
	if (options->group_by && !grouping_parse(options->group_by, &options->grouping, error))
		return false;
	for (char **folder = options->sources.folders; folder && *folder; folder++)
		if (!g_file_test(*folder, G_FILE_TEST_IS_DIR))
			return fail(error, ERROR_USAGE,
			            "--source-dir %s is not a folder; check the path", *folder);
	options->sources.is_for_sharing = options->embeds_source;
	options->symbols.wants_checksums |= options->embeds_source;
	options->filters = describe_filters(options);
	g_autoptr(SampleFilter) filter = sample_filter_new(&options->filter, error);
	return filter && time_range_parse(&options->times, &options->range, error);
}

void profile_options_keep_places(ProfileOptions *options, Places *places)
{
	SymbolOptions *symbols = &options->symbols;

	options->sources.symbols = symbols;
	if (symbols->places)
		return;
	*places = places_make(symbols->sysroot, symbols->debug_dirs, symbols->debuginfod_url);
	symbols->places = places;
}

/* Every transform has a row in the table. */
static TransformRequest *request_of(const ProfileOptions *options, const Transform *transform)
{
	size_t row = 0;

	while (transforms[row] != transform)
		row++;
	return &options->transforms[row];
}

bool profile_options_have(const ProfileOptions *options, const Transform *transform)
{
	return request_of(options, transform)->flag;
}

bool profile_options_take_flag(ProfileOptions *options, const Transform *transform)
{
	bool was_given = profile_options_have(options, transform);

	request_of(options, transform)->flag = FALSE;
	return was_given;
}

/* Those of a slice come first. The text is the profile's. */
static const char *all_filters(const ProfileOptions *options, Profile *profile)
{
	if (!profile->slice_options)
		return options->filters;
	g_autofree char *both = g_strjoin(" ", profile_string(profile, profile->slice_options),
	                                  options->filters, NULL);

	return profile_string(profile, profile_add_string(profile, both));
}

ExportOptions profile_options_for_export(const ProfileOptions *options, Profile *profile)
{
	return (ExportOptions){
		.metric = profile->default_metric,
		.grouping = options->grouping,
		.lines = options->lines,
		.inverted = options->inverted,
		.annotate = options->annotate,
		.filters = all_filters(options, profile),
		.sources = options->embeds_source ? &options->sources : NULL,
		.draft = profile->draft,
	};
}
