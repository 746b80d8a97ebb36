/* What debug information says about a list of addresses. It does not refer to any open file. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	const char *name;
	const char *system_name;
	const char *file; /* or NULL */
	uint32_t line;
	uint32_t discriminator; /* as in Function */
} SourceFunction;

typedef struct {
	const SourceFunction *function; /* NULL if only the line is known; then it is outermost */
	const char *file;               /* or NULL */
	uint32_t line;
} SourceFrame;

typedef struct {
	GArray *frames; /* of SourceFrame: for each address, the outermost first */
	guint *starts;  /* address i has the frames from starts[i] up to starts[i + 1] */
	GPtrArray *functions;
	GStringChunk *strings;
} SourceMap;

SourceMap *source_map_new(size_t address_count);
void source_map_free(SourceMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceMap, source_map_free)

/* A copy that lives as long as the map. NULL stays NULL. */
const char *source_map_keep(SourceMap *map, const char *text);
