/*
 * Turns the spans of any tracing format into stacks. A span's self time is its duration less the
 * union of its children, and parallel children each count in full.
 */
#pragma once

#include "converter/import/shared/span.h"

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
