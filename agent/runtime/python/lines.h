/* A code object's table of lines, in the format of each version. */
#pragma once

#include <glib.h>

#include "common/base/cursor.h"

/* A new array for the functions below. Positions are what the version's frames have. */
GArray *python_lines_decode(Cursor table, unsigned minor_version, uint32_t first_line);

/* The line of the instruction at that position, or 0. */
uint32_t python_line_at(const GArray *lines, int32_t position);

/* The position after the last instruction. */
int32_t python_lines_end(const GArray *lines);
