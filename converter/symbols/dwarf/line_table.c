#include "converter/symbols/dwarf/line_table.h"

#include "common/elf/inflate.h"
#include "converter/symbols/dwarf/die.h"

/* libdw takes over 100 bytes for a row, and joins a copy of its folder to each file's name. */
enum { MAX_ROWS = 4 << 20, MAX_NAMES_SIZE = 1 << 30 };
enum { READER_MEMORY = 16 << 10, FILE_MEMORY = 48 };

bool line_table_find(Unit *unit, LineTable *table)
{
	Die root;

	if (!die_read_root(unit, &root) || !die_has(&root, DW_AT_stmt_list))
		return false;
	*table = (LineTable){ .unit = unit, .offset_size = 4 };
	Cursor section =
		debug_file_cursor(unit->file, DEBUG_LINE, die_number(&root, DW_AT_stmt_list));
	uint64_t length = cursor_u32(&section);

	if (length == DWARF3_LENGTH_64_BIT) {
		table->offset_size = 8;
		length = cursor_u64(&section);
	}
	Cursor rest = cursor_slice(&section, length);

	table->version = cursor_u16(&rest);
	cursor_bytes(&rest, table->version >= 5 ? 2 : 0);
	Cursor fields = cursor_slice(&rest, cursor_uint(&rest, table->offset_size));

	cursor_bytes(&fields, table->version >= 4 ? 3 : 2);
	table->line_base = (int8_t)cursor_u8(&fields);
	table->line_range = cursor_u8(&fields);
	table->opcode_base = cursor_u8(&fields);
	table->operand_counts = cursor_bytes(&fields, (uint64_t)table->opcode_base - 1);
	table->lists = fields;
	table->header = cursor_over(rest.data, rest.position);
	table->program = rest;
	return unit_expect(unit, !fields.failed && table->line_range) && !unit->file->damage;
}

static GString *copy_table(const LineTable *table, const Sequence *sequences, size_t count)
{
	size_t length_size = table->offset_size == 8 ? 12 : 4;
	size_t size = length_size + table->header.size + SECTION_PADDING;

	for (size_t i = 0; i < count; i++)
		size += sequences[i].size;
	GString *copy = g_string_sized_new(size);

	g_string_append_len(copy, "\xff\xff\xff\xff........", (gssize)length_size);
	g_string_append_len(copy, (const char *)table->header.data, (gssize)table->header.size);
	for (size_t i = 0; i < count; i++)
		g_string_append_len(copy, (const char *)sequences[i].program,
		                    (gssize)sequences[i].size);
	uint64_t length = htole64(copy->len - length_size);

	memcpy(copy->str + length_size - table->offset_size, &length, table->offset_size);
	return g_string_append_len(copy, (char[SECTION_PADDING]){ 0 }, SECTION_PADDING);
}

static bool has_few_enough_rows(DebugFile *file, const Sequence *sequences, size_t count)
{
	size_t row_count = 0;

	for (size_t i = 0; i < count; i++)
		row_count += sequences[i].row_count;
	return row_count <= MAX_ROWS ||
	       debug_file_refuse(file, "a unit has more than 4,194,304 rows of lines");
}

static bool decode(DecodedLines *lines, const LineTable *table, bool with_all_strings)
{
	DebugFile *file = table->unit->file;
	size_t longest = MAX(longest_string(table->header), file->longest_line_string);
	Cursor sections[DEBUG_SECTION_COUNT] = {
		[DEBUG_LINE] = cursor_over(lines->table->str, lines->table->len - SECTION_PADDING),
		[DEBUG_LINE_STR] = file->sections.at[DEBUG_LINE_STR],
	};

	if (with_all_strings) {
		sections[DEBUG_STR] = file->sections.at[DEBUG_STR];
		if (!file->longest_other_string)
			file->longest_other_string = longest_string(sections[DEBUG_STR]) ?: 1;
		longest = MAX(longest, file->longest_other_string);
	}
	/* A file takes at least two bytes of the header. */
	if (table->header.size / 2 > MAX_NAMES_SIZE / (2 * longest + FILE_MEMORY))
		return debug_file_refuse(file, "a unit's list of source files is too large");
	reader_clear(&lines->reader);
	lines->reader = reader_open(sections, table->unit->address_size);
	return dwarf_next_lines(lines->reader.dwarf, 0, &(Dwarf_Off){ 0 }, &(Dwarf_CU *){ NULL },
	                        &lines->files, &lines->file_count, &lines->rows,
	                        &lines->row_count) == 0;
}

DecodedLines *line_table_decode(const LineTable *table, const Sequence *sequences, size_t count)
{
	const Unit *unit = table->unit;

	if (!has_few_enough_rows(unit->file, sequences, count))
		return NULL;
	g_autoptr(DecodedLines) lines = g_new0(DecodedLines, 1);
	size_t cost = table->header.size;

	lines->table = copy_table(table, sequences, count);
	/* Paths seldom lie in .debug_str, whose long names would tighten the limit for all. */
	if (!unit_expect(unit, decode(lines, table, false) ||
	                               (table->version >= 5 && decode(lines, table, true))))
		return NULL;
	for (size_t i = 0; i < lines->file_count; i++)
		cost += FILE_MEMORY + strlen(dwarf_filesrc(lines->files, i, NULL, NULL));
	/* A table with rows is freed as soon as it has answered. */
	bool is_allowed = count ? unit_spend(unit, COST_STEPS, cost)
	                        : unit_spend(unit, COST_MEMORY, READER_MEMORY + cost);

	return is_allowed ? g_steal_pointer(&lines) : NULL;
}

void decoded_lines_free(DecodedLines *lines)
{
	if (!lines)
		return;
	reader_clear(&lines->reader);
	g_string_free(lines->table, TRUE);
	g_free(lines);
}
