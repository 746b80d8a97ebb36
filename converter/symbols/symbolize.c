#include "converter/symbols/symbolize.h"

#include <errno.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/parallel.h"
#include "converter/profile/rewrite.h"
#include "converter/symbols/frames.h"
#include "converter/symbols/go_wrappers.h"
#include "converter/symbols/kept_names.h"

/* Each holds its inflated sections in memory while it is worked on. */
enum { MAX_MODULES_AT_ONCE = 4 };

typedef struct {
	Profile *profile;
	const SymbolOptions *options;
	Places places;
	GPtrArray *names;  /* of ModuleNames by ModuleId; NULL where there is nothing to look up */
	GArray *wanted;    /* of ModuleId */
	KeptModule **kept; /* by ModuleId; NULL unless the options keep names */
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
	Build build = { profile_string(job->profile, module->path),
		        profile_string(job->profile, module->build_id), module->build_id_is_hash };

	if (job->options->kept && !job->kept[id])
		job->kept[id] = kept_names_use(job->options->kept, build);
	if (job->kept[id] && kept_module_find(job->kept[id], frame.address))
		return;
	if (!job->names->pdata[id]) {
		job->names->pdata[id] = module_names_new(build);
		g_array_append_val(job->wanted, id);
	}
	ModuleNames *names = job->names->pdata[id];
	names->has_file_offsets = module->has_file_offsets;
	names->wants_checksums = job->options->wants_checksums;
	names->kept_files = job->kept[id] ? kept_module_files(job->kept[id]) : NULL;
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

static void note_source(Profile *profile, Module *module, const ModuleNames *names)
{
	module->names = MAX(module->names, names->source);
	module->debug_path = profile_add_string(profile, names->source_path);
	module->built_ns = names->changed_ns;
	module->names_problem = profile_add_string(
		profile, module->names == NAMES_FROM_DEBUG_INFO ? NULL : names->problem);
}

static void warn_of_files(const Module *module, const ModuleNames *names)
{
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

static void report(Job *job)
{
	for (guint i = 0; i < job->wanted->len; i++) {
		ModuleId id = g_array_index(job->wanted, ModuleId, i);
		Module *module = profile_module(job->profile, id);

		note_source(job->profile, module, job->names->pdata[id]);
		frames_note_checksums(job->profile, id, job->names->pdata[id]);
		if (!job->kept[id] || !kept_module_best(job->kept[id]))
			warn_of_files(module, job->names->pdata[id]);
		if (job->kept[id])
			kept_module_add(job->kept[id], g_steal_pointer(&job->names->pdata[id]));
	}
	for (ModuleId id = 1; id < job->names->len; id++)
		if (job->kept[id])
			note_source(job->profile, profile_module(job->profile, id),
			            kept_module_best(job->kept[id]));
}

static void replace_frame(Profile *profile, FrameId id, GArray *replacement, void *context)
{
	const Job *job = context;
	Frame frame = profile_frame(profile, id);
	ModuleId module = profile_function(profile, frame.function).module;

	if (frame.flags & FRAME_UNSYMBOLIZED)
		frames_replace(profile, frame,
		               job->kept[module]
		                       ? kept_module_find(job->kept[module], frame.address)
		                       : job->names->pdata[module],
		               replacement);
	else
		g_array_append_val(replacement, id);
}

bool symbolize(Profile *profile, const SymbolOptions *options, GError **error)
{
	g_autoptr(GPtrArray) names =
		g_ptr_array_new_with_free_func((GDestroyNotify)module_names_free);
	g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(ModuleId));
	g_autofree KeptModule **kept = g_new0(KeptModule *, profile->modules->len);
	Job job = { profile,          options,      .names = names,
		    .wanted = wanted, .kept = kept, .caller = g_thread_self() };

	/* With an opener they were checked beforehand, and may be closed to this process. */
	if (!(options->places && options->places->opener) && !symbol_options_check(options, error))
		return false;
	collect_addresses(&job);
	find_all_names(&job);
	report(&job);
	profile_rewrite_frames(profile, replace_frame, &job);
	if (options->kept)
		kept_names_trim(options->kept);
	go_wrappers_merge(profile);
	return true;
}
