/* What the user has chosen to see of the live table. It lasts from one reading to the next. */
#pragma once

#include "common/base/clock.h"
#include "converter/commands/top/keys.h"
#include "converter/commands/top/reading.h"
#include "converter/commands/top/table.h"

typedef struct {
	TableOptions table;
	int64_t last_ns; /* the time that a reading is to cover */
	bool is_paused;
	bool shows_help;
	char *metric; /* NULL for a reading's own */

	Reading *reading; /* NULL before the first */
	GArray *rows;     /* of Row: the functions, or the callers of `path` */
	GArray *path;     /* of RowKey: a function, its caller, and so on */
	guint cursor;
	guint first_shown;
	RowKey followed; /* the cursor stays with it. It has no name until the cursor is moved */
} View;

/* The keys go through a few times, of which this is the longest. */
#define LONGEST_VIEW_NS (300 * NS_PER_SECOND)

void view_init(View *view, TableOptions table, int64_t last_ns);
void view_clear(View *view);

/* Takes over the reading. */
void view_set_reading(View *view, Reading *reading);

/* `page` is how many rows the screen has. */
void view_take_key(View *view, Key key, guint page);
