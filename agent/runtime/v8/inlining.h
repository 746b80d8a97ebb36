/* Which functions an optimizing compiler has put into each part of a function's code. */
#pragma once

#include "agent/runtime/v8/functions.h"
#include "common/base/cursor.h"

enum { V8_MAX_INLINED_DEPTH = 64 };

typedef struct V8Inlining V8Inlining;

/*
 * `data` is for the code's deoptimization. Gives the address of the function that it is of, or 0.
 */
uint64_t v8_inlining_owner(V8Heap *heap, const V8Object *data);

/* `code` is a Code. NULL if its tables do not check out. It covers at least the offset `wanted`. */
V8Inlining *v8_inlining_read(V8Heap *heap, const V8Object *code, const V8Object *data,
                             Cursor instructions, uint32_t wanted);
void v8_inlining_free(V8Inlining *inlining);

size_t v8_inlining_memory(const V8Inlining *inlining);

/* For another offset, it must be read again. */
bool v8_inlining_covers(const V8Inlining *inlining, uint32_t offset);

/* Gives how many there are at that offset, the innermost first. */
size_t v8_inlining_at(const V8Inlining *inlining, uint32_t offset,
                      RuntimeFunction *functions[V8_MAX_INLINED_DEPTH]);
