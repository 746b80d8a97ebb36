/* What a file's code says of an address that a walk has taken for a return address. */
#pragma once

#include "common/unwind/sources.h"

/* These are unwind_table_find_call_ends() and unwind_table_traits(). */
void call_sites_find(RuleSources *sources, uint64_t address, uint64_t *ends, size_t count);
unsigned call_sites_traits(RuleSources *sources, uint64_t address, RuleKind kind);

/* Where the direct call that ends at that address leads. 0 if there is none, or it leads to a stub.
 */
uint64_t call_sites_target(RuleSources *sources, uint64_t return_address);
