#include "converter/source/source_folders.h"

#include <fts.h>
#include <string.h>

struct SourceFolders {
	char **tops;
	GHashTable *by_name; /* gives a GArray of FolderMatch; NULL until they are listed */
	GStringChunk *paths;
};

SourceFolders *source_folders_new(char **folders)
{
	return g_memdup2(&(SourceFolders){ folders, NULL, g_string_chunk_new(64 << 10) },
	                 sizeof(SourceFolders));
}

void source_folders_free(SourceFolders *folders)
{
	if (!folders)
		return;
	g_clear_pointer(&folders->by_name, g_hash_table_unref);
	g_string_chunk_free(folders->paths);
	g_free(folders);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void add_file(SourceFolders *folders, const char *top, const FTSENT *entry)
{
	char *path = g_string_chunk_insert(folders->paths, entry->fts_path);
	char *name = path + strlen(path) - strlen(entry->fts_name);
	GArray *namesakes = g_hash_table_lookup(folders->by_name, name);

	if (!namesakes) {
		namesakes = g_array_new(FALSE, FALSE, sizeof(FolderMatch));
		g_hash_table_insert(folders->by_name, name, namesakes);
	}
	g_array_append_vals(namesakes, &(FolderMatch){ .path = path, .top = top }, 1);
}

/* Links to files count. Links to folders are not followed, since they can lead anywhere. */
static void list_folder(SourceFolders *folders, char *top)
{
	FTS *tree = fts_open((char *[]){ top, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
	                     compare_names);

	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_D && g_str_equal(entry->fts_name, ".git"))
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			add_file(folders, top, entry);
	}
	fts_close(tree);
}

/* Of two that share as much, the better is one whose whole path below the folder is shared. */
static void rank_match(FolderMatch *match, char **recorded)
{
	g_autofree char *whole = g_canonicalize_filename(match->path, NULL);
	g_autofree char *top = g_canonicalize_filename(match->top, NULL);
	g_auto(GStrv) own = g_strsplit(whole, "/", 0);
	guint left = g_strv_length(own), right = g_strv_length(recorded), shared = 0;
	size_t unshared = strlen(whole);

	for (; left && right && g_str_equal(own[left - 1], recorded[right - 1]); left--, right--) {
		unshared -= MIN(unshared, strlen(own[left - 1]) + 1);
		shared++;
	}
	match->rank = 2 * shared + (unshared <= strlen(top));
	match->is_whole = shared > 1 && (!right || (right == 1 && !*recorded[0]));
}

static int compare_matches(const void *left, const void *right)
{
	const FolderMatch *a = left, *b = right;

	return (int)b->rank - (int)a->rank;
}

GArray *source_folders_find(SourceFolders *folders, const char *recorded)
{
	g_auto(GStrv) steps = g_strsplit_set(recorded, "/\\", 0);

	if (!folders->by_name) {
		folders->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
		                                         (GDestroyNotify)g_array_unref);
		for (char **top = folders->tops; top && *top; top++)
			list_folder(folders, *top);
	}
	GArray *namesakes =
		*steps ? g_hash_table_lookup(folders->by_name, steps[g_strv_length(steps) - 1])
		       : NULL;
	GArray *matches = namesakes ? g_array_copy(namesakes)
	                            : g_array_new(FALSE, FALSE, sizeof(FolderMatch));

	for (guint i = 0; i < matches->len; i++)
		rank_match(&g_array_index(matches, FolderMatch, i), steps);
	g_array_sort(matches, compare_matches);
	return matches;
}
