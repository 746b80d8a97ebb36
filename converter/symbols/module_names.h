/* Finds out all that this machine knows about some addresses of one module. Needs no profile. */
#pragma once

#include "common/elf/source_place.h"
#include "converter/profile/profile.h"
#include "converter/symbols/dwarf/source_map.h"
#include "converter/symbols/file_search.h"
#include "converter/symbols/recorded_names.h"

/* The function around an address, as far as that is known without debug information. */
typedef struct {
	const char *symbol; /* or NULL */
	uint64_t start;     /* 0 if unknown */
	bool is_doubtful;   /* the symbol is from a damaged file */
	SourceChain *chain; /* from the table of a language's runtime; or NULL */
} SymbolExtent;

typedef struct {
	Build build;
	GArray *addresses;          /* of uint64_t, ascending */
	GArray *relative_addresses; /* from `base`; they join `addresses` once a file tells it */
	GArray *recorded;           /* of RecordedName */

	bool has_file_offsets; /* as in Module */
	bool wants_checksums;
	GArray **kept_files; /* where its files stay open for the next search; or NULL */

	uint64_t base;
	SourceMap *map;        /* or NULL */
	SymbolExtent *extents; /* one for each address */
	NameSource source;
	char *source_path;   /* or NULL */
	int64_t changed_ns;  /* when that file was, in Unix time */
	char *problem;       /* or NULL */
	char *impostor;      /* describes a file of another build that has this build ID; or NULL */
	GPtrArray *warnings; /* of strings, each about a damaged file */
	GStringChunk *symbols;
} ModuleNames;

ModuleNames *module_names_new(Build build);
void module_names_free(ModuleNames *names);

/* Fills in what follows `addresses`. */
void module_names_find(ModuleNames *names, const Places *places);

/* Orders the uint64_t values of `addresses`. */
int module_names_compare_addresses(const void *left, const void *right);
