/* A pprof file's strings, mappings, functions and locations, as the model's. */
#pragma once

#include "converter/import/pprof/fields.h"
#include "converter/profile/profile.h"

typedef struct {
	Profile *profile;
	GArray *strings;   /* of StringId */
	GHashTable *items; /* mappings, functions and locations, by kind and ID */
	bool has_mapping;
	bool lacks; /* set whenever something is asked for that the file does not have */
} PprofTables;

void pprof_tables_init(PprofTables *tables, Profile *profile);
void pprof_tables_clear(PprofTables *tables);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PprofTables, pprof_tables_clear)

/* Takes any field of the profile. Its bytes must outlive the tables. */
void pprof_tables_add(PprofTables *tables, const ProtoField *field);

const char *pprof_tables_text(PprofTables *tables, uint64_t index);

/* A location's FrameIds, the innermost first. NULL if the file lacks any part of it. */
const GArray *pprof_tables_frames(PprofTables *tables, uint64_t location);
