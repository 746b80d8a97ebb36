/* The stubs of an x86-64 procedure linkage table, which most linkers give no symbols. */
#pragma once

#include "common/elf/image.h"

enum { STUB_SIZE = 16 };

/* `target` is the index in .dynsym of the function to which the stub leads. */
typedef void (*StubVisitor)(void *context, uint64_t address, uint32_t target);
void elf_visit_stubs(const ElfImage *image, StubVisitor visit, void *context);
