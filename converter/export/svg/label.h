/* The text on a box. */
#pragma once

#include "converter/export/shared/call_tree.h"

/* The text on a node's box, fitted to 2,000 columns. To be freed. `is_shortened` may be NULL. */
char *svg_label(const CallTree *tree, CallNodeId node, bool *is_shortened);
