/* Rules for Go's functions, from the runtime's own table. */
#pragma once

#include "common/arch/arch.h"
#include "common/elf/go_table.h"

/* Covers `from` up to `to`, which lie in the function. */
void go_visit_rules(const Arch *arch, const GoTable *table, const GoFunction *function,
                    uint64_t from, uint64_t to, RuleVisitor visit, void *context);

/*
 * For a goroutine's own stack while it is parked, where each frame is as deep as the table says.
 * `name` is the function's.
 */
UnwindRule go_parked_rule(const Arch *arch, const GoTable *table, const GoFunction *function,
                          const char *name, uint64_t address);
