#include "agent/runtime/python/code.h"

enum {
	MAX_LINE_TABLE_SIZE = 1 << 20, /* instructions past it have no line */
	BYTES_DATA = 16,               /* past the object's head */

	/* Without the GIL, an object has two counts of references. The second has two bits of
	   flags. */
	OWN_REFERENCES = 12,
	SHARED_REFERENCES = 16,
};

static GArray *read_lines(const PythonReader *reader, uint64_t address, uint32_t first_line)
{
	uint64_t size;

	address += reader->layout->object_head;
	if (!process_memory_read(reader->memory, address, &size, sizeof size))
		return NULL;
	size = MIN(size, MAX_LINE_TABLE_SIZE);
	g_autofree void *table = process_memory_copy(reader->memory, address + BYTES_DATA, size);

	return table ? python_lines_decode(cursor_over(table, size), reader->layout->minor_version,
	                                   first_line)
	             : NULL;
}

static uint64_t read_string_tag(const PythonReader *reader, uint64_t address)
{
	struct python_object string = { 0 };

	process_memory_read(reader->memory, address, &string, python_string_reach(address));
	return python_string_tag(reader->layout, &string);
}

/*
 * A freed object keeps most of its fields, while its strings go to others. Its count of references
 * is 0 then, or has made way for a pointer of the allocator's. The top bits may be flags.
 */
static bool is_alive(const struct python_layout *layout, const struct python_object *object)
{
	if (layout->is_free_threaded)
		return python_field(object, OWN_REFERENCES) ||
		       (int64_t)python_word(object, SHARED_REFERENCES) >> 2 > 0;
	return python_field(object, 0) && !(uint16_t)python_field(object, sizeof(uint32_t));
}

static bool read_object(const PythonReader *reader, uint64_t address, struct python_object *object,
                        uint32_t *tag)
{
	const struct python_layout *layout = reader->layout;

	if (!process_memory_read(reader->memory, address, object, layout->code_size))
		return false;
	uint64_t hash = python_code_tag(layout, object);

	if (!layout->code_version) {
		hash = mix_hash(hash,
		                read_string_tag(reader, python_word(object, layout->code_name)));
		hash = mix_hash(hash,
		                read_string_tag(reader, python_word(object, layout->code_file)));
	}
	*tag = hash;
	return is_alive(layout, object);
}

bool python_code_read_tag(const PythonReader *reader, uint64_t address, uint32_t *tag)
{
	return read_object(reader, address, &(struct python_object){ 0 }, tag);
}

bool python_code_read(PythonCode *code, const PythonReader *reader, uint64_t address, uint32_t tag)
{
	const struct python_layout *layout = reader->layout;
	struct python_object object = { 0 };
	uint32_t found;

	if (!read_object(reader, address, &object, &found) || found != tag)
		return false;
	code->first_line = python_field(&object, layout->code_first_line);
	code->name = python_string_read(reader, python_word(&object, layout->code_name));
	code->file = python_string_read(reader, python_word(&object, layout->code_file));
	code->lines =
		read_lines(reader, python_word(&object, layout->code_line_table), code->first_line);
	/* The process ran on meanwhile. */
	return python_code_read_tag(reader, address, &found) && found == tag && code->name &&
	       code->file && code->lines;
}

void python_code_clear(PythonCode *code)
{
	g_clear_pointer(&code->name, g_free);
	g_clear_pointer(&code->file, g_free);
	g_clear_pointer(&code->lines, g_array_unref);
}
