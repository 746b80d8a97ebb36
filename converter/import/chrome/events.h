/* Makes spans of Chrome's trace events, which say when things happened but not inside what. */
#pragma once

#include "converter/import/shared/span_tree.h"

typedef struct {
	uint64_t lane; /* events nest within one: a thread, or an asynchronous operation */
	int64_t start_ns;
	int64_t end_ns;
	StringId name;
	ThreadId thread;
	char phase; /* 'X' is whole, 'B' begins, 'E' ends, 'i' is an instant */
} ChromeEvent;

/* Reorders and changes the events, whose times must be within MAX_TIME_NS / 2 of zero. */
void chrome_events_to_spans(GArray *events, SpanTree *tree);
