/* Fills the kernel's cache of unwind rules, around the places where walks have needed them. */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/process/module.h"

typedef struct RuleCache RuleCache;

RuleCache *rule_cache_new(const KernelTables *kernel);
void rule_cache_free(RuleCache *cache);

/* The rule at a file offset, which the kernel will know from now on. The module must be open. */
UnwindRule rule_cache_get(RuleCache *cache, Module *module, uint64_t offset);
