/* A function's name in the room that a box has. web/svg/labels.js does the same. */
#pragma once

#include "converter/export/shared/call_tree.h"

/* The text on a node's box, fitted to 2,000 columns. To be freed. `is_shortened` may be NULL. */
char *svg_label(const CallTree *tree, CallNodeId node, bool *is_shortened);

/*
 * A copy of the printable `label` in at most `columns`, with "…" for what is left out. A qualified
 * name loses first what is in its brackets, then its start, and its method's name last.
 */
char *svg_fit_label(const char *label, int columns);
