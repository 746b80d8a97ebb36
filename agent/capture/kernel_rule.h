/* Unwind rules in the small form that the BPF program applies. */
#pragma once

#include "bpf/base/shared.h"
#include "common/arch/arch.h"

/* Of kind KERNEL_RULE_SLOW, and all zeros, if the rule has no such form. */
struct kernel_rule kernel_rule_from(const Arch *arch, const UnwindRule *rule);
