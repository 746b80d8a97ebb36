/* Runs the call-frame instructions of one function. */
#pragma once

#include "common/unwind/cfi_section.h"

/*
 * Visits, in order, rules that cover every address from `from` up to `to`, which lie in the entry.
 */
void cfi_program_run(const Fde *fde, uint64_t from, uint64_t to, RuleVisitor visit, void *context);
