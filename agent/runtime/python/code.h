/* Reads a code object out of a running interpreter, whose memory is not trusted. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "agent/process/memory.h"
#include "bpf/runtime/python/shared.h"

typedef struct {
	char *name; /* qualified, in UTF-8 */
	char *file;
	uint32_t first_line;
	GArray *lines; /* for python_line_at() */
} PythonCode;

/* It fails if the object is no longer the one that was sampled. Clear `code` in either case. */
bool python_code_read(PythonCode *code, ProcessMemory *memory, const struct python_layout *layout,
                      const struct runtime_frame *frame);
void python_code_clear(PythonCode *code);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PythonCode, python_code_clear)

/* The line of the instruction at that byte offset, or 0. */
uint32_t python_line_at(const GArray *lines, int32_t instruction);
