/* One line of folded stacks, and what tells such lines from other text that ends in numbers. */
#pragma once

#include "converter/import/shared/lines.h"

typedef struct {
	int64_t whole;
	double fraction;
	bool is_too_large; /* for `whole` */
} Count;

/* Removes the last word of a trimmed line. False if it is no number. */
bool folded_take_count(Text *line, Count *count);

bool folded_is_comment(Text line);

/* What the first lines of a text look like. */
typedef struct {
	unsigned lines;
	unsigned with_count;
	unsigned with_two_counts;
	unsigned stacks;  /* of several frames */
	unsigned names;   /* one frame, spelled like a function */
	unsigned phrases; /* a few plain words, which may be a thread's name or a span's */
	unsigned zeros;
	uint64_t first_odd_line; /* that is no stack and no name */
	Text unfinished;
} Survey;

/* Unless `start` is all of the text, its last line may be cut, and is not counted. */
Survey folded_survey(Text start, bool is_all);

/* Fails unless it is a profile. `name` is the input's. */
bool folded_check_survey(const Survey *survey, const char *name, GError **error);
