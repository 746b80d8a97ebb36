#include "agent/runtime/python/objects.h"

#include <string.h>

#include "common/base/cursor.h"

enum {
	MAX_TEXT_LENGTH = 1024, /* in characters */
	MAX_COMPARED_SIZE = 64,

	STRING_WIDTH = 7,
	STRING_IS_COMPACT = 8,
	STRING_IS_ASCII = 16,
};

bool python_type_is_named(const PythonReader *reader, uint64_t type, const char *name)
{
	char found[MAX_COMPARED_SIZE];
	size_t size = strlen(name) + 1;

	return size <= sizeof found &&
	       process_memory_read(reader->memory, python_read_body(reader, type, PYTHON_TYPE_NAME),
	                           found, size) &&
	       memcmp(found, name, size) == 0;
}

static uint32_t state_of(const struct python_layout *layout, const struct python_object *string)
{
	return python_field(string, layout->object_head + PYTHON_STRING_STATE) >>
	       layout->string_kind_shift % 32;
}

static char *to_utf8(Cursor cursor, unsigned width)
{
	GString *text = g_string_sized_new(cursor_remaining(&cursor));

	while (cursor_remaining(&cursor)) {
		gunichar character = cursor_uint(&cursor, width);

		g_string_append_unichar(text, character && g_unichar_validate(character) ? character
		                                                                         : 0xfffd);
	}
	return g_string_free(text, FALSE);
}

/* A string has 1, 2 or 4 bytes a character. They follow its head, or a pointer there finds them. */
char *python_string_read(const PythonReader *reader, uint64_t string)
{
	const struct python_layout *layout = reader->layout;
	struct python_object head = { 0 };
	uint8_t bytes[MAX_TEXT_LENGTH * sizeof(gunichar)];

	if (!process_memory_read(reader->memory, string, &head, layout->ascii_text))
		return NULL;
	uint32_t state = state_of(layout, &head), width = state & STRING_WIDTH;
	size_t size = MIN(python_word(&head, layout->object_head), MAX_TEXT_LENGTH) * width;
	bool is_compact = state & STRING_IS_COMPACT;
	uint64_t data = string + (is_compact && state & STRING_IS_ASCII ? layout->ascii_text
	                                                                : layout->other_text);

	if ((width != 1 && width != 2 && width != 4) ||
	    (!is_compact && !process_memory_read(reader->memory, data, &data, sizeof data)) ||
	    !process_memory_read(reader->memory, data, bytes, size))
		return NULL;
	return to_utf8(cursor_over(bytes, size), width);
}

bool python_string_equals(const PythonReader *reader, uint64_t string, const char *text)
{
	const struct python_layout *layout = reader->layout;
	struct python_object found = { 0 };
	size_t length = strlen(text), size = layout->ascii_text + length + 1;

	return size <= sizeof found && process_memory_read(reader->memory, string, &found, size) &&
	       python_word(&found, layout->object_head) == length &&
	       state_of(layout, &found) % (2 * STRING_IS_ASCII) ==
	               (1 | STRING_IS_COMPACT | STRING_IS_ASCII) &&
	       memcmp((char *)&found + layout->ascii_text, text, length + 1) == 0;
}
