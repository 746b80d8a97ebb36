#include "converter/symbols/dwarf/section_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <sys/stat.h>

#include "common/base/cache.h"
#include "common/base/fd.h"
#include "common/elf/inflate.h"

#define MIN_SECTION_SIZE (UINT64_C(1) << 20)
#define MAX_SECTION_SIZE (UINT64_C(1) << 30)
#define MAX_CACHE_SIZE (UINT64_C(2) << 30)
#define ENTRY_MARK ".section"

/* NULL for a section that is not to be cached. */
static char *entry_path(const SectionKey *key)
{
	if (!key->build_id->size || key->size < MIN_SECTION_SIZE || key->size > MAX_SECTION_SIZE)
		return NULL;
	g_autofree char *folder = cache_folder("stacktap");
	g_autofree char *build_id = build_id_to_hex(key->build_id);

	if (!folder)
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

void section_cache_add(const SectionKey *key, GBytes *contents)
{
	g_autofree char *path = entry_path(key);

	if (!path)
		return;
	g_autofree char *folder = g_path_get_dirname(path);

	/* What a killed run left goes too. */
	cache_shrink(folder, ENTRY_MARK, MAX_CACHE_SIZE - key->size);
	g_file_set_contents_full(path, g_bytes_get_data(contents, NULL),
	                         (gssize)key->size + SECTION_PADDING,
	                         G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
	                         S_IRUSR | S_IWUSR, NULL);
}
