#include "agent/runtime/v8/strings.h"

enum { MAX_TEXT_LENGTH = 1024, MAX_PIECES = 64, REPLACEMENT_CHARACTER = 0xfffd };

/* What is still to be copied from one string. */
typedef struct {
	uint64_t string;
	uint32_t from;
	uint32_t count;
	uint16_t *to;
} Piece;

typedef struct {
	Piece pieces[2 * MAX_PIECES];
	size_t count;
} Pieces;

static void add_piece(Pieces *pending, Piece piece)
{
	if (piece.count)
		pending->pieces[pending->count++] = piece;
}

static V8TextOutcome copy_units(V8Heap *heap, const V8Object *string, uint64_t text, Piece piece)
{
	size_t width = string->type & V8_STRING_IS_NARROW ? 1 : 2;
	uint64_t start = text + piece.from * width, in_head = start - (string->address - 1);
	size_t size = piece.count * width;
	/* Narrow ones are widened in place, from the second half. */
	uint8_t *bytes = (uint8_t *)(piece.to + piece.count) - size;

	if (in_head < sizeof string->head && size <= sizeof string->head - in_head)
		memcpy(bytes, (const uint8_t *)&string->head + in_head, size);
	else if (!process_memory_read(&heap->memory, start, bytes, size))
		return V8_TEXT_BROKEN;
	for (size_t i = 0; width == 1 && i < piece.count; i++)
		piece.to[i] = bytes[i];
	return V8_TEXT_READ;
}

static bool split(V8Heap *heap, const V8Object *string, Piece piece, Pieces *pending)
{
	V8Object first = v8_heap_object(heap, v8_object_word(string, V8_STRING_FIRST));
	uint32_t passed = MIN(piece.from, v8_string_length(&first));
	uint32_t count = MIN(piece.count, v8_string_length(&first) - passed);

	add_piece(pending, (Piece){ first.address, piece.from, count, piece.to });
	add_piece(pending, (Piece){ v8_object_word(string, V8_STRING_SECOND), piece.from - passed,
	                            piece.count - count, piece.to + count });
	return v8_is_string(&first);
}

static V8TextOutcome copy_piece(V8Heap *heap, const V8Object *string, Piece piece, Pieces *pending)
{
	uint64_t second = v8_object_word(string, V8_STRING_SECOND);

	if (!v8_is_string(string) || (uint64_t)piece.from + piece.count > v8_string_length(string))
		return V8_TEXT_BROKEN;
	switch (string->type & V8_STRING_FORM_MASK) {
	case V8_STRING_FLAT:
		return copy_units(heap, string, string->address - 1 + V8_STRING_FIRST, piece);
	case V8_STRING_EXTERNAL:
		return string->type & V8_STRING_IS_UNCACHED
		               ? V8_TEXT_HIDDEN
		               : copy_units(heap, string, second, piece);
	case V8_STRING_JOINED:
		return split(heap, string, piece, pending) ? V8_TEXT_READ : V8_TEXT_BROKEN;
	case V8_STRING_SLICED:
		piece.from += v8_integer(second);
		G_GNUC_FALLTHROUGH;
	case V8_STRING_THIN:
		piece.string = v8_object_word(string, V8_STRING_FIRST);
		add_piece(pending, piece);
		return V8_TEXT_READ;
	default:
		return V8_TEXT_BROKEN;
	}
}

V8TextOutcome v8_string_copy(V8Heap *heap, const V8Object *string, uint32_t from, uint32_t count,
                             uint16_t *to)
{
	Pieces pending = { .count = 0 };
	V8TextOutcome outcome =
		copy_piece(heap, string, (Piece){ string->address, from, count, to }, &pending);
	bool has_pieces = pending.count;

	for (size_t taken = 1; outcome == V8_TEXT_READ && pending.count; taken++) {
		Piece piece = pending.pieces[--pending.count];
		V8Object part = v8_heap_object(heap, piece.string);

		outcome = taken < MAX_PIECES ? copy_piece(heap, &part, piece, &pending)
		                             : V8_TEXT_HIDDEN;
	}
	if (has_pieces && !v8_heap_is_unchanged(heap, string, V8_STRING_SECOND))
		return V8_TEXT_BROKEN;
	return outcome;
}

static char *to_utf8(const uint16_t *units, size_t count)
{
	GString *text = g_string_sized_new(count);

	for (size_t i = 0; i < count; i++) {
		gunichar character = units[i];

		if (character >> 10 == 0xd800 >> 10 && i + 1 < count &&
		    units[i + 1] >> 10 == 0xdc00 >> 10)
			character = 0x10000 + ((character & 0x3ff) << 10 | (units[++i] & 0x3ff));
		g_string_append_unichar(text, character && g_unichar_validate(character)
		                                      ? character
		                                      : REPLACEMENT_CHARACTER);
	}
	return g_string_free(text, FALSE);
}

char *v8_string_text(V8Heap *heap, const V8Object *string)
{
	uint16_t units[MAX_TEXT_LENGTH];
	uint32_t count = MIN(v8_string_length(string), MAX_TEXT_LENGTH);
	V8TextOutcome outcome = v8_string_copy(heap, string, 0, count, units);

	return outcome == V8_TEXT_BROKEN ? NULL
	                                 : to_utf8(units, outcome == V8_TEXT_READ ? count : 0);
}
