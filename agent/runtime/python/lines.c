#include "agent/runtime/python/lines.h"

#include "bpf/runtime/python/shared.h"

/* The forms of entries from 3.11 on. Those below the first stay on the same line. */
enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

enum { OLD_NO_LINE = -128 };

typedef struct {
	int32_t end; /* the position after its last instruction */
	uint32_t line;
} LineRun;

static LineRun *last_run(const GArray *runs)
{
	return &g_array_index(runs, LineRun, runs->len - 1);
}

/*
 * The next `size` positions are that many lines further on. What the compiler made up has no line,
 * and counts towards the one before it.
 */
static void extend(GArray *runs, uint32_t line_step, int32_t size)
{
	LineRun run = { last_run(runs)->end + size, last_run(runs)->line + line_step };

	if (line_step)
		g_array_append_val(runs, run);
	else
		*last_run(runs) = run;
}

/* 3.9: pairs of how many bytes stay on the line, and the step to the next. */
static void decode_steps(Cursor table, GArray *runs)
{
	while (cursor_remaining(&table) >= 2) {
		extend(runs, 0, cursor_u8(&table));
		extend(runs, (int8_t)cursor_u8(&table), 0);
	}
	last_run(runs)->end = INT32_MAX;
}

/* 3.10: pairs of a size in bytes, and the step to their line. Its frames count in code units. */
static void decode_ranges(Cursor table, GArray *runs)
{
	while (cursor_remaining(&table) >= 2) {
		uint8_t size = cursor_u8(&table);
		int8_t step = (int8_t)cursor_u8(&table);

		extend(runs, step == OLD_NO_LINE ? 0 : step, size / PYTHON_CODE_UNIT_SIZE);
	}
}

/* Six bits a byte, the lowest first, and the sign in the lowest of all. */
static uint32_t read_line_step(Cursor *cursor)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_u8(cursor);
		value |= (uint32_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the top bit, so the columns after it need no decoding. */
static void decode_locations(Cursor table, GArray *runs)
{
	while (cursor_remaining(&table) && !table.failed) {
		uint8_t first = cursor_u8(&table), form = first >> 3 & 0xf;
		uint32_t step = 0;

		if (!(first & 0x80))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			step = read_line_step(&table);
		else if (form > FORM_SAME_LINE && form != FORM_NO_LINE)
			step = form - FORM_SAME_LINE;
		extend(runs, step, ((first & 7) + 1) * PYTHON_CODE_UNIT_SIZE);
	}
}

GArray *python_lines_decode(Cursor table, unsigned minor_version, uint32_t first_line)
{
	GArray *runs = g_array_new(FALSE, FALSE, sizeof(LineRun));
	LineRun before_first = { 0, first_line };

	g_array_append_val(runs, before_first);
	if (minor_version == 9)
		decode_steps(table, runs);
	else if (minor_version == 10)
		decode_ranges(table, runs);
	else
		decode_locations(table, runs);
	return runs;
}

uint32_t python_line_at(const GArray *lines, int32_t position)
{
	guint low = 0, high = lines->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (g_array_index(lines, LineRun, middle).end <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low < lines->len ? g_array_index(lines, LineRun, low).line : 0;
}

int32_t python_lines_end(const GArray *lines)
{
	return last_run(lines)->end;
}
