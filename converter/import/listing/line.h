/* What the listings' lines have in common. */
#pragma once

#include "converter/import/shared/lines.h"

/* As lines_next(), less the "^C" that a terminal echoed. The line keeps its indent. */
bool listing_next_line(Lines *lines, Text *line);

/* Whether a regular expression, in which ^ and $ stand for a line's ends, matches. */
bool listing_matches(const char *pattern, const uint8_t *start, size_t size);

/* An integer of any size. */
bool listing_is_number(Text word);

/* False if it is no integer, or too large for a profile. */
bool listing_parse_number(Text word, int64_t *value);

/* The count in a row of a histogram: "[2, 4)  7 |@@  |", or DTrace's "2 |@@  7". */
bool listing_parse_bucket(Text line, int64_t *count);

/* Removes a prefix, and any blanks after it, if it is there. */
bool listing_drop_prefix(Text *text, const char *prefix);

static inline bool text_holds(Text text, const char *part)
{
	return text.size && memmem(text.start, text.size, part, strlen(part));
}

static inline size_t text_indent(Text line)
{
	return text_trimmed(line).start - line.start;
}
