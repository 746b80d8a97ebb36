/* What debug information says about a list of addresses. It does not refer to any open file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	const char *name;
	const char *system_name;
	const char *file; /* or NULL */
	uint32_t line;
	uint32_t discriminator;      /* as in Function */
	uint64_t origin;             /* with its name, tells it again in another map of that file */
	bool may_differ_from_symbol; /* by its language */
	bool is_contradicted;        /* by the symbol table, so its name is not to be used */
} SourceFunction;

typedef struct {
	SourceFunction *function; /* NULL if only the line is known; then it is outermost */
	const char *file;         /* or NULL */
	uint32_t line;
} SourceFrame;

typedef struct {
	GArray *frames; /* of SourceFrame: for each address, the outermost first */
	guint *starts;  /* address i has the frames from starts[i] up to starts[i + 1] */
	GPtrArray *functions;
	GHashTable *checksums; /* by a frame's file, if they were wanted: its MD5 in hex, or NULL */
	GStringChunk *strings;
} SourceMap;

SourceMap *source_map_new(size_t address_count);
void source_map_free(SourceMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceMap, source_map_free)

/* A copy that lives as long as the map. NULL stays NULL. */
const char *source_map_keep(SourceMap *map, const char *text);

/*
 * Takes functions' files from their lines where those know more: Go gives inlined functions no
 * file, and after LTO a path can be relative in one unit and absolute in another.
 */
void source_map_complete_files(SourceMap *map);
