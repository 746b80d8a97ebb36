/*
 * A unit's line table, and its decoding by libdw. That gets a table made for it in memory: the
 * unit's header, followed by the sequences that are wanted.
 */
#pragma once

#include "converter/symbols/dwarf/unit.h"

typedef struct {
	const Unit *unit;
	Cursor header; /* after the table's length */
	Cursor lists;  /* the end of that: its folders, and then its files */
	Cursor program;
	uint16_t version;
	uint8_t offset_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 on */
} LineTable;

/* The part of a line program that is about one run of code. */
typedef struct {
	const uint8_t *program;
	size_t size;
	size_t row_count;
	uint64_t start; /* its first address */
} Sequence;

typedef struct {
	Dwarf_Files *files;
	size_t file_count;
	Dwarf_Lines *rows; /* by address */
	size_t row_count;
	Reader reader;
	GString *table;
} DecodedLines;

/* False if the unit has no line table, or a damaged one. */
bool line_table_find(Unit *unit, LineTable *table);

/*
 * NULL if the table is damaged. The sequences are by address, and may be empty. With none, it
 * gives just the names of the files.
 */
DecodedLines *line_table_decode(const LineTable *table, const Sequence *sequences, size_t count);
void decoded_lines_free(DecodedLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DecodedLines, decoded_lines_free)
