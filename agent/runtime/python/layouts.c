#include "agent/runtime/python/layouts.h"

#include <glib.h>
#include <string.h>

/* From each version's headers, starting with the oldest. */
static const struct python_layout old_layouts[] = {
#define FRAME_OBJECTS \
	.interpreters = 32, .interpreter_threads = 8, .interpreter_modules = 856, \
	.interpreter_collecting = 816, .only_gil = 320, .linkage = PYTHON_FRAME_OBJECTS, \
	.thread_id = 176, .thread_frame = 24, .frame_code = 32, .frame_previous = 24, \
	.code_first_line = 40, .code_file = 104, .code_name = 112, .code_line_table = 120, \
	.ascii_text = 48, .other_text = 72
	{ FRAME_OBJECTS, .frame_instruction = 104, .frame_owner = 96 },
	{ FRAME_OBJECTS, .frame_instruction = 96, .frame_owner = 88 },
	{
		.interpreters = 40,
		.interpreter_threads = 16,
		.interpreter_modules = 888,
		.interpreter_collecting = 848,
		.only_gil = 320,
		.linkage = PYTHON_C_FRAMES,
		.thread_id = 152,
		.thread_frame = 56,
		.frame_code = 32,
		.frame_previous = 48,
		.frame_instruction = 56,
		.frame_owner = 69,
		.code_first_line = 72,
		.code_file = 112,
		.code_name = 128,
		.code_line_table = 136,
		.code_bytecode = 184,
		.ascii_text = 48,
		.other_text = 72,
	},
	{
		.interpreters = 40,
		.interpreter_threads = 72,
		.interpreter_modules = 944,
		.interpreter_collecting = 312,
		.interpreter_gil = 384,
		.linkage = PYTHON_C_FRAME_AT_TOP,
		.thread_id = 136,
		.thread_frame = 56,
		.frame_previous = 8,
		.frame_instruction = 56,
		.frame_owner = 70,
		.code_first_line = 68,
		.code_file = 112,
		.code_name = 128,
		.code_line_table = 136,
		.code_version = 92,
		.code_bytecode = 192,
		.ascii_text = 40,
		.other_text = 56,
	},
};

G_STATIC_ASSERT(PYTHON_OLDEST_MINOR + G_N_ELEMENTS(old_layouts) == PYTHON_FIRST_MINOR_WITH_TABLE);

enum { TABLE_VERSIONS = 3 };

#define FIELD(name) offsetof(struct python_layout, name), sizeof((struct python_layout){ 0 }.name)

/* The index of each field's entry in the tables of 3.13, 3.14 and 3.15. 0 if it has none. */
static const struct {
	uint8_t offset;
	uint8_t size;
	uint8_t entry[TABLE_VERSIONS];
} fields[] = {
	{ FIELD(interpreters), { 5, 5, 5 } },
	{ FIELD(interpreter_next), { 8, 8, 8 } },
	{ FIELD(interpreter_threads), { 9, 9, 9 } },
	{ FIELD(interpreter_modules), { 11, 12, 12 } },
	{ FIELD(interpreter_gil), { 14, 15, 15 } },
	{ FIELD(thread_next), { 21, 24, 24 } },
	{ FIELD(thread_interpreter), { 22, 25, 25 } },
	{ FIELD(thread_frame), { 23, 26, 26 } },
	{ FIELD(thread_base_frame), { 0, 0, 27 } },
	{ FIELD(thread_id), { 24, 27, 30 } },
	{ FIELD(frame_previous), { 29, 32, 40 } },
	{ FIELD(frame_code), { 30, 33, 41 } },
	{ FIELD(frame_instruction), { 31, 34, 42 } },
	{ FIELD(frame_owner), { 33, 36, 44 } },
	{ FIELD(frame_copy), { 0, 38, 46 } },
	{ FIELD(code_file), { 35, 40, 48 } },
	{ FIELD(code_name), { 37, 42, 50 } },
	{ FIELD(code_line_table), { 38, 43, 51 } },
	{ FIELD(code_first_line), { 39, 44, 52 } },
	{ FIELD(code_bytecode), { 43, 48, 56 } },
	{ FIELD(code_copies), { 0, 49, 57 } },
	{ FIELD(object_head), { 44, 50, 58 } },
	{ FIELD(ascii_text), { 70, 80, 92 } },
};

/* Two entries that add up: the collector in an interpreter, and the flag in the collector. */
static const uint8_t collecting_entries[TABLE_VERSIONS][2] = { { 10, 72 }, { 11, 82 }, { 11, 95 } };

bool python_table_is_present(const PythonTable *table)
{
	return memcmp(table->cookie, "xdebugpy", sizeof table->cookie) == 0;
}

bool python_layout_of_old_version(unsigned minor, struct python_layout *layout)
{
	if (minor - PYTHON_OLDEST_MINOR >= G_N_ELEMENTS(old_layouts))
		return false;
	*layout = old_layouts[minor - PYTHON_OLDEST_MINOR];
	layout->minor_version = minor;
	layout->object_head = 16;
	layout->string_kind_shift = 2;
	layout->thread_next = 8;
	layout->thread_interpreter = 16;
	return python_layout_measure(layout);
}

/* No table has these. */
static void add_unlisted_fields(struct python_layout *layout)
{
	layout->linkage = PYTHON_ENTRY_FRAMES;
	layout->code_version = layout->code_first_line + 24;
	layout->other_text = layout->ascii_text + 16;
	layout->string_kind_shift = layout->is_free_threaded && layout->minor_version >= 14 ? 8 : 2;
}

bool python_layout_from_table(const PythonTable *table, struct python_layout *layout)
{
	uint64_t column = (table->version >> 16) - (3 << 8 | PYTHON_FIRST_MINOR_WITH_TABLE);

	if (column >= TABLE_VERSIONS)
		return false;
	*layout = (struct python_layout){ .minor_version = table->version >> 16,
		                          .is_free_threaded = table->is_free_threaded != 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		uint8_t entry = fields[i].entry[column];
		uint64_t value = entry ? table->entries[entry] : 0;

		if (value >> MIN(fields[i].size * 8, 32))
			return false;
		memcpy((char *)layout + fields[i].offset, &value, fields[i].size);
	}
	layout->interpreter_collecting = table->entries[collecting_entries[column][0]] +
	                                 table->entries[collecting_entries[column][1]];
	add_unlisted_fields(layout);
	return python_layout_measure(layout);
}

static bool measure(uint8_t *size, const uint8_t *offsets, size_t count)
{
	unsigned end = 0;

	for (size_t i = 0; i < count; i++)
		end = MAX(end, offsets[i] / sizeof(uint64_t) * sizeof(uint64_t) + sizeof(uint64_t));
	*size = end;
	return end <= UINT8_MAX;
}

#define MEASURE(size, ...) \
	measure(&(size), (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

bool python_layout_measure(struct python_layout *layout)
{
	return MEASURE(layout->thread_size, layout->thread_next, layout->thread_interpreter,
	               layout->thread_id, layout->thread_frame, layout->thread_base_frame) &&
	       MEASURE(layout->frame_size, layout->frame_code, layout->frame_previous,
	               layout->frame_instruction, layout->frame_owner, layout->frame_copy) &&
	       MEASURE(layout->code_size, layout->object_head, layout->code_first_line,
	               layout->code_file, layout->code_name, layout->code_line_table,
	               layout->code_version);
}
