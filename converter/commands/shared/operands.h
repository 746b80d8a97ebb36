/* What the two sides of `diff` are read from: two inputs, two times, or two values of a label. */
#pragma once

#include "converter/commands/shared/profile_options.h"

typedef struct {
	char *name;
	char **paths;
	TimeRange range;
	SampleFilterOptions filter; /* owns only its `labels` */
} Operand;

/* Start from all zeros. */
typedef struct {
	char *at;
	char **by;

	Operand before;
	Operand after;
	SampleFilterOptions both; /* likewise */
} Operands;

void operands_clear(Operands *sides);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Operands, operands_clear)

/* Whether the inputs go with --at and --by. */
bool operands_check(const Operands *sides, const Invocation *call, GError **error);

/* Fills in the sides, from options that are checked. With --by it sets their `both_sides`. */
bool operands_choose(Operands *sides, char **paths, ProfileOptions *options, GError **error);
