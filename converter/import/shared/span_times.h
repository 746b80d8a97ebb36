/* The second half of span_tree_finish(): the self times of spans that have their stacks. */
#pragma once

#include "converter/import/shared/span.h"

#define NO_SPAN UINT32_MAX

/* Goes with the span of the same index. */
typedef struct {
	uint32_t parent; /* an index, or NO_SPAN */
	uint32_t depth;
	StackId stack;
} SpanNode;

void span_times_observe(const SpanTree *tree, const SpanNode *nodes);
