/* Reads strings, types and dictionaries out of a running interpreter. Its memory is not trusted. */
#pragma once

#include <glib.h>

#include "agent/process/memory.h"
#include "bpf/runtime/python/shared.h"

/* Past the object's head. Extensions are compiled against these, so they do not move. */
enum {
	PYTHON_TYPE_NAME = 8,
	PYTHON_TYPE_SIZE = 16,
	PYTHON_TYPE_FLAGS = 152,
	PYTHON_TYPE_MEMBERS = 224,
	PYTHON_TYPE_DICT_OFFSET = 272,
};

typedef struct {
	ProcessMemory *memory;
	const struct python_layout *layout;
} PythonReader;

static inline uint64_t python_read_word(const PythonReader *reader, uint64_t address)
{
	return process_memory_word(reader->memory, address);
}

/* The word that is `offset` past the object's head. */
static inline uint64_t python_read_body(const PythonReader *reader, uint64_t object, size_t offset)
{
	return python_read_word(reader, object + reader->layout->object_head + offset);
}

static inline uint64_t python_type_of(const PythonReader *reader, uint64_t object)
{
	return python_read_body(reader, object, -sizeof(uint64_t));
}

bool python_type_is_named(const PythonReader *reader, uint64_t type, const char *name);

static inline bool python_is_a(const PythonReader *reader, uint64_t object, const char *type_name)
{
	return python_type_is_named(reader, python_type_of(reader, object), type_name);
}

/* A new copy in UTF-8, cut at 1,024 characters; or NULL. */
char *python_string_read(const PythonReader *reader, uint64_t string);

/* With one read. `text` is in ASCII, and short. */
bool python_string_equals(const PythonReader *reader, uint64_t string, const char *text);
