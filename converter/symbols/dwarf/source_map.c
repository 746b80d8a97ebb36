#include "converter/symbols/dwarf/source_map.h"

SourceMap *source_map_new(size_t address_count)
{
	SourceMap *map = g_new(SourceMap, 1);

	*map = (SourceMap){
		.frames = g_array_new(FALSE, FALSE, sizeof(SourceFrame)),
		.starts = g_new0(guint, address_count + 1),
		.functions = g_ptr_array_new_with_free_func(g_free),
		.checksums = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.strings = g_string_chunk_new(16 << 10),
	};
	return map;
}

void source_map_free(SourceMap *map)
{
	if (!map)
		return;
	g_array_unref(map->frames);
	g_free(map->starts);
	g_ptr_array_unref(map->functions);
	g_hash_table_unref(map->checksums);
	g_string_chunk_free(map->strings);
	g_free(map);
}

const char *source_map_keep(SourceMap *map, const char *text)
{
	return text ? g_string_chunk_insert_const(map->strings, text) : NULL;
}

static bool is_longer_form(const char *path, const char *relative)
{
	return path != relative && *relative != '/' && g_str_has_suffix(path, relative) &&
	       path[strlen(path) - strlen(relative) - 1] == '/';
}

/* Kept strings are equal only if their addresses are. */
void source_map_complete_files(SourceMap *map)
{
	g_autoptr(GHashTable) longer = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < map->frames->len; i++) {
		const SourceFrame *frame = &g_array_index(map->frames, SourceFrame, i);
		SourceFunction *function = frame->function;

		if (!function || !frame->file)
			continue;
		if (!function->file)
			function->file = frame->file;
		else if (is_longer_form(frame->file, function->file))
			g_hash_table_insert(longer, (void *)function->file, (void *)frame->file);
	}
	for (guint i = 0; i < map->functions->len; i++) {
		SourceFunction *function = map->functions->pdata[i];
		const char *file = g_hash_table_lookup(longer, function->file);

		if (file)
			function->file = file;
	}
}
