/* Finds a comparison's row for a site of a call tree. */
#pragma once

#include "converter/export/shared/call_tree.h"

typedef struct {
	const Comparison *comparison;
	Interner keys; /* in the order of its rows */
} ChangeIndex;

void change_index_init(ChangeIndex *index, const CallTree *tree, const Comparison *comparison);
void change_index_clear(ChangeIndex *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChangeIndex, change_index_clear)

/* NULL if the site is no code, or costs nothing in this metric. */
const FunctionChange *change_index_find(const ChangeIndex *index, const CallSite *site);
