#include "agent/runtime/python/code.h"

#include "common/base/cursor.h"

enum {
	MAX_TEXT_LENGTH = 1024,        /* in characters; the rest is cut */
	MAX_LINE_TABLE_SIZE = 1 << 20, /* instructions past it have no line */

	BYTES_DATA = 32,
	STRING_STATE = 32,
	STRING_HEAD_SIZE = 40,
	STRING_IS_COMPACT = 0x20,
	STRING_IS_ASCII = 0x40,
	CODE_UNIT_SIZE = 2,
};

/* The forms of a line table's entries. Those below the first stay on the same line. */
enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

typedef struct {
	int32_t end; /* the byte offset after its last instruction */
	uint32_t line;
} LineRun;

typedef struct {
	ProcessMemory *memory;
	const struct python_layout *layout;
} Reader;

static bool read_memory(const Reader *reader, uint64_t address, void *buffer, size_t size)
{
	return process_memory_read(reader->memory, address, buffer, size);
}

/* A string has 1, 2 or 4 bytes a character. They follow its head, or a pointer there finds them. */
static char *read_string(const Reader *reader, uint64_t address)
{
	struct python_object head;
	uint8_t bytes[MAX_TEXT_LENGTH * sizeof(gunichar)];

	if (!read_memory(reader, address, &head, STRING_HEAD_SIZE))
		return NULL;
	uint32_t state = python_field(&head, STRING_STATE), width = state >> 2 & 7;
	size_t size = MIN(python_word(&head, PYTHON_OBJECT_SIZE), MAX_TEXT_LENGTH) * width;
	bool is_compact = state & STRING_IS_COMPACT;
	uint64_t data =
		address + (is_compact && state & STRING_IS_ASCII ? reader->layout->ascii_text
	                                                         : reader->layout->other_text);
	if ((width != 1 && width != 2 && width != 4) ||
	    (!is_compact && !read_memory(reader, data, &data, sizeof data)) ||
	    !read_memory(reader, data, bytes, size))
		return NULL;

	GString *text = g_string_sized_new(size);
	for (Cursor cursor = cursor_over(bytes, size); cursor_remaining(&cursor);) {
		gunichar character = width == 1   ? cursor_u8(&cursor)
		                     : width == 2 ? cursor_u16(&cursor)
		                                  : cursor_u32(&cursor);

		g_string_append_unichar(text, character && g_unichar_validate(character) ? character
		                                                                         : 0xfffd);
	}
	return g_string_free(text, FALSE);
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
static GArray *decode_lines(Cursor table, uint32_t line)
{
	GArray *runs = g_array_new(FALSE, FALSE, sizeof(LineRun));
	LineRun run = { 0, line };

	while (cursor_remaining(&table) && !table.failed) {
		uint8_t first = cursor_u8(&table), form = first >> 3 & 0xf;

		if (!(first & 0x80))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_line_step(&table);
		else if (form > FORM_SAME_LINE && form != FORM_NO_LINE)
			line += form - FORM_SAME_LINE;
		/* What the compiler made up has no line, and counts towards the one before it. */
		if (line != run.line)
			g_array_append_val(runs, run);
		run = (LineRun){ run.end + ((first & 7) + 1) * CODE_UNIT_SIZE, line };
	}
	return g_array_append_val(runs, run);
}

static GArray *read_lines(const Reader *reader, uint64_t address, uint32_t first_line)
{
	uint64_t size;

	if (!read_memory(reader, address + PYTHON_OBJECT_SIZE, &size, sizeof size))
		return NULL;
	size = MIN(size, MAX_LINE_TABLE_SIZE);
	g_autofree void *table = g_malloc(size + 1);
	return read_memory(reader, address + BYTES_DATA, table, size)
	               ? decode_lines(cursor_over(table, size), first_line)
	               : NULL;
}

static uint64_t read_string_tag(const Reader *reader, uint64_t address)
{
	struct python_object string = { 0 };

	read_memory(reader, address, &string, python_string_reach(address));
	return python_string_tag(&string);
}

/*
 * A freed object keeps most of its fields, while its strings go to others. Its count of references
 * is 0 then, or has made way for a pointer of the allocator's. The top bits may be flags.
 */
static bool is_alive(const struct python_object *object)
{
	return python_field(object, 0) && !(uint16_t)python_field(object, sizeof(uint32_t));
}

static bool read_if_sampled(const Reader *reader, const struct runtime_frame *frame,
                            struct python_object *object)
{
	if (!read_memory(reader, frame->address, object, PYTHON_CODE_SIZE))
		return false;
	uint64_t tag = python_code_tag(reader->layout, object);
	if (!reader->layout->code_version) {
		tag = mix_hash(tag, read_string_tag(reader, python_word(object, PYTHON_CODE_NAME)));
		tag = mix_hash(tag, read_string_tag(reader, python_word(object, PYTHON_CODE_FILE)));
	}
	return (uint32_t)tag == frame->tag && is_alive(object);
}

bool python_code_read(PythonCode *code, ProcessMemory *memory, const struct python_layout *layout,
                      const struct runtime_frame *frame)
{
	Reader reader = { memory, layout };
	struct python_object object;

	if (!read_if_sampled(&reader, frame, &object))
		return false;
	code->first_line = python_field(&object, layout->code_first_line);
	code->name = read_string(&reader, python_word(&object, PYTHON_CODE_NAME));
	code->file = read_string(&reader, python_word(&object, PYTHON_CODE_FILE));
	code->lines =
		read_lines(&reader, python_word(&object, PYTHON_CODE_LINE_TABLE), code->first_line);
	/* The process ran on meanwhile. */
	return read_if_sampled(&reader, frame, &object) && code->name && code->file && code->lines;
}

void python_code_clear(PythonCode *code)
{
	g_clear_pointer(&code->name, g_free);
	g_clear_pointer(&code->file, g_free);
	g_clear_pointer(&code->lines, g_array_unref);
}

uint32_t python_line_at(const GArray *lines, int32_t instruction)
{
	guint low = 0, high = lines->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (g_array_index(lines, LineRun, middle).end <= instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return low < lines->len ? g_array_index(lines, LineRun, low).line : 0;
}
