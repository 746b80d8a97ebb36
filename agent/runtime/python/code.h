/* Reads a code object out of a running interpreter, whose memory is not trusted. */
#pragma once

#include "agent/runtime/python/lines.h"
#include "agent/runtime/python/objects.h"

typedef struct {
	char *name; /* qualified from 3.11 on; in UTF-8 */
	char *file;
	uint32_t first_line;
	GArray *lines; /* for python_line_at() */
} PythonCode;

/* The tag that the kernel would give it now. False if it is unreadable, or has been freed. */
bool python_code_read_tag(const PythonReader *reader, uint64_t address, uint32_t *tag);

/* It fails if the object is no longer the one with that tag. Clear `code` in either case. */
bool python_code_read(PythonCode *code, const PythonReader *reader, uint64_t address, uint32_t tag);
void python_code_clear(PythonCode *code);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PythonCode, python_code_clear)

/* From 3.13 on, a stub with this for its file checks what each __init__ returns. */
static inline bool python_file_is_of_stub(const char *file)
{
	return g_str_equal(file, "__init__");
}
