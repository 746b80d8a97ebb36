/* A file is chosen once for each module, by all that the profile says of it. */
#include "converter/source/source_files.h"

#include <string.h>

#include "common/base/clock.h"
#include "converter/source/sharing.h"
#include "converter/source/source_choice.h"
#include "converter/source/source_folders.h"
#include "converter/symbols/places.h"

/* Of one name below the folders. Those that share the most with the recorded path are tried. */
enum { MOST_NAMESAKES = 1000 };

/* The year 2000. An earlier time, as perf's or V8's, counts from a boot and is no date. */
#define FIRST_DATE_NS (946684800 * NS_PER_SECOND)

typedef struct {
	ModuleId module;
	StringId file;
} Key;

typedef struct {
	Expected expected;
	bool is_chosen;
	const SourceText *text;
	char *remark;
} Entry;

struct SourceFiles {
	const Profile *profile;
	SourceOptions options;
	bool is_from_here;
	SourceFolders *folders;
	GHashTable *texts; /* as in SourceChoice */

	Interner keys;
	GArray *entries;     /* of Entry, by key */
	FrameId last_frame;  /* that they take in; more can be added */
	FrameId final_frame; /* past which they take in none */
	GHashTable *started; /* the FunctionIds among them */
};

static void clear_entry(void *pointer)
{
	Entry *entry = pointer;

	g_clear_pointer(&entry->expected.starts, g_array_unref);
	g_free(entry->remark);
}

SourceFiles *source_files_new(const Profile *profile, const SourceOptions *options)
{
	SourceFiles *files = g_new(SourceFiles, 1);

	*files = (SourceFiles){
		.profile = profile,
		.options = *options,
		.is_from_here = sharing_is_from_here(profile),
		.folders = source_folders_new(options->folders),
		.texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
		                               (GDestroyNotify)source_text_free),
		.entries = g_array_new(FALSE, TRUE, sizeof(Entry)),
		.final_frame = UINT32_MAX,
		.started = g_hash_table_new(NULL, NULL),
	};
	interner_init(&files->keys, sizeof(Key));
	g_array_set_clear_func(files->entries, clear_entry);
	return files;
}

void source_files_free(SourceFiles *files)
{
	if (!files)
		return;
	source_folders_free(files->folders);
	g_hash_table_unref(files->texts);
	interner_clear(&files->keys);
	g_array_unref(files->entries);
	g_hash_table_unref(files->started);
	g_free(files);
}

void source_files_stop_at(SourceFiles *files, FrameId frame)
{
	files->final_frame = frame;
}

static Entry *entry_of(SourceFiles *files, Key key)
{
	uint32_t number = interner_add(&files->keys, &key, NULL);

	g_array_set_size(files->entries, files->keys.count + 1);
	Entry *entry = &g_array_index(files->entries, Entry, number);

	if (!entry->expected.starts)
		entry->expected.starts = g_array_new(FALSE, FALSE, sizeof(FunctionStart));
	return entry;
}

static void take_in_frames(SourceFiles *files)
{
	const Profile *profile = files->profile;

	while (files->last_frame < MIN(profile->frames.count, files->final_frame)) {
		Frame frame = profile_frame(profile, ++files->last_frame);
		Function function = profile_function(profile, frame.function);
		StringId file = frame.file ?: function.file;
		Expected *expected = &entry_of(files, (Key){ function.module, file })->expected;
		FunctionStart start = { profile_string(profile, function.name),
			                function.start_line };

		expected->last_line = MAX(expected->last_line, frame.line);
		if (function.file && start.line &&
		    g_str_has_suffix(profile_string(profile, file),
		                     profile_string(profile, function.file)) &&
		    g_hash_table_add(files->started, GUINT_TO_POINTER(frame.function)))
			g_array_append_val(expected->starts, start);
	}
}

static void weigh_local_files(const SourceFiles *files, SourceChoice *choice)
{
	const char *sysroot = files->options.symbols->sysroot, *recorded = choice->recorded;
	g_autoptr(GArray) matches = source_folders_find(files->folders, recorded);
	g_autofree char *copied = sysroot ? g_build_filename(sysroot, recorded, NULL) : NULL;

	for (guint i = 0; i < MIN(matches->len, MOST_NAMESAKES); i++) {
		FolderMatch match = g_array_index(matches, FolderMatch, i);

		source_choice_weigh(choice, (Candidate){ match.path, match.top, match.rank,
		                                         .is_partial = !match.is_whole });
	}
	if (copied)
		source_choice_weigh(choice, (Candidate){ .path = copied, .top = sysroot });
	source_choice_weigh(choice,
	                    (Candidate){ .path = recorded, .is_partial = *recorded != '/' });
}

static void weigh_download(const SourceFiles *files, const Module *module, SourceChoice *choice)
{
	const Places *places = files->options.symbols->places;

	if (!places->server || module->names != NAMES_FROM_DEBUG_INFO || module->build_id_is_hash ||
	    *choice->recorded != '/')
		return;
	g_autofree char *path = debug_server_fetch_source(
		places->server, profile_string(files->profile, module->build_id), choice->recorded);

	if (path)
		source_choice_weigh(choice, (Candidate){ .path = path, .is_from_server = true });
}

/* A copy of a program is younger than its build, but no build is younger than its profile. */
static char *doubt_by_age(const Profile *profile, const Module *module, const SourceText *text)
{
	bool is_after_build = module->built_ns && text->changed_ns > module->built_ns;

	if (!is_after_build &&
	    !(profile->start_ns >= FIRST_DATE_NS && text->changed_ns > profile->start_ns))
		return NULL;
	return g_strdup_printf("%s is newer than the %s, so its lines may have moved", text->path,
	                       is_after_build ? "build" : "recording");
}

static void choose(const SourceFiles *files, Key key, Entry *entry)
{
	const Profile *profile = files->profile;
	const Module *module = profile_module(profile, key.module);
	const char *file = profile_string(profile, key.file);
	g_autofree char *of_url = g_filename_from_uri(file, NULL, NULL);
	SourceChoice choice = {
		.texts = files->texts,
		.is_for_sharing = files->options.is_for_sharing,
		.is_from_here = files->is_from_here,
		.recorded = of_url ?: file,
		.checksum = profile_string(profile, module_source_checksum(module, key.file)),
		.expected = &entry->expected,
	};

	weigh_local_files(files, &choice);
	if (choice.text && !choice.remark && choice.fit != FIT_EXACT)
		choice.remark = doubt_by_age(profile, module, choice.text);
	if (!choice.text || choice.remark)
		weigh_download(files, module, &choice);
	if (!choice.text && !choice.remark)
		choice.remark = g_strdup_printf("%s was not found; " SOURCE_CURE, file);
	*entry = (Entry){ entry->expected, true, choice.text, choice.remark };
}

Source source_files_find(SourceFiles *files, FunctionId function, StringId file)
{
	Key key = { profile_function(files->profile, function).module, file };

	take_in_frames(files);
	Entry *entry = entry_of(files, key);

	if (!entry->is_chosen)
		choose(files, key, entry);
	return (Source){ entry->text, entry->remark };
}
