/* The functions of a V8 process, with the name, script and first line of each. */
#pragma once

#include "agent/runtime/v8/heap.h"

enum { V8_RECENT_CODES = 6 };

typedef struct {
	uint64_t start;
	uint32_t size;
	uint32_t hash;
} V8CodeName;

/* These last until the runtimes' functions are trimmed. */
typedef struct {
	uint64_t address;
	uint32_t tag;
	RuntimeFunction *shown; /* NULL for a built-in function that is not shown */
	bool is_built_in;
	/* What was compiled from it and has been seen to run, the latest first. */
	V8CodeName codes[V8_RECENT_CODES];
} V8Function;

/* The one that had that address and tag. NULL if it is new and no longer there. */
V8Function *v8_function_find(V8Heap *heap, uint64_t address, uint32_t tag);

/* The one that has that address now, or NULL. */
V8Function *v8_function_at(V8Heap *heap, uint64_t address);

/* What the function with that address points to now: its bytecode, or its baseline code. */
uint64_t v8_function_data(V8Heap *heap, uint64_t address);
