#include "converter/symbols/source_map.h"

SourceMap *source_map_new(size_t address_count)
{
	SourceMap *map = g_new(SourceMap, 1);

	*map = (SourceMap){
		.frames = g_array_new(FALSE, FALSE, sizeof(SourceFrame)),
		.starts = g_new0(guint, address_count + 1),
		.functions = g_ptr_array_new_with_free_func(g_free),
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
	g_string_chunk_free(map->strings);
	g_free(map);
}

const char *source_map_keep(SourceMap *map, const char *text)
{
	return text ? g_string_chunk_insert_const(map->strings, text) : NULL;
}
