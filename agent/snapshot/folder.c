#include "agent/snapshot/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/snapshot/mark.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/units.h"

#define NAME_PATTERN "^snapshot-\\d{8}T\\d{6}\\.\\d{3}Z-[a-z]+\\.stk\\z"

enum { SPARED_FRACTION = 20 };

typedef struct {
	char *name;
	uint64_t size;
} Stored;

char *snapshot_folder_path(const char *folder, const char *kind)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *second = g_date_time_format(now, "%Y%m%dT%H%M%S");
	g_autofree char *name = g_strdup_printf("snapshot-%s.%03dZ-%s.stk", second,
	                                        g_date_time_get_microsecond(now) / 1000, kind);

	return g_build_filename(folder, name, NULL);
}

static void clear_stored(void *stored)
{
	g_free(((Stored *)stored)->name);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const Stored *)a)->name, ((const Stored *)b)->name);
}

/* A name is not enough: it must be a file of ours that an agent has marked. */
static void add_if_snapshot(GArray *list, int folder, const char *name)
{
	g_auto(Destination) file = { 0 };

	if (!g_regex_match_simple(NAME_PATTERN, name, G_REGEX_RAW, 0) ||
	    !destination_init(&file, folder, name, DESTINATION_NEW | DESTINATION_BELOW, NULL) ||
	    !S_ISREG(file.at.status.st_mode) || !destination_is_ours(&file))
		return;
	auto_fd int fd = fd_reopen(file.at.found, O_RDONLY);

	if (fd >= 0 && mark_is_in_file(fd))
		g_array_append_vals(list, &(Stored){ g_strdup(name), file.at.status.st_size }, 1);
}

/* Oldest first. */
static GArray *list_snapshots(int folder)
{
	g_autoptr(GDir) entries = g_dir_open(fd_path(folder).text, 0, NULL);

	if (!entries)
		return NULL;
	GArray *list = g_array_new(FALSE, FALSE, sizeof(Stored));

	g_array_set_clear_func(list, clear_stored);
	for (const char *name; (name = g_dir_read_name(entries));)
		add_if_snapshot(list, folder, name);
	g_array_sort(list, compare_names);
	return list;
}

static const char *kind_of(const GArray *list, guint index)
{
	return strrchr(g_array_index(list, Stored, index).name, '-');
}

/* The oldest of the commonest kind, so that a trigger that flaps pushes out only its own. */
static guint choose_victim(const GArray *list)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
	guint victim = 0, most = 0;

	for (guint i = list->len; i-- > 0;) {
		const char *kind = kind_of(list, i);
		guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, kind)) + 1;

		g_hash_table_insert(counts, (void *)kind, GUINT_TO_POINTER(count));
		if (count >= most) {
			most = count;
			victim = i;
		}
	}
	return victim;
}

/* How many bytes the disk lacks for `size` more. */
static uint64_t find_shortage(int folder, uint64_t size, const FolderLimits *limits)
{
	struct statvfs disk;

	if (fstatvfs(folder, &disk) < 0 || !disk.f_blocks)
		return 0;
	uint64_t room = disk.f_bavail * disk.f_frsize;
	uint64_t wanted =
		size + MIN(disk.f_blocks * disk.f_frsize / SPARED_FRACTION, limits->spared_size);

	return wanted - MIN(wanted, room);
}

bool snapshot_folder_make_room(const Destination *place, uint64_t size, const FolderLimits *limits,
                               GError **error)
{
	int folder = place->at.folder;
	g_autoptr(GArray) list = list_snapshots(folder);
	uint64_t held = 0, shortage = find_shortage(folder, size, limits);

	if (!list)
		return fail(error, ERROR_FAILED, "its folder cannot be read; choose another");
	for (guint i = 0; i < list->len; i++)
		held += g_array_index(list, Stored, i).size;
	if (shortage > held)
		return fail(error, ERROR_FAILED, "the disk is too full; free %s",
		            format_size(shortage - held).text);
	uint64_t most = MIN(held - shortage, limits->size - MIN(size, limits->size));

	while (list->len >= limits->count || held > most) {
		guint index = choose_victim(list);
		const Stored *victim = &g_array_index(list, Stored, index);

		if (place->is_displaced)
			return fail(error, ERROR_FAILED,
			            "its folder is full, and another user could have swapped it; "
			            "delete some snapshots");
		if (unlinkat(folder, victim->name, 0) < 0 && errno != ENOENT)
			return fail_errno(error, "%s cannot make way for it", victim->name);
		held -= victim->size;
		g_array_remove_index(list, index);
	}
	return true;
}
