#include "converter/symbols/dwarf/lines.h"

#include "converter/symbols/dwarf/sequences.h"

/* For each query, the sequence that starts closest below it, and above the query before. */
static Sequence *choose_sequences(SequenceCutter *cutter, const Queries *queries)
{
	Sequence *chosen = g_new0(Sequence, queries->count);

	for (Sequence sequence; sequence_cutter_next(cutter, &sequence);) {
		size_t i = queries_from(queries, sequence.start);

		/* Of functions that the linker folded, the first one counts, as for scopes. */
		if (i < queries->count && (!chosen[i].size || sequence.start > chosen[i].start))
			chosen[i] = sequence;
	}
	return chosen;
}

static Dwarf_Addr address_of_row(const DecodedLines *lines, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(lines->rows, index), &address);
	return address;
}

/* The number of rows below the address. */
static size_t rows_below(const DecodedLines *lines, uint64_t address)
{
	size_t low = 0, high = lines->row_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_of_row(lines, middle) < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A row holds from its address up to that of the next row. An end is sorted before its equals. */
static void answer(const DecodedLines *lines, uint64_t sequence_start, Query *query)
{
	size_t count = rows_below(lines, query->address + 1), file;
	bool has_ended = false;
	int line;

	if (count == 0)
		return;
	Dwarf_Line *row = dwarf_onesrcline(lines->rows, count - 1);
	Dwarf_Addr address = address_of_row(lines, count - 1);

	if (address > sequence_start)
		dwarf_lineendsequence(dwarf_onesrcline(lines->rows, rows_below(lines, address)),
		                      &has_ended);
	if (has_ended || address < sequence_start || dwarf_lineno(row, &line) != 0)
		return;
	query->has_line = dwarf_line_file(row, &(Dwarf_Files *){ NULL }, &file) == 0;
	query->file = query->has_line ? file : 0;
	query->line = line;
}

void lines_answer(Unit *unit, const Queries *queries)
{
	LineTable table;

	if (!line_table_find(unit, &table))
		return;
	g_auto(SequenceCutter) cutter;

	sequence_cutter_init(&cutter, &table);
	g_autofree Sequence *chosen = choose_sequences(&cutter, queries);
	g_autoptr(DecodedLines) lines = line_table_decode(&table, chosen, queries->count);
	const Sequence *sequence = NULL;

	for (size_t i = 0; lines && i < queries->count; i++) {
		if (chosen[i].size)
			sequence = &chosen[i];
		if (sequence)
			answer(lines, sequence->start, queries->items[i]);
	}
}
