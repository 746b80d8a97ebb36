/*
 * The fields on a line of perf script's text. Its -F option may drop any of them, and many are bare
 * numbers, but each has its own width: that tells them apart where nothing else does.
 */
#pragma once

#include "converter/import/shared/lines.h"

enum {
	PERIOD_WIDTH = 10,
	COLUMN_WIDTH = 16, /* of addresses, weights and the like, and of a padded command */
};

bool script_parse_number(Text word, unsigned base, uint64_t *number);

/* A process, thread, CPU or line. */
bool script_parse_id(Text word, uint32_t *id);

/* SECONDS.FRACTION: */
bool script_parse_time(Text word, uint64_t *time_ns);

/* At the last `separator`. */
bool script_split(Text text, char separator, Text *before, Text *after);

/* Takes the next word off `rest`, and leaves the blanks after it. `width` has those before it. */
Text script_take_field(Text *rest, size_t *width);

bool script_is_column(Text word, size_t width);

/* Whether it is too long and too random for a word or a count. */
bool script_is_surely_address(Text word);

/* Removes what follows a sample's last frame: registers, branches, code, page sizes and so on. */
bool script_drop_trailer(Text *line);

/*
 * The frame at the end of a sample with no callchain, or nothing. `rest` begins after the blank
 * that ends the field before it.
 */
Text script_find_lone_frame(Text rest);
