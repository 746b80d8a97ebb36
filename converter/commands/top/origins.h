/* What the column MODULE says: a native function's module, and a runtime function's file. */
#pragma once

#include "converter/export/shared/call_tree.h"

/* Texts belong to the tree's Names. */
typedef struct {
	const char *place;
	const char *name; /* with only what it takes to tell it from its namesakes in that place */
} Origin;

/* A new array by CallSiteId. */
Origin *origins_list(const CallTree *tree);
