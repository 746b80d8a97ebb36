/* Reads what an emulator's loaded modules say of their functions. */
#pragma once

#include <glib.h>

#include "agent/runtime/beam/terms.h"

/* Where the header of that module has its table of functions, or 0. */
uint16_t beam_module_find_table(ProcessMemory *memory, struct beam_range module);

/* A function among the loaded ones. */
typedef struct {
	uint64_t module;
	uint64_t index; /* in the module's table of functions */
	uint64_t entry; /* the address of `code` in that table */
	struct beam_range code;
	uint64_t mfa;
} BeamPlace;

/* False if no function has that address. */
bool beam_place_find(BeamPlace *place, ProcessMemory *memory, const struct beam_layout *layout,
                     uint64_t address);

/* From this offset in a function up to the next line's. */
typedef struct {
	uint32_t offset;
	uint32_t line; /* 0 if it has none, or is in another file than the function */
} BeamLine;

typedef struct {
	uint64_t size;      /* of its code */
	uint64_t file_term; /* 0 if the module has no lines */
	uint32_t first_line;
	GArray *lines;
} BeamSource;

/* False unless that function is still at `start`. Clear `source` in either case. */
bool beam_source_read(BeamSource *source, ProcessMemory *memory, const struct beam_layout *layout,
                      uint64_t start, uint64_t mfa);
void beam_source_clear(BeamSource *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BeamSource, beam_source_clear)

/* What beam_pack_mfa() gives for the function of an export entry. */
uint64_t beam_export_read(ProcessMemory *memory, uint64_t export);
