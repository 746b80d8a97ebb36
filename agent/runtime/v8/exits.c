/*
 * Three tables number the exits: the data has each one's offset, the relocations its inlined call,
 * and the safepoints the return address that leads to it. V8 describes none of them, so each must
 * repeat what another says.
 */
#include "agent/runtime/v8/exits.h"

enum {
	WORD = sizeof(uint64_t),
	HEADER_RELOCATIONS = 2 * WORD,
	FIRST_EXIT_AFTER_INLININGS = 4,
	EXIT_WORDS = 3, /* the last is its offset */
	MAX_EXITS = 16384,
	SAFEPOINTS_HEAD_SIZE = 16,
	MAX_SAFEPOINTS = 65536,

	/* An exit has four relocations. Each is a mode, a distance, and a number. */
	EXIT_NOTE_SIZE = 21,
	NEXT_MODE = 4,
};

typedef struct {
	uint32_t offset;
	int32_t call;
} Exit;

/* Relocations are written from the end backwards. */
static void reverse(uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size / 2; i++) {
		uint8_t other = bytes[size - 1 - i];

		bytes[size - 1 - i] = bytes[i];
		bytes[i] = other;
	}
}

/* The four are a place in the script, the call, a reason, and the exit's number. */
static bool read_note(Cursor note, uint32_t number, int32_t *call)
{
	uint8_t mode = cursor_u8(&note);

	cursor_bytes(&note, 1 + sizeof(uint32_t));
	bool holds = cursor_u16(&note) == mode + NEXT_MODE;

	*call = (int32_t)cursor_u32(&note);
	holds &= cursor_u16(&note) == mode + 2 * NEXT_MODE;
	cursor_u8(&note);
	holds &= cursor_u16(&note) == mode + 3 * NEXT_MODE;
	return cursor_u32(&note) == number && holds && !note.failed;
}

static bool read_calls(V8Heap *heap, uint64_t start, Exit *exits, size_t count)
{
	uint64_t header = start - heap->build->code.header_size;
	Cursor notes;
	g_autofree uint8_t *bytes = v8_heap_copy_bytes(
		heap, process_memory_word(&heap->memory, header + HEADER_RELOCATIONS), &notes);
	size_t found = 0;

	reverse(bytes, notes.size);
	while (found < count && cursor_remaining(&notes)) {
		bool is_note = read_note(notes, found, &exits[found].call);

		found += is_note;
		cursor_bytes(&notes, is_note ? EXIT_NOTE_SIZE : 1);
	}
	return found == count;
}

static bool read_returns(V8Heap *heap, uint64_t table, const Exit *exits, size_t exit_count,
                         GHashTable *returns)
{
	uint64_t count = process_memory_number(&heap->memory, table + 4, 4);
	uint32_t sizes = process_memory_number(&heap->memory, table + 8, 4);
	size_t registers_size = sizes >> 1 & 7, offset_size = sizes >> 4 & 7,
	       number_size = sizes >> 7 & 7;
	size_t size = count * (2 * offset_size + number_size + 1 + registers_size);

	if (!(sizes & 1))
		return true;
	g_autofree void *bytes =
		count <= MAX_SAFEPOINTS
			? process_memory_copy(&heap->memory, table + SAFEPOINTS_HEAD_SIZE, size)
			: NULL;

	for (Cursor rows = cursor_over(bytes, bytes ? size : 0); cursor_remaining(&rows);) {
		uint64_t offset = cursor_uint(&rows, offset_size);
		/* These two have 1 added, and are 0 if there is no exit. */
		uint64_t number = cursor_uint(&rows, number_size),
			 exit = cursor_uint(&rows, offset_size);

		cursor_bytes(&rows, 1 + registers_size);
		if (!number)
			continue;
		if (number > exit_count || exits[number - 1].offset != exit - 1)
			return false;
		g_hash_table_insert(returns, GSIZE_TO_POINTER(offset),
		                    GINT_TO_POINTER(exits[number - 1].call));
	}
	return bytes;
}

bool v8_exits_read(V8Heap *heap, const V8Object *code, const V8Object *data, uint32_t size,
                   V8Exits *exits)
{
	const V8CodeLayout *layout = &heap->build->code;
	uint64_t start = v8_object_word(code, layout->code_start);
	size_t first = layout->data_inlinings + FIRST_EXIT_AFTER_INLININGS;
	size_t count = (v8_array_length(data) - first) / EXIT_WORDS;

	if (!layout->header_code || count > MAX_EXITS)
		return false;
	g_autofree Exit *all = g_new0(Exit, count);
	g_autofree uint64_t *words = process_memory_copy(
		&heap->memory, data->address - 1 + V8_ARRAY_ITEMS + first * WORD,
		count * EXIT_WORDS * WORD);

	if (!words || !read_calls(heap, start, all, count))
		return false;
	for (size_t i = 0; i < count; i++) {
		all[i].offset = v8_integer(words[(i + 1) * EXIT_WORDS - 1]);
		if (all[i].offset >= size || all[i].call < V8_NO_CALL ||
		    all[i].call >= (int32_t)exits->calls->len)
			return false;
		g_hash_table_insert(exits->by_offset, GUINT_TO_POINTER(all[i].offset),
		                    GINT_TO_POINTER(all[i].call));
	}
	return read_returns(heap, start + size, all, count, exits->by_return);
}
