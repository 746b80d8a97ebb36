#include "converter/symbols/file_search.h"

#include <libdeflate.h>
#include <stdlib.h>

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/elf/archive.h"

struct FileSearch {
	const Places *places;
	Build build;
	GPtrArray *warnings;
	GPtrArray *paths;
	guint next;
	/* The first paths are the recorded one; the rest are for debug files. */
	guint recorded_count;
	GHashTable *tried; /* real paths */
	char *link_name;
	uint32_t link_crc;
	bool has_asked_dirs;
	bool has_asked_dirs_for_link;
	bool has_asked_server;
	char *refusal;
};

FoundFile *found_file_open(const Opener *opener, const char *path, GError **error)
{
	ElfImage *image = opener_open(opener, path, error);

	return image ? g_memdup2(&(FoundFile){ g_strdup(path), image }, sizeof(FoundFile)) : NULL;
}

void found_file_free(FoundFile *file)
{
	if (!file)
		return;
	elf_image_free(file->image);
	g_free(file->path);
	g_free(file);
}

bool found_file_has_code(const FoundFile *file)
{
	return elf_image_section(file->image, ".text") || !file->image->section_count;
}

GBytes *found_file_section(const FoundFile *file, const char *name, size_t max_size)
{
	const ElfSection *section = elf_image_section(file->image, name);
	void *bytes = section && section->size <= max_size
	                      ? elf_image_read(file->image, section->offset, section->size)
	                      : NULL;

	return bytes ? g_bytes_new_take(bytes, section->size) : NULL;
}

/* The ID comes from the input, and becomes part of paths and URLs. */
static bool is_hex(const char *build_id)
{
	size_t length = strspn(build_id, "0123456789abcdef");

	return length >= 2 && length <= 2 * MAX_BUILD_ID_SIZE && !build_id[length];
}

FileSearch *file_search_new(const Places *places, Build build, GPtrArray *warnings)
{
	FileSearch *search = g_new(FileSearch, 1);

	*search = (FileSearch){
		.places = places,
		.build = build,
		.warnings = warnings,
		.paths = g_ptr_array_new_with_free_func(g_free),
		.tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	if (!is_hex(build.build_id)) {
		search->refusal = g_strdup("the input has no build ID to match a file by");
		search->has_asked_dirs = search->has_asked_server = true;
		return search;
	}
	if (*build.path)
		places_of_path(places, build.path, search->paths);
	search->recorded_count = search->paths->len;
	if (!build.build_id_is_hash)
		places_of_build(places, build.build_id, search->paths);
	return search;
}

void file_search_free(FileSearch *search)
{
	if (!search)
		return;
	g_ptr_array_unref(search->paths);
	g_hash_table_unref(search->tried);
	g_free(search->link_name);
	g_free(search->refusal);
	g_free(search);
}

static bool look_further(FileSearch *search)
{
	const Places *places = search->places;

	if (!search->has_asked_dirs) {
		search->has_asked_dirs = true;
		debug_dirs_find_build(places->debug_dirs, search->build.build_id, search->paths);
		debug_dirs_find_member(places->debug_dirs, search->build.path, search->paths);
	} else if (search->link_name && !search->has_asked_dirs_for_link) {
		search->has_asked_dirs_for_link = true;
		debug_dirs_find_name(places->debug_dirs, search->link_name, search->paths);
	} else if (places->server && !search->build.build_id_is_hash && !search->has_asked_server) {
		char *path = debug_server_fetch(places->server, search->build.build_id);

		search->has_asked_server = true;
		if (path)
			g_ptr_array_add(search->paths, path);
	} else {
		return false;
	}
	return true;
}

static void follow_debuglink(FileSearch *search, const FoundFile *file)
{
	g_autoptr(GBytes) section = found_file_section(file, ".gnu_debuglink", PATH_MAX);

	if (!section)
		return;
	Cursor link = cursor_over(g_bytes_get_data(section, NULL), g_bytes_get_size(section));
	const char *name = cursor_string(&link);

	cursor_bytes(&link, -link.position % 4);
	uint32_t crc = cursor_u32(&link);
	if (link.failed)
		return;
	g_free(search->link_name);
	search->link_name = g_strdup(name);
	search->link_crc = crc;
	places_of_debuglink(search->places, file->path, name, search->paths);
}

static bool has_crc(const ElfImage *image, uint32_t crc)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(image->fd, FALSE, NULL);

	return file && libdeflate_crc32(0, g_mapped_file_get_contents(file),
	                                g_mapped_file_get_length(file)) == crc;
}

static bool is_of_build(const FileSearch *search, const ElfImage *image)
{
	g_autofree char *build_id = build_id_to_hex(&image->build_id);

	return g_str_equal(build_id, search->build.build_id) ||
	       (search->build.build_id_is_hash && search->link_name &&
	        has_crc(image, search->link_crc));
}

/* A new string that is the same for all paths of one file, or NULL if there is no such file. */
static char *real_path_of(const char *path)
{
	g_autofree char *archive = archive_of_path(path);
	g_autofree char *real = realpath(archive ?: path, NULL);

	return real ? g_strconcat(real, archive ? archive_suffix_of(path) : NULL, NULL) : NULL;
}

static FoundFile *try_path(FileSearch *search, const char *path, bool is_recorded)
{
	g_autoptr(GError) error = NULL;
	const Opener *opener = search->places->opener;
	bool is_closed = opener_is_needed(opener, path);
	char *real_path = is_closed ? g_strdup(path) : real_path_of(path);

	if (!real_path || !g_hash_table_add(search->tried, real_path))
		return NULL;
	g_autoptr(FoundFile) file = found_file_open(opener, path, &error);
	if (!file && is_closed && error->code == ERROR_ABSENT)
		return NULL;
	bool is_damaged = !file && !is_recorded;

	if (file && !is_of_build(search, file->image)) {
		g_set_error(&error, STACKTAP_ERROR, ERROR_ABSENT, "another build is at %s", path);
	} else if (file && file->image->has_lost_sections) {
		/* Section headers come last in a file, so they are what a broken download lacks. */
		g_set_error(&error, STACKTAP_ERROR, ERROR_CORRUPT, "%s is damaged: it is cut short",
		            path);
		is_damaged = true;
	}
	if (!error)
		return g_steal_pointer(&file);
	if (is_damaged)
		g_ptr_array_add(search->warnings, g_strdup(error->message));
	if (!search->refusal)
		search->refusal = g_strdup(error->message);
	return NULL;
}

FoundFile *file_search_next(FileSearch *search)
{
	do {
		while (search->next < search->paths->len) {
			guint index = search->next++;
			FoundFile *file = try_path(search, search->paths->pdata[index],
			                           index < search->recorded_count);

			if (file) {
				follow_debuglink(search, file);
				return file;
			}
		}
	} while (look_further(search));
	return NULL;
}

FoundFile *file_search_download_program(FileSearch *search)
{
	DebugServer *server = search->places->server;
	Build build = search->build;
	g_autofree char *path = server && !build.build_id_is_hash && is_hex(build.build_id)
	                                ? debug_server_fetch_program(server, build.build_id)
	                                : NULL;

	return path ? try_path(search, path, false) : NULL;
}

const char *file_search_refusal(const FileSearch *search)
{
	return search->refusal;
}
