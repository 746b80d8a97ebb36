#include "agent/runtime/v8/heap.h"

/* The program's own objects have the types from here on, and their maps come and go. */
enum { FIRST_PROGRAM_TYPE = 1024 };

enum { SMALLEST_PAGE_SIZE = 4096, MAX_BYTES = 1 << 20 };

uint16_t v8_heap_type_by_map(V8Heap *heap, uint64_t map)
{
	V8MapTypes *known = heap->map_types;
	size_t slot = mix_hash(0, map) % V8_KNOWN_MAPS;
	uint16_t type;

	if (!v8_is_object(map))
		return V8_NO_TYPE;
	if (known->maps[slot] == map)
		return known->types[slot];
	if (!process_memory_read(&heap->memory, map - 1 + heap->build->layout.map_type, &type,
	                         sizeof type) ||
	    type >= FIRST_PROGRAM_TYPE)
		return V8_NO_TYPE;
	known->maps[slot] = map;
	known->types[slot] = type;
	return type;
}

static bool read_head(V8Heap *heap, uint64_t address, struct v8_head *head)
{
	size_t in_page = SMALLEST_PAGE_SIZE - address % SMALLEST_PAGE_SIZE;

	return process_memory_read(&heap->memory, address, head, sizeof *head) ||
	       (in_page < sizeof *head &&
	        process_memory_read(&heap->memory, address, head, in_page));
}

V8Object v8_heap_object(V8Heap *heap, uint64_t address)
{
	V8Object object = { .address = address, .type = V8_NO_TYPE };

	if (!v8_is_object(address) || !read_head(heap, address - 1, &object.head))
		return object;
	if (v8_is_forwarding(object.head.words[0])) {
		object.address = object.head.words[0] + 1;
		read_head(heap, object.address - 1, &object.head);
	}
	object.type = v8_heap_type_by_map(heap, object.head.words[0]);
	return object;
}

bool v8_heap_is_unchanged(V8Heap *heap, const V8Object *object, size_t size)
{
	struct v8_head now;

	size = CLAMP(size, sizeof *now.words, sizeof now);
	return process_memory_read(&heap->memory, object->address - 1, &now, size) &&
	       memcmp(now.words + 1, object->head.words + 1, size - sizeof *now.words) == 0;
}

uint32_t v8_array_length(const V8Object *array)
{
	uint64_t length = v8_object_word(array, V8_ARRAY_LENGTH);

	return array->type == V8_NO_TYPE || (uint32_t)length ? 0 : v8_integer(length);
}

void *v8_heap_copy_bytes(V8Heap *heap, uint64_t address, Cursor *cursor)
{
	V8Object array = v8_heap_object(heap, address);
	const uint16_t *types = heap->build->code.bytes_types;
	uint32_t size = v8_array_length(&array);
	void *bytes = (array.type == types[0] || array.type == types[1]) && size <= MAX_BYTES
	                      ? process_memory_copy(&heap->memory,
	                                            array.address - 1 + V8_ARRAY_ITEMS, size)
	                      : NULL;

	*cursor = cursor_over(bytes, bytes ? size : 0);
	return bytes;
}
