/* How `info` prints text. */
#pragma once

#include <glib.h>

enum { MOST_ROWS = 10 };

/* Everything goes through here, because any name may come from the input. */
G_GNUC_PRINTF(1, 2) void print_line(const char *format, ...);

/* Prints the heading of a list that is not empty, and gives the number of rows to show. */
guint begin_list_of(const char *heading, guint length, guint most_rows);

static inline guint begin_list(const char *heading, guint length)
{
	return begin_list_of(heading, length, MOST_ROWS);
}
