/* A Go function checks for room on its stack, and after growing it starts again from its entry. */
#pragma once

#include "common/elf/image.h"

/* The first instruction that runs only once for each call. */
uint64_t go_entry_after_stack_check(const ElfImage *image, uint64_t entry);
