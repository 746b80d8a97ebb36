#include "common/base/cache.h"

#include <unistd.h>

#include "common/base/destination.h"

typedef struct {
	char *path;
	struct stat status;
} Entry;

char *cache_folder(const char *name)
{
	g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), name, NULL);

	return destination_make_own_folder(folder) ? g_steal_pointer(&folder) : NULL;
}

static void clear_entry(void *entry)
{
	g_free(((Entry *)entry)->path);
}

static int latest_first(const void *left, const void *right)
{
	time_t a = ((const Entry *)left)->status.st_mtime;
	time_t b = ((const Entry *)right)->status.st_mtime;

	return (a < b) - (a > b);
}

void cache_shrink(const char *folder, const char *mark, uint64_t size)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
	uint64_t total = 0;

	g_array_set_clear_func(entries, clear_entry);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		Entry entry = { .path = g_build_filename(folder, name, NULL) };

		if (strstr(name, mark) && lstat(entry.path, &entry.status) == 0)
			g_array_append_val(entries, entry);
		else
			clear_entry(&entry);
	}
	g_array_sort(entries, latest_first);
	for (guint i = 0; i < entries->len; i++) {
		const Entry *entry = &g_array_index(entries, Entry, i);

		total += entry->status.st_size;
		if (total > size)
			unlink(entry->path);
	}
}
