/* V8's strings, which may be narrow or wide, in pieces, or outside the heap. */
#pragma once

#include "agent/runtime/v8/heap.h"

typedef enum {
	V8_TEXT_READ,
	V8_TEXT_HIDDEN, /* only the code that owns it knows where it is */
	V8_TEXT_BROKEN,
} V8TextOutcome;

static inline bool v8_is_string(const V8Object *object)
{
	return object->type < V8_FIRST_NON_STRING_TYPE;
}

static inline uint32_t v8_string_length(const V8Object *string)
{
	return v8_object_u32(string, V8_STRING_LENGTH);
}

/* Copies `count` units of UTF-16, beginning with unit `from`. */
V8TextOutcome v8_string_copy(V8Heap *heap, const V8Object *string, uint32_t from, uint32_t count,
                             uint16_t *to);

/* A new text in UTF-8, cut at 1,024 characters. It is empty if it is hidden, and NULL if broken. */
char *v8_string_text(V8Heap *heap, const V8Object *string);
