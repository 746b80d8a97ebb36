/* Carries a segment's stacks over into a profile, as samples come to need them. */
#pragma once

#include "common/trace/segment.h"
#include "converter/import/stk/unknowns.h"

typedef struct StkStacks StkStacks;

typedef struct {
	StackId stack;
	ModuleId outermost; /* the module in which the walk of the user stack ended, or 0 */
} StkStack;

StkStacks *stk_stacks_new(Profile *profile, const TraceSegment *segment, StkUnknowns *unknowns);
void stk_stacks_free(StkStacks *stacks);

StkStack stk_stacks_stack(StkStacks *stacks, uint32_t node, bool truncated);
