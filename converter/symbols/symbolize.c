#include "converter/symbols/symbolize.h"

#include <errno.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "converter/profile/rewrite.h"
#include "converter/symbols/frames.h"
#include "converter/symbols/go_wrappers.h"

/* Each holds its inflated sections in memory while it is worked on. */
enum { MAX_MODULES_AT_ONCE = 4 };

typedef struct {
	Profile *profile;
	const SymbolOptions *options;
	Places places;
	GPtrArray *names; /* of ModuleNames by ModuleId; NULL where there is nothing to look up */
	GArray *wanted;   /* of ModuleId */
	GThread *caller;
} Job;

static bool check_folder(const char *option, const char *path, GError **error)
{
	return g_file_test(path, G_FILE_TEST_IS_DIR) ||
	       fail(error, ERROR_USAGE, "%s %s is not a folder; check the path", option, path);
}

bool symbol_options_check(const SymbolOptions *options, GError **error)
{
	for (char **folder = options->debug_dirs; folder && *folder; folder++)
		if (!check_folder("--debug-dir", *folder, error))
			return false;
	return !options->sysroot || check_folder("--sysroot", options->sysroot, error);
}

static void want_address(Job *job, ModuleId id, Frame frame)
{
	const Module *module = profile_module(job->profile, id);

	if (module->kind != MODULE_FILE && module->kind != MODULE_VDSO)
		return;
	if (!job->names->pdata[id]) {
		Build build = { profile_string(job->profile, module->path),
			        profile_string(job->profile, module->build_id),
			        module->build_id_is_hash };

		job->names->pdata[id] = module_names_new(build);
		g_array_append_val(job->wanted, id);
	}
	ModuleNames *names = job->names->pdata[id];
	names->has_file_offsets = module->has_file_offsets;
	g_array_append_val(frame.flags & FRAME_RELATIVE ? names->relative_addresses
	                                                : names->addresses,
	                   frame.address);

	Function function = profile_function(job->profile, frame.function);
	RecordedName recorded = { frame.address, function.discriminator,
		                  profile_string(job->profile, function.system_name) };

	if (function.system_name && !(frame.flags & FRAME_RELATIVE))
		g_array_append_val(names->recorded, recorded);
}

static void collect_addresses(Job *job)
{
	Profile *profile = job->profile;
	g_autofree bool *used = profile_used_frames(profile);

	g_ptr_array_set_size(job->names, (int)profile->modules->len);
	for (FrameId id = 1; id <= profile->frames.count; id++) {
		Frame frame = profile_frame(profile, id);

		if (used[id] && frame.flags & FRAME_UNSYMBOLIZED)
			want_address(job, profile_function(profile, frame.function).module, frame);
	}
}

static void find_names(size_t index, void *context)
{
	const Job *job = context;
	const SymbolOptions *options = job->options;
	ModuleId id = g_array_index(job->wanted, ModuleId, index);
	ModuleNames *names = job->names->pdata[id];

	if (options->progress && g_thread_self() == job->caller)
		options->progress(options->progress_context, profile_module_name(job->profile, id),
		                  index, job->wanted->len);
	g_array_sort(names->addresses, module_names_compare_addresses);
	module_names_find(names, &job->places);
}

static void find_all_names(Job *job)
{
	const SymbolOptions *options = job->options;
	g_auto(Places) own = { 0 };

	if (!options->places)
		own = places_make(options->sysroot, options->debug_dirs, options->debuginfod_url);
	job->places = options->places ? *options->places : own;
	parallel_for(job->wanted->len, MAX_MODULES_AT_ONCE, find_names, job);
}

static void report(Profile *profile, ModuleId id, const ModuleNames *names)
{
	Module *module = profile_module(profile, id);

	module->names = MAX(module->names, names->source);
	module->debug_path = profile_add_string(profile, names->source_path);
	module->names_problem = profile_add_string(
		profile, module->names == NAMES_FROM_DEBUG_INFO ? NULL : names->problem);
	if (names->impostor && module->names != NAMES_FROM_DEBUG_INFO)
		log_warning("%s; its names are not used", names->impostor);
	for (guint i = 0; i < names->warnings->len; i++) {
		const char *warning = names->warnings->pdata[i];

		log_warning("%s; %s", warning,
		            g_str_has_suffix(warning, g_strerror(ENOMEM))
		                    ? "raise the limit (ulimit -v or -d) for its inlines and lines"
		                    : "replace it with a whole copy");
	}
}

static void replace_frame(Profile *profile, FrameId id, GArray *replacement, void *context)
{
	const GPtrArray *names = context;
	Frame frame = profile_frame(profile, id);

	if (frame.flags & FRAME_UNSYMBOLIZED)
		frames_replace(profile, frame,
		               names->pdata[profile_function(profile, frame.function).module],
		               replacement);
	else
		g_array_append_val(replacement, id);
}

bool symbolize(Profile *profile, const SymbolOptions *options, GError **error)
{
	g_autoptr(GPtrArray) names =
		g_ptr_array_new_with_free_func((GDestroyNotify)module_names_free);
	g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(ModuleId));
	Job job = { profile, options, .names = names, .wanted = wanted, .caller = g_thread_self() };

	/* With an opener they were checked beforehand, and may be closed to this process. */
	if (!(options->places && options->places->opener) && !symbol_options_check(options, error))
		return false;
	collect_addresses(&job);
	find_all_names(&job);
	for (guint i = 0; i < wanted->len; i++) {
		ModuleId id = g_array_index(wanted, ModuleId, i);

		report(profile, id, names->pdata[id]);
	}
	profile_rewrite_frames(profile, replace_frame, names);
	go_wrappers_merge(profile);
	return true;
}
