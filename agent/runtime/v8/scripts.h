/*
 * A script's name, and the line of a position in it. V8 lists the lines only on demand, so they are
 * counted in the source, of which nothing is kept.
 */
#pragma once

#include "agent/runtime/v8/heap.h"

/* It lasts until the runtimes' functions are trimmed. NULL if it cannot be read. */
const char *v8_script_name(V8Heap *heap, const V8Object *object);

/* The line is 0 if the source is out of reach. False if it may be read another time. */
bool v8_script_line(V8Heap *heap, const V8Object *object, uint32_t position, uint32_t *line);
