/*
 * Symbolizes addresses of files as `stacktap convert` would, for the tests and the benchmark.
 *
 *     symbolize_addresses [OPTION...] FILE[=BUILD_ID]... < ADDRESSES
 *
 * Each input line is a hexadecimal address, which is looked up in every FILE, and optionally the
 * symbol that a trace would carry for it. Without BUILD_ID, that of FILE is taken. The output has
 * tab-separated lines: one for each module, then one for each frame, callers first.
 */
#include <inttypes.h>
#include <stdio.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/elf/image.h"
#include "converter/profile/native.h"
#include "converter/symbols/symbolize.h"

static bool add_module(Profile *profile, const char *argument, bool is_hash, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(argument, "=", 2);
	g_autofree char *build_id = g_strdup(parts[1]);

	if (!build_id) {
		g_autoptr(ElfImage) image = elf_image_open(argument, error);

		if (!image)
			return false;
		build_id = build_id_to_hex(&image->build_id);
		is_hash = image->build_id.is_hash;
	}
	ModuleId id = profile_add_module(profile, MODULE_FILE, parts[0], build_id);
	profile_module(profile, id)->build_id_is_hash = is_hash;
	return true;
}

static void add_samples(Profile *profile, FILE *input)
{
	MetricValue one = { profile_add_metric(profile, "samples", "count"), 1 };
	g_autofree char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, input) > 0) {
		char *rest;
		uint64_t address = g_ascii_strtoull(line, &rest, 16);
		NativePlace place = { 1, address, address, g_strstrip(rest), false };

		for (; place.module < profile->modules->len; place.module++) {
			FrameId frame = profile_add_native_frame(profile, &place);
			Observation observation = { .sample.stack =
				                            profile_add_stack(profile, 0, frame),
				                    .values = &one,
				                    .value_count = 1 };

			profile_observe(profile, &observation);
		}
	}
}

static void print_text(const Profile *profile, StringId id)
{
	const char *text = profile_string(profile, id);
	g_autofree char *escaped = strpbrk(text, "\t\n\r") ? text_printable(text) : NULL;

	putchar('\t');
	fputs(escaped ? escaped : text, stdout);
}

static void print_module(const Profile *profile, const Module *module)
{
	static const char *const sources[] = { "none", "input", "symbols", "debug_info" };

	printf("module\t%s", sources[module->names]);
	print_text(profile, module->build_id);
	print_text(profile, module->debug_path);
	print_text(profile, module->names_problem);
	putchar('\n');
}

static void print_frame(const Profile *profile, Frame frame)
{
	Function function = profile_function(profile, frame.function);

	printf("frame\t%u\t%" PRIu64 "\t%u\t%u\t%u\t%u", function.module, frame.address,
	       frame.function, frame.flags, frame.line, function.start_line);
	print_text(profile, function.name);
	print_text(profile, function.system_name);
	print_text(profile, frame.file);
	print_text(profile, function.file);
	putchar('\n');
}

static void print_profile(const Profile *profile)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));

	for (ModuleId id = 1; id < profile->modules->len; id++)
		print_module(profile, profile_module(profile, id));
	for (SampleId id = 1; id <= profile->samples.count; id++) {
		profile_list_frames(profile, profile_sample(profile, id).stack, frames);
		for (guint i = 0; i < frames->len; i++)
			print_frame(profile,
			            profile_frame(profile, g_array_index(frames, FrameId, i)));
	}
}

static bool run(int argc, char **argv, SymbolOptions *options, GError **error)
{
	gboolean is_hash = FALSE;
	const GOptionEntry entries[] = {
		{ "debug-dir", .arg = G_OPTION_ARG_FILENAME_ARRAY,
		  .arg_data = &options->debug_dirs },
		{ "sysroot", .arg = G_OPTION_ARG_FILENAME, .arg_data = &options->sysroot },
		{ "debuginfod", .arg = G_OPTION_ARG_STRING, .arg_data = &options->debuginfod_url },
		{ "hash", .arg_data = &is_hash,
		  .description = "BUILD_ID is a hash of the contents" },
		{ 0 },
	};
	g_autoptr(GOptionContext) parser = g_option_context_new("FILE[=BUILD_ID]... < ADDRESSES");
	g_autoptr(Profile) profile = profile_new();

	g_option_context_add_main_entries(parser, entries, NULL);
	if (!g_option_context_parse(parser, &argc, &argv, error))
		return false;
	for (int i = 1; i < argc; i++)
		if (!add_module(profile, argv[i], is_hash, error))
			return false;
	add_samples(profile, stdin);
	if (!symbolize(profile, options, error))
		return false;
	print_profile(profile);
	return true;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	SymbolOptions options = { 0 };
	bool done = run(argc, argv, &options, &error);

	g_strfreev(options.debug_dirs);
	g_free(options.sysroot);
	g_free(options.debuginfod_url);
	return done ? EXIT_DONE : (int)error_report(error);
}
