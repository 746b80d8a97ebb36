/*
 * Reads objects from V8's heap while the program runs and the collector moves them.
 *
 * The invariant: an object is used only after its type has been checked, and what was read through
 * a pointer counts only if that pointer is still in its place afterwards. The collector frees an
 * old copy only when nothing points to it any more.
 */
#pragma once

#include "agent/process/memory.h"
#include "agent/runtime/runtime.h"
#include "agent/runtime/v8/basics.h"
#include "agent/runtime/v8/build.h"

enum { V8_NO_TYPE = UINT16_MAX, V8_KNOWN_MAPS = 128 };

/* The types of the maps of V8's own objects, which never move. It begins as zeros. */
typedef struct {
	uint64_t maps[V8_KNOWN_MAPS];
	uint16_t types[V8_KNOWN_MAPS];
} V8MapTypes;

typedef struct {
	uint64_t address; /* as pointers have it */
	uint16_t type;
	struct v8_head head; /* zeros where its page has ended */
} V8Object;

/* For the reads that one sample needs. */
typedef struct {
	const MixedStack *stack;
	const HostModule *module;
	const V8Build *build;
	RuntimeFunctions *functions;
	V8MapTypes *map_types;
	ProcessMemory memory;
	V8Object last_script; /* the next function is often in it too */
} V8Heap;

/* Of the object that has this first word, or V8_NO_TYPE. */
uint16_t v8_heap_type_by_map(V8Heap *heap, uint64_t map);

/* Follows it if it is being moved. Its type is V8_NO_TYPE if it cannot be read. */
V8Object v8_heap_object(V8Heap *heap, uint64_t address);

static inline uint64_t v8_object_word(const V8Object *object, uint32_t offset)
{
	return v8_word(&object->head, offset);
}

static inline uint32_t v8_object_u32(const V8Object *object, uint32_t offset)
{
	return v8_object_word(object, offset) >> offset % 8 * 8;
}

/* 0 if it has none. */
uint32_t v8_array_length(const V8Object *array);

/* A new copy of an array of bytes, and a cursor over that; or NULL and an empty one. */
void *v8_heap_copy_bytes(V8Heap *heap, uint64_t address, Cursor *cursor);

/* Whether its first `size` bytes are as they were, apart from the map. */
bool v8_heap_is_unchanged(V8Heap *heap, const V8Object *object, size_t size);

/* The kinds of things that are kept about one process, each under keys of its own. */
typedef enum { V8_KEPT_FUNCTION, V8_KEPT_SCRIPT, V8_KEPT_CODE, V8_KEPT_NO_CODE } V8Kept;

static inline CodeKey v8_heap_key(const V8Heap *heap, V8Kept kind, uint64_t address, uint32_t tag)
{
	return mixed_stack_code_key(heap->stack, address, (uint64_t)kind << 32 | tag);
}
