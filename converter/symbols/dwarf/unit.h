/*
 * A file's DWARF as a list of units. Whatever does not parse marks the file as damaged and reads
 * as zero, so callers check once, at the end.
 *
 * Threads share the libdw handle, which allows that for entries and abbreviations. All else that
 * it fills in late belongs to one unit, and each unit is used by one thread at a time.
 */
#pragma once

#include <dwarf.h>
#include <stdatomic.h>

#include "converter/symbols/dwarf/reader.h"

typedef struct DebugFile DebugFile;
typedef struct Unit Unit;

struct Unit {
	DebugFile *file;
	Dwarf_Die root;
	const uint8_t *end;
	uint16_t version;
	uint8_t type; /* DW_UT_... */
	uint8_t address_size;
	uint8_t offset_size;
	uint64_t dwo_id;
	Unit *skeleton; /* for a unit of a .dwo or .dwp file: its stub in the program */

	/* Read when they are first needed. */
	bool is_open;
	uint64_t abbreviations_checked; /* how many bytes of its table */
	GHashTable *paths;              /* of source_files.c */
	GHashTable *children;           /* of nesting.c */
};

/*
 * libdw has no limits of its own, and parts that many units or entries share can make a small file
 * cost without end. So each file has an allowance that follows its size.
 */
typedef enum {
	COST_MEMORY, /* bytes that libdw keeps until the file is closed */
	COST_STEPS,  /* ranges, and bytes that are passed over */
	COST_KINDS,
} Cost;

struct DebugFile {
	DebugSections sections;
	Reader reader;
	GArray *units;                       /* of Unit, by offset */
	DebugFile *supplement;               /* what dwz moved out; not owned */
	GHashTable *file_tables;             /* of source_files.c */
	size_t longest_line_string;          /* in .debug_line_str */
	_Atomic size_t longest_other_string; /* in .debug_str; 0 until it is needed */
	uint64_t allowance[COST_KINDS];
	_Atomic uint64_t spent[COST_KINDS];
	const char *_Atomic damage; /* the first reason; or NULL */
};

/* Takes over the sections. */
DebugFile *debug_file_new(DebugSections *sections);
DebugFile *debug_file_load(const ElfImage *image, const char *path, GError **error);
void debug_file_free(DebugFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugFile, debug_file_free)

void debug_file_set_supplement(DebugFile *file, DebugFile *supplement);

/* Readies it for another lookup. False if it has used so much that it should be read anew. */
bool debug_file_renew(DebugFile *file);

/* Fails if the file has been marked as damaged. NULL passes. */
bool debug_file_check(const DebugFile *file, GError **error);

/* The unit of this file that holds the entry, or NULL. */
Unit *debug_file_unit_of(const DebugFile *file, const Dwarf_Die *entry);

/* A cursor at a position in a section. */
Cursor debug_file_cursor(const DebugFile *file, DebugSection section, uint64_t offset);

/* Marks the file as damaged, and gives false. */
bool debug_file_refuse(DebugFile *file, const char *reason);

/* Marks the file as damaged unless `holds`, and gives `holds`. */
static inline bool unit_expect(const Unit *unit, bool holds)
{
	return holds || debug_file_refuse(unit->file, "its debug information cannot be read");
}

/* False, with the file marked as damaged, once its allowance is used up. */
bool unit_spend(const Unit *unit, Cost cost, uint64_t amount);

/* One of these must pass before libdw is asked about the root, or about any entry. */
bool unit_open_root(Unit *unit);
bool unit_open(Unit *unit);
