#include "converter/transform/wasm_names.h"

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "converter/transform/transform.h"

enum { WASM_MAGIC = 0x6d736100, WASM_VERSION = 1, CUSTOM_SECTION = 0, FUNCTION_NAMES = 1 };

static Cursor read_sized(Cursor *cursor)
{
	return cursor_slice(cursor, cursor_uleb(cursor));
}

static bool read_name_map(Cursor map, GHashTable *names)
{
	for (uint64_t count = cursor_uleb(&map); count && !map.failed; count--) {
		uint64_t index = cursor_uleb(&map);
		Cursor name = read_sized(&map);

		if (name.size && index <= UINT32_MAX)
			g_hash_table_insert(names, GUINT_TO_POINTER(index),
			                    g_strndup((const char *)name.data, name.size));
	}
	return !map.failed;
}

static bool read_custom_section(Cursor section, GHashTable *names)
{
	Cursor title = read_sized(&section);

	if (title.size != strlen("name") || memcmp(title.data, "name", title.size) != 0)
		return true;
	while (cursor_remaining(&section)) {
		uint8_t id = cursor_u8(&section);
		Cursor body = read_sized(&section);

		if (id == FUNCTION_NAMES && !read_name_map(body, names))
			return false;
	}
	return !section.failed;
}

static bool read_module(const char *path, Cursor module, GHashTable *names, GError **error)
{
	uint32_t magic = cursor_u32(&module);

	if (magic != WASM_MAGIC || cursor_u32(&module) != WASM_VERSION)
		return fail(error, ERROR_CORRUPT,
		            "%s is not a WebAssembly module; give the uncompressed .wasm file",
		            path);
	while (cursor_remaining(&module)) {
		size_t start = module.position;
		uint8_t id = cursor_u8(&module);
		Cursor section = read_sized(&module);

		if (module.failed || (id == CUSTOM_SECTION && !read_custom_section(section, names)))
			return fail(error, ERROR_CORRUPT,
			            "%s: the section at byte %zu is damaged or cut short; copy or "
			            "build the file again",
			            path, start);
	}
	return g_hash_table_size(names) || fail(error, ERROR_ABSENT,
	                                        "%s has no function names; give the module as it "
	                                        "was before it was stripped, or build it with -g",
	                                        path);
}

GHashTable *wasm_names_read(const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = transform_map_file(path, error);
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	if (!file || !read_module(path,
	                          cursor_over(g_mapped_file_get_contents(file),
	                                      g_mapped_file_get_length(file)),
	                          names, error))
		return NULL;
	return g_steal_pointer(&names);
}
