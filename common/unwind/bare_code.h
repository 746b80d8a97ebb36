/*
 * Rules for code with no call-frame information: musl, assembly, start-up files and linker stubs.
 * What cannot be worked out from the instructions is left to frame pointers.
 */
#pragma once

#include "common/arch/arch.h"
#include "common/elf/image.h"

/* The code between two functions that have call-frame information. */
typedef struct {
	uint64_t start;
	uint64_t end;
} CodeGap;

typedef struct BareCode BareCode;

BareCode *bare_code_new(const Arch *arch, const ElfImage *image);
void bare_code_free(BareCode *bare);

/* Covers `from` up to `to`, which lie in the gap. */
void bare_code_visit(BareCode *bare, CodeGap gap, uint64_t from, uint64_t to, RuleVisitor visit,
                     void *context);
