/* Rules for the few instructions that linkers and C libraries leave without call-frame information.
 */
#pragma once

#include "common/elf/image.h"
#include "common/unwind/rule.h"

/* The code between two functions that have call-frame information. */
typedef struct {
	uint64_t start;
	uint64_t end;
} CodeGap;

/* Covers `from` up to `to`, which lie in the gap. What is no known stub gets frame pointers. */
void stubs_visit(const ElfImage *image, CodeGap gap, uint64_t from, uint64_t to, RuleVisitor visit,
                 void *context);
