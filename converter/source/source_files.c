/*
 * Each file that could be the source is weighed, and the best is taken. A checksum decides alone.
 * Without one, a file that is taken in spite of any doubt comes with a remark that says so.
 */
#include "converter/source/source_files.h"

#include <errno.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "converter/source/likeness.h"
#include "converter/source/sharing.h"
#include "converter/source/source_folders.h"
#include "converter/symbols/places.h"

#define SUPPLY "give its folder with --source-dir"

struct SourceFiles {
	const Profile *profile;
	SourceOptions options;
	bool is_from_here;
	SourceFolders *folders;
	GHashTable *texts;     /* SourceText by real path */
	GHashTable *downloads; /* a path or NULL, by build ID and recorded path */
	GStringChunk *remarks;
};

typedef struct {
	const char *path;
	const char *top; /* the folder that the user gave for it; or NULL */
	bool is_by_name; /* nothing but its name is as recorded */
	bool is_from_server;
} Candidate;

/* How well a file fits. Each is worse than the next. */
typedef enum { FIT_NONE, FIT_CONTRADICTED, FIT_BY_NAME, FIT_LIKELY, FIT_CLOSE, FIT_EXACT } Fit;

typedef struct {
	SourceFiles *files;
	const char *recorded;
	const char *checksum; /* or "" */
	Expected expected;

	Fit fit;
	Source best;
} Search;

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
		.downloads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.remarks = g_string_chunk_new(4 << 10),
	};
	return files;
}

void source_files_free(SourceFiles *files)
{
	if (!files)
		return;
	source_folders_free(files->folders);
	g_hash_table_unref(files->texts);
	g_hash_table_unref(files->downloads);
	g_string_chunk_free(files->remarks);
	g_free(files);
}

/* Takes over `remark`, which may be NULL. */
static void offer(Search *search, Fit fit, const SourceText *text, char *remark)
{
	g_autofree char *owned = remark;

	if (fit <= search->fit && (search->best.text || search->best.remark))
		return;
	search->fit = fit;
	search->best =
		(Source){ text, owned ? g_string_chunk_insert_const(search->files->remarks, owned)
		                      : NULL };
}

static bool check_sharing(const Search *search, Candidate candidate, const char *real,
                          GError **error)
{
	/* Whoever knows a file's checksum has that file. */
	if (!search->files->options.is_for_sharing || *search->checksum || candidate.is_from_server)
		return true;
	if (!sharing_is_source(real))
		return fail(error, ERROR_UNSUPPORTED,
		            "%s is left out, since it is not named as a source file is",
		            candidate.path);
	if (candidate.top)
		return sharing_is_below(real, candidate.top) ||
		       fail(error, ERROR_UNSUPPORTED, "%s is left out, since it leads out of %s",
		            candidate.path, candidate.top);
	return search->files->is_from_here ||
	       fail(error, ERROR_UNSUPPORTED,
	            "%s is left out, since the profile is not known to be this machine's; " SUPPLY,
	            candidate.path);
}

/* NULL with no error if there is no such file. */
static const SourceText *read_candidate(const Search *search, Candidate candidate, GError **error)
{
	GHashTable *texts = search->files->texts;
	auto_fd int fd = fd_open_regular(candidate.path);

	if (fd < 0) {
		if (errno == EINVAL)
			g_set_error(error, STACKTAP_ERROR, ERROR_UNSUPPORTED,
			            "%s is not a regular file", candidate.path);
		else if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
			error_set_from_errno(error, "cannot read %s", candidate.path);
		return NULL;
	}
	g_autofree char *real = g_file_read_link(fd_path(fd).text, error);

	if (!real || !check_sharing(search, candidate, real, error))
		return NULL;
	SourceText *text = g_hash_table_lookup(texts, real);

	if (!text && (text = source_text_read(fd, candidate.path, error)))
		g_hash_table_insert(texts, g_steal_pointer(&real), text);
	return text;
}

static void weigh_lines(Search *search, Candidate candidate, const SourceText *text)
{
	g_autofree char *reason = NULL;
	Likeness likeness = likeness_of(text, search->expected, &reason);

	if (candidate.is_by_name && likeness == LIKENESS_FAINT)
		return;
	if (likeness == LIKENESS_NONE)
		offer(search, FIT_CONTRADICTED, text,
		      g_strdup_printf("%s is not the version that ran: %s", text->path, reason));
	else if (likeness == LIKENESS_CLOSE)
		offer(search, FIT_CLOSE, text, NULL);
	else if (candidate.is_by_name)
		offer(search, FIT_BY_NAME, text,
		      g_strdup_printf("%s is taken for %s by its name alone", text->path,
		                      search->recorded));
	else
		offer(search, FIT_LIKELY, text, NULL);
}

