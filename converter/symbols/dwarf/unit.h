/*
 * A file's DWARF as a list of units. Whatever does not parse marks the file as damaged and reads
 * as zero, so callers check once, at the end. Each unit is used by one thread at a time.
 */
#pragma once

#include <stdatomic.h>

#include "converter/symbols/dwarf/abbrev.h"
#include "converter/symbols/dwarf/sections.h"

typedef struct DebugFile DebugFile;
typedef struct Unit Unit;

struct Unit {
	DebugFile *file;
	Encoding encoding;
	uint8_t type;    /* DW_UT_... */
	uint64_t offset; /* these three are positions in .debug_info */
	uint64_t root;
	uint64_t end;
	uint64_t abbrev_offset;
	uint64_t dwo_id;
	Unit *skeleton; /* for a unit of a .dwo or .dwp file: its stub in the program */

	/* From the root entry. */
	uint16_t language;
	bool has_lines;
	uint64_t line_offset;
	uint64_t base_address;
	uint64_t str_offsets_base;
	uint64_t addr_base;
	uint64_t rnglists_base;
	uint64_t gnu_ranges_base;
	const char *comp_dir; /* or NULL */
	const char *dwo_name; /* or NULL */

	/* Read when they are first needed. */
	AbbrevTable abbrevs;
	GArray *source_files;
	GArray *nesting;
};

struct DebugFile {
	DebugSections sections;
	GArray *units;         /* of Unit, by offset */
	DebugFile *supplement; /* what dwz moved out; not owned */
	atomic_bool damaged;
};

/* Takes over the sections. */
DebugFile *debug_file_new(DebugSections *sections);
DebugFile *debug_file_load(const ElfImage *image, const char *path, GError **error);
void debug_file_free(DebugFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugFile, debug_file_free)

/* Fails if the file has been marked as damaged. NULL passes. */
bool debug_file_check(const DebugFile *file, GError **error);

/* The unit that holds that position of .debug_info, or NULL. */
Unit *debug_file_unit_at(const DebugFile *file, uint64_t offset);

/* A cursor at a position in a section. */
Cursor debug_file_cursor(const DebugFile *file, DebugSection section, uint64_t offset);

/* Marks the file as damaged unless `holds`, and gives `holds`. */
static inline bool unit_expect(const Unit *unit, bool holds)
{
	if (!holds)
		unit->file->damaged = true;
	return holds;
}

/* These follow indexes and offsets into other sections. A string that is not there is NULL. */
const char *unit_string(const Unit *unit, Value value);
uint64_t unit_address(const Unit *unit, Value value);
uint64_t unit_indexed_address(const Unit *unit, uint64_t index);

/* Entry `index` of the table of `size`-byte numbers that begins at `base`. */
uint64_t unit_table_entry(const Unit *unit, DebugSection section, uint64_t base, uint64_t index,
                          size_t size);
