/*
 * The places at which Maglev's code can be deoptimized. In V8 13 it has no table of positions, and
 * these are all that tells where its inlined calls are.
 */
#pragma once

#include "agent/runtime/v8/heap.h"
#include "agent/runtime/v8/stretches.h"

/*
 * Fills in the tables of `exits`, which are empty. `code` is a Code with `size` bytes of
 * instructions, and `data` is for its deoptimization. False if they do not agree.
 */
bool v8_exits_read(V8Heap *heap, const V8Object *code, const V8Object *data, uint32_t size,
                   V8Exits *exits);