static void weigh(Search *search, Candidate candidate)
{
	if (search->fit == FIT_EXACT)
		return;
	g_autoptr(GError) error = NULL;
	const SourceText *text = read_candidate(search, candidate, &error);

	if (error)
		offer(search, FIT_NONE, NULL, g_strdup(error->message));
	else if (text && *search->checksum && !source_text_has_checksum(text, search->checksum))
		offer(search, FIT_NONE, NULL,
		      g_strdup_printf(
			      "%s has another checksum than the build's; give the folder of "
			      "that version with --source-dir",
			      candidate.path));
	else if (text && (*search->checksum || candidate.is_from_server))
		offer(search, FIT_EXACT, text, NULL);
	else if (text)
		weigh_lines(search, candidate, text);
}

/* Those that share more than a name with the recorded path go before that path. */
static void weigh_folders(Search *search, const GArray *matches, bool is_by_name)
{
	bool has_folder = strpbrk(search->recorded, "/\\");

	for (guint i = 0; i < matches->len; i++) {
		FolderMatch match = g_array_index(matches, FolderMatch, i);
		g_autofree char *below = g_path_get_dirname(match.path + strlen(match.top));
		bool is_at_top = !below[strspn(below, "./")];
		bool is_sure = match.steps > 1 || (!has_folder && matches->len == 1);

		/* A checkout has another name than the folder of the build. */
		if (is_by_name ? !is_sure : is_sure || (is_at_top && search->expected.first_line))
			weigh(search, (Candidate){ match.path, match.top, !is_sure, false });
	}
}

static void weigh_local_files(Search *search)
{
	const char *sysroot = search->files->options.symbols->sysroot;
	g_autoptr(GArray) matches = source_folders_find(search->files->folders, search->recorded);
	g_autofree char *copied =
		sysroot ? g_build_filename(sysroot, search->recorded, NULL) : NULL;

	weigh_folders(search, matches, false);
	if (copied)
		weigh(search, (Candidate){ .path = copied, .top = sysroot });
	weigh(search, (Candidate){ .path = search->recorded,
	                           .is_by_name = !strchr(search->recorded, '/') });
	weigh_folders(search, matches, true);
}

static void weigh_download(Search *search, const Module *module)
{
	SourceFiles *files = search->files;
	const Places *places = files->options.symbols->places;
	const char *build_id = profile_string(files->profile, module->build_id);
	g_autofree char *key = g_strconcat(build_id, search->recorded, NULL);
	void *path;

	if (!places || !places->server || module->names != NAMES_FROM_DEBUG_INFO ||
	    module->build_id_is_hash || *search->recorded != '/')
		return;
	if (!g_hash_table_lookup_extended(files->downloads, key, NULL, &path)) {
		path = debug_server_fetch_source(places->server, build_id, search->recorded);
		g_hash_table_insert(files->downloads, g_steal_pointer(&key), path);
	}
	if (path)
		weigh(search, (Candidate){ .path = path, .is_from_server = true });
}

/* A copy of a program is younger than its build, but no build is younger than its profile. */
static void doubt_by_age(Search *search, const Module *module)
{
	const Profile *profile = search->files->profile;
	const SourceText *text = search->best.text;
	bool is_after_build = module->built_ns && text->changed_ns > module->built_ns;

	if (!is_after_build && !(profile->start_ns && text->changed_ns > profile->start_ns))
		return;
	g_autofree char *remark =
		g_strdup_printf("%s is newer than the %s, so its lines may have moved", text->path,
	                        is_after_build ? "build" : "recording");

	search->best.remark = g_string_chunk_insert_const(search->files->remarks, remark);
}

Source source_files_find(SourceFiles *files, SourceQuery query)
{
	const Profile *profile = files->profile;
	Function function = profile_function(profile, query.function);
	const Module *module = profile_module(profile, function.module);
	const char *file = profile_string(profile, query.file);
	g_autofree char *of_url = g_filename_from_uri(file, NULL, NULL);
	bool starts_there =
		function.file && g_str_has_suffix(file, profile_string(profile, function.file));
	Search search = {
		.files = files,
		.recorded = of_url ?: file,
		.checksum = profile_string(profile, module_source_checksum(module, query.file)),
		.expected = { profile_string(profile, function.name),
		              starts_there ? function.start_line : 0, query.last_line },
	};

	weigh_local_files(&search);
	if (search.best.text && !search.best.remark && search.fit != FIT_EXACT)
		doubt_by_age(&search, module);
	if (!search.best.text || search.best.remark)
		weigh_download(&search, module);
	offer(&search, FIT_NONE, NULL, g_strdup_printf("%s was not found; " SUPPLY, file));
	return search.best;
}
