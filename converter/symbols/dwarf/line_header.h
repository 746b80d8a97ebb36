/* The head of a unit's line table: how its program is encoded, and the names of its files. */
#pragma once

#include "converter/symbols/dwarf/unit.h"

typedef struct {
	Encoding encoding;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 on */
	Cursor file_tables;
	Cursor program;
} LineHeader;

/* False if the unit has no line table, or a damaged one. */
bool line_header_read(const Unit *unit, LineHeader *header);

/*
 * The path of the unit's source file with that number, or NULL. It has no "." or inner "..", so
 * that units agree on it. The unit owns it.
 */
const char *line_header_path(Unit *unit, uint64_t number);
