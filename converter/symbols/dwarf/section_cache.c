#include "converter/symbols/dwarf/section_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/destination.h"
#include "common/base/fd.h"
#include "common/elf/inflate.h"

#define MIN_SECTION_SIZE (UINT64_C(1) << 20)
#define MAX_SECTION_SIZE (UINT64_C(1) << 30)
#define MAX_CACHE_SIZE (UINT64_C(2) << 30)
#define ENTRY_MARK ".section"

typedef struct {
	char *path;
	struct stat status;
} Entry;

/* NULL for a section that is not to be cached. */
static char *entry_path(const SectionKey *key)
{
	if (!key->build_id->size || key->size < MIN_SECTION_SIZE || key->size > MAX_SECTION_SIZE)
		return NULL;
	g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "stacktap", NULL);
	g_autofree char *build_id = build_id_to_hex(key->build_id);

	/* Under sudo the home folder can be the caller's: root must neither trust nor litter it. */
	if (!destination_make_own_folder(folder))
		return NULL;
	return g_strdup_printf("%s/%s-%08" PRIx32 ENTRY_MARK, folder, build_id, key->adler32);
}

GBytes *section_cache_find(const SectionKey *key)
{
	g_autofree char *path = entry_path(key);
	auto_fd int fd = path ? fd_open_regular(path) : -1;
	g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);

	if (!file || g_mapped_file_get_length(file) != key->size + SECTION_PADDING ||
	    libdeflate_adler32(1, g_mapped_file_get_contents(file), key->size) != key->adler32)
		return NULL;
	futimens(fd, NULL);
	g_autoptr(GBytes) padded = g_mapped_file_get_bytes(file);

	return g_bytes_new_from_bytes(padded, 0, key->size);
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

/* Deletes the entries that were used longest ago, and with them what a killed run left. */
static void make_room(const char *folder, uint64_t size)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));

	g_array_set_clear_func(entries, clear_entry);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		Entry entry = { .path = g_build_filename(folder, name, NULL) };

		if (strstr(name, ENTRY_MARK) && lstat(entry.path, &entry.status) == 0)
			g_array_append_val(entries, entry);
		else
			clear_entry(&entry);
	}
	g_array_sort(entries, latest_first);
	for (guint i = 0; i < entries->len; i++) {
		const Entry *entry = &g_array_index(entries, Entry, i);

		size += entry->status.st_size;
		if (size > MAX_CACHE_SIZE)
			unlink(entry->path);
	}
}

void section_cache_add(const SectionKey *key, GBytes *contents)
{
	g_autofree char *path = entry_path(key);

	if (!path)
		return;
	g_autofree char *folder = g_path_get_dirname(path);

	make_room(folder, key->size);
	g_file_set_contents_full(path, g_bytes_get_data(contents, NULL),
	                         (gssize)key->size + SECTION_PADDING,
	                         G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
	                         S_IRUSR | S_IWUSR, NULL);
}
