/*
 * The DWARF sections that names and lines need, mapped or inflated. The others are never read.
 * libdw can read a few bytes past a damaged section, and trusts strings to end. So SECTION_PADDING
 * readable bytes follow each section, and a table of strings is cut after its last zero.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/elf/image.h"

typedef enum {
	DEBUG_INFO, /* the largest comes first, so that it is inflated beside all the others */
	DEBUG_LINE,
	DEBUG_STR,
	DEBUG_RNGLISTS,
	DEBUG_RANGES,
	DEBUG_ABBREV,
	DEBUG_LINE_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_CU_INDEX,
	DEBUG_SECTION_COUNT,
} DebugSection;

typedef struct {
	Cursor at[DEBUG_SECTION_COUNT]; /* empty for a section that is absent */
	GBytes *storage[DEBUG_SECTION_COUNT];
	const char *path; /* for messages; interned */
} DebugSections;

/* More threads than this gain little within one file. */
enum { MAX_THREADS_PER_FILE = 8 };

const char *debug_section_name(DebugSection id);

bool debug_sections_exist(const ElfImage *image);

/* `split` asks for those of a .dwo or .dwp file.  */
bool debug_sections_load(DebugSections *sections, const ElfImage *image, const char *path,
                         bool split, GError **error);
void debug_sections_clear(DebugSections *sections);

/* The length of the longest run of bytes that has no zero. */
size_t longest_string(Cursor bytes);
