/* A collector or an agent may add, extend and delete files while the folder is read. */
#include "converter/import/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "common/trace/block.h"
#include "common/trace/ring_header.h"
#include "common/trace/scanner.h"
#include "converter/import/formats.h"

typedef struct {
	uint64_t count;
	char *first; /* its path */
} Others;

typedef struct {
	const Input *folder;
	const FolderVisitor *visitor;
	Interner seen; /* of device and inode */
	bool has_trace;
	char *first_ruin; /* a phrase about a file that is only named as a trace */
	Others profiles;  /* of other formats */
	Others files;     /* that are no profiles */
} Walk;

bool input_is_folder(const Input *input)
{
	return input_is_named(input) && g_file_test(input->path, G_FILE_TEST_IS_DIR);
}

static bool is_named_as_trace(const char *path)
{
	return g_str_has_suffix(path, ".stk") || g_str_has_suffix(path, ".ring");
}

static bool is_trace(const Input *input)
{
	return trace_recognizes(input->start, input->start_size) ||
	       ring_recognizes(input->start, input->start_size) || ring_recognizes_file(input->fd);
}

static bool pass_over(Others *others, const char *path)
{
	if (!others->count++)
		others->first = g_strdup(path);
	return true;
}

static bool visit_file(Walk *walk, const char *path, GError **error)
{
	const FolderVisitor *visitor = walk->visitor;
	g_autoptr(Input) input = input_new(path);
	g_autoptr(GError) failure = NULL;

	input->options = walk->folder->options;
	input->on_read = walk->folder->on_read;
	input->on_read_context = walk->folder->on_read_context;
	if (!input_open(input, &failure)) {
		if (!g_file_test(path, G_FILE_TEST_EXISTS))
			return true;
		if (!is_named_as_trace(path))
			return pass_over(&walk->files, path);
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	}
	if (is_trace(input)) {
		walk->has_trace = true;
		return visitor->trace(input, visitor->context, error);
	}
	if (is_named_as_trace(path)) {
		g_autofree char *phrase =
			g_strdup_printf("%s does not begin as a trace does", path);

		visitor->damage(phrase, visitor->context);
		if (!walk->has_trace && !walk->first_ruin)
			walk->first_ruin = g_steal_pointer(&phrase);
		return true;
	}
	return pass_over(importer_of(input, NULL) ? &walk->profiles : &walk->files, path);
}

/* Such a link is a loop, and would draw in what lies beside the folder. */
static bool leads_above(const Walk *walk, const char *path)
{
	g_autofree char *target = realpath(path, NULL), *top = realpath(walk->folder->path, NULL);

	return target && top && g_str_has_prefix(top, target) &&
	       (top[strlen(target)] == '/' || g_str_equal(target, "/"));
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && !g_str_equal(entry->d_name, "lost+found");
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static bool visit(Walk *walk, const char *path, GError **error);

static bool visit_folder(Walk *walk, const char *path, GError **error)
{
	g_autofree struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_visible, compare_names);
	bool ok = count >= 0 || errno == ENOENT || fail_errno(error, "cannot read %s", path);

	for (int i = 0; i < count; i++) {
		g_autofree struct dirent *entry = entries[i];
		g_autofree char *inner = g_build_filename(path, entry->d_name, NULL);

		ok = ok && visit(walk, inner, error);
	}
	return ok;
}

static bool visit(Walk *walk, const char *path, GError **error)
{
	struct stat status;
	bool is_new;

	if (stat(path, &status) < 0)
		return errno == ENOENT || errno == ELOOP || errno == ENOTDIR ||
		       fail_errno(error, "cannot read %s", path);
	interner_add(&walk->seen, (uint64_t[]){ status.st_dev, status.st_ino }, &is_new);
	if (S_ISDIR(status.st_mode))
		return !is_new || leads_above(walk, path) || visit_folder(walk, path, error);
	if (!is_new)
		return true;
	if (!S_ISREG(status.st_mode))
		return pass_over(&walk->files, path);
	/* A trace that has only just been made is empty. */
	if (status.st_size < TRACE_FILE_HEADER_SIZE)
		return is_named_as_trace(path) || pass_over(&walk->files, path);
	if (!walk->visitor->skip || !walk->visitor->skip(path, walk->visitor->context))
		return visit_file(walk, path, error);
	walk->has_trace = true;
	return true;
}

static char *describe(const Others *others, const char *one, const char *many)
{
	return g_strdup_printf("%s (%s%s)", format_counted(others->count, one, many).text,
	                       others->first, others->count > 1 ? ", …" : "");
}

/* A new phrase, or NULL if there are none. */
static char *describe_others(const Walk *walk)
{
	g_autofree char *profiles =
		walk->profiles.count ? describe(&walk->profiles, "other profile", "other profiles")
				     : NULL;
	g_autofree char *files =
		walk->files.count ? describe(&walk->files, "other file", "other files") : NULL;

	if (!profiles)
		return g_steal_pointer(&files);
	return g_strconcat(profiles, files ? " and " : "", files ?: "",
	                   "; name profiles of other formats one by one", NULL);
}

static bool report(const Walk *walk, GError **error)
{
	const char *name = walk->folder->name;
	g_autofree char *others = describe_others(walk);

	if (!walk->has_trace && walk->first_ruin)
		return fail(error, ERROR_ABSENT, "there is no stacktap trace below %s; %s", name,
		            walk->first_ruin);
	if (!walk->has_trace)
		return fail(error, ERROR_ABSENT, "there is no stacktap trace below %s%s%s", name,
		            others ? ", only " : "", others ?: "");
	if (others) {
		g_autofree char *note =
			g_strdup_printf("only the traces in %s are read, and not %s", name, others);

		walk->visitor->note(note, walk->visitor->context);
	}
	return true;
}

bool folder_visit_traces(const Input *folder, const FolderVisitor *visitor, GError **error)
{
	Walk walk = { .folder = folder, .visitor = visitor };

	interner_init(&walk.seen, 2 * sizeof(uint64_t));
	bool ok = visit(&walk, folder->path, error) && report(&walk, error);

	g_free(walk.profiles.first);
	g_free(walk.files.first);
	g_free(walk.first_ruin);
	interner_clear(&walk.seen);
	return ok;
}
