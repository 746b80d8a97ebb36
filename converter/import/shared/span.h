/* The spans of any tracing format, as they were read. */
#pragma once

#include "converter/import/shared/input.h"
#include "converter/import/shared/interval.h"

enum { MAX_SPANS = 10 * 1000 * 1000, MAX_SPAN_DEPTH = 10 * 1000 };

#define NO_TIME (-1)

typedef struct {
	uint64_t trace;
	uint64_t id;
	uint64_t parent;  /* 0 at a root; it may come later, or never */
	int64_t start_ns; /* NO_TIME if unknown, which leaves the span no time of its own */
	int64_t end_ns;
	StringId name;
	ThreadId thread; /* a tree has that of its root */
	LabelSetId labels;
} Span;

typedef struct {
	const Input *input;
	Profile *profile;
	GArray *spans; /* of Span; may be amended until span_tree_finish() */
	bool is_overfull;
} SpanTree;
