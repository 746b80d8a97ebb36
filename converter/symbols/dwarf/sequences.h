/*
 * Cuts a line program into its sequences, and follows no address, file or line.
 *
 * libdw cannot be given a whole program, since it sorts the rows of all sequences into one list.
 * The rows of a function that the linker dropped or folded then lie among those of another, with
 * nothing to tell them apart.
 */
#pragma once

#include "converter/symbols/dwarf/line_table.h"

typedef struct {
	const LineTable *table;
	Cursor program;
	uint8_t effects[UINT8_MAX + 1]; /* of each opcode */
	uint8_t *copy;
	size_t copied;
	uint8_t *last_row; /* in the copy; NULL once the address has moved on */
} SequenceCutter;

void sequence_cutter_init(SequenceCutter *cutter, const LineTable *table);
void sequence_cutter_clear(SequenceCutter *cutter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SequenceCutter, sequence_cutter_clear)

/* The next sequence that covers any code. It lives as long as the cutter. */
bool sequence_cutter_next(SequenceCutter *cutter, Sequence *sequence);
