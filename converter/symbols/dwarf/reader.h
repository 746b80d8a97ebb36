/*
 * A libdw handle over sections that lie anywhere in memory. libdw sees an ELF file that has only
 * those sections and no path, so it never inflates anything, and knows of no other file to open.
 */
#pragma once

#include <elfutils/libdw.h>

#include "converter/symbols/dwarf/sections.h"

typedef struct {
	Dwarf *dwarf;
	Elf *elf;
	void *headers;
} Reader;

/* The sections are not copied. Empty ones are left out. */
Reader reader_open(const Cursor sections[DEBUG_SECTION_COUNT], unsigned address_size);
void reader_clear(Reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reader, reader_clear)
