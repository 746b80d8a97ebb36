/* The machine code that V8 has compiled from a function. */
#pragma once

#include "agent/runtime/v8/inlining.h"

typedef struct {
	uint64_t start;
	uint32_t size;
	V8Inlining *inlining; /* NULL unless it is optimized */
	uint32_t line_hashes[];
} V8Code;

/*
 * The function's code that held `address` when the line there had that hash. NULL if that is gone,
 * or was another's. It lasts until the runtimes' functions are trimmed.
 */
const V8Code *v8_code_find(V8Heap *heap, V8Function *function, uint64_t address,
                           uint32_t line_hash);
