/* DWARF's encodings of single values. */
#pragma once

#include <dwarf.h>

#include "common/base/cursor.h"

typedef struct {
	uint16_t version;
	uint8_t address_size;
	uint8_t offset_size;
} Encoding;

/* As it is stored: an index or an offset has yet to be followed. */
typedef struct {
	union {
		uint64_t number;
		const char *text; /* for DW_FORM_string */
	};
	uint16_t form;
} Value;

enum { FORM_SIZE_VARIES = -1 };

int form_size(unsigned form, Encoding encoding);

/* An unknown form fails the cursor. Blocks are stepped over. */
Value form_read(Cursor *cursor, unsigned form, Encoding encoding);

/* Reads the length that begins a unit or a line table, which also tells the size of offsets. */
uint64_t form_read_length(Cursor *cursor, Encoding *encoding);
