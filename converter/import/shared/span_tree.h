/*
 * Turns the spans of any tracing format into stacks. A span's self time is its duration less the
 * union of its children, and parallel children each count in full.
 */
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

void span_tree_init(SpanTree *tree, const Input *input, Profile *profile);
void span_tree_clear(SpanTree *tree);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpanTree, span_tree_clear)

/* False past MAX_SPANS: stop reading, and let span_tree_finish() say so. */
bool span_tree_add(SpanTree *tree, const Span *span);

/* Makes the service the process and the label `service` of the span at that index. */
void span_tree_set_service(SpanTree *tree, guint index, StringId service);

/* Adds the spans to the profile. `problem` is what ended the reading early, or NULL. */
bool span_tree_finish(SpanTree *tree, const GError *problem, GError **error);

/* A number for an ID in any spelling: case and leading zeros do not count. 0 for none. */
uint64_t span_id(const char *text);

/* "name(decorator)", as Pulumi shows a span, or the name alone if the decorator is 0. */
StringId span_decorate(Profile *profile, StringId name, StringId decorator);
