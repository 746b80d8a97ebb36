#include "converter/import/erlang/term.h"

#include <libdeflate.h>

enum {
	NEW_FLOAT = 70,
	BIT_BINARY = 77,
	ATOM_CACHE_REFERENCE = 82,
	NEW_PID = 88,
	NEW_PORT = 89,
	NEWER_REFERENCE = 90,
	SMALL_INTEGER = 97,
	INTEGER = 98,
	FLOAT = 99,
	ATOM = 100,
	REFERENCE = 101,
	PORT = 102,
	PID = 103,
	SMALL_TUPLE = 104,
	LARGE_TUPLE = 105,
	NIL = 106,
	STRING = 107,
	LIST = 108,
	BINARY = 109,
	SMALL_BIG = 110,
	LARGE_BIG = 111,
	NEW_FUN = 112,
	EXPORT = 113,
	NEW_REFERENCE = 114,
	SMALL_ATOM = 115,
	MAP = 116,
	FUN = 117,
	ATOM_UTF8 = 118,
	SMALL_ATOM_UTF8 = 119,
	V4_PORT = 120,
};
enum { MAX_INFLATED_SIZE = 64 << 20, MAX_DEFLATE_RATIO = 1032 };

/* After its tag, a term has a count, a node's name, bytes and other terms, or some of them. */
typedef struct {
	bool exists;
	uint8_t count_size;
	bool has_node;
	uint8_t bytes, bytes_each; /* in any case, and for each that is counted */
	uint8_t terms, terms_each;
} Layout;

static const Layout layouts[UINT8_MAX + 1] = {
	[NIL] = { .exists = true },
	[SMALL_INTEGER] = { true, .bytes = 1 },
	[INTEGER] = { true, .bytes = 4 },
	[SMALL_BIG] = { true, 1, .bytes = 1, .bytes_each = 1 },
	[LARGE_BIG] = { true, 4, .bytes = 1, .bytes_each = 1 },
	[FLOAT] = { true, .bytes = 31 },
	[NEW_FLOAT] = { true, .bytes = 8 },
	[ATOM] = { true, 2, .bytes_each = 1 },
	[ATOM_UTF8] = { true, 2, .bytes_each = 1 },
	[SMALL_ATOM] = { true, 1, .bytes_each = 1 },
	[SMALL_ATOM_UTF8] = { true, 1, .bytes_each = 1 },
	[ATOM_CACHE_REFERENCE] = { true, .bytes = 1 },
	[STRING] = { true, 2, .bytes_each = 1 },
	[BINARY] = { true, 4, .bytes_each = 1 },
	[BIT_BINARY] = { true, 4, .bytes = 1, .bytes_each = 1 },
	[PID] = { true, .has_node = true, .bytes = 9 },
	[NEW_PID] = { true, .has_node = true, .bytes = 12 },
	[PORT] = { true, .has_node = true, .bytes = 5 },
	[NEW_PORT] = { true, .has_node = true, .bytes = 8 },
	[V4_PORT] = { true, .has_node = true, .bytes = 12 },
	[REFERENCE] = { true, .has_node = true, .bytes = 5 },
	[NEW_REFERENCE] = { true, 2, .has_node = true, .bytes = 1, .bytes_each = 4 },
	[NEWER_REFERENCE] = { true, 2, .has_node = true, .bytes = 4, .bytes_each = 4 },
	[SMALL_TUPLE] = { true, 1, .terms_each = 1 },
	[LARGE_TUPLE] = { true, 4, .terms_each = 1 },
	[LIST] = { true, 4, .terms = 1, .terms_each = 1 },
	[MAP] = { true, 4, .terms_each = 2 },
	[EXPORT] = { true, .terms = 3 },
	[FUN] = { true, 4, .terms = 4, .terms_each = 1 },
	[NEW_FUN] = { true, 4, .bytes_each = 1 },
};

static uint8_t peek(Cursor term)
{
	return cursor_u8(&term);
}

void *erlang_term_open(Cursor *term)
{
	uint8_t version = cursor_u8(term);

	term->failed |= version != ERLANG_TERM_VERSION;
	if (peek(*term) != ERLANG_COMPRESSED)
		return NULL;
	cursor_u8(term);
	size_t size = cursor_big_endian(term, 4), packed_size = cursor_remaining(term);
	const void *packed = cursor_bytes(term, packed_size);

	term->failed = true;
	if (!packed || !size || size > MIN(MAX_INFLATED_SIZE, packed_size * MAX_DEFLATE_RATIO))
		return NULL;
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	void *bytes = g_malloc(size);

	if (libdeflate_zlib_decompress(inflater, packed, packed_size, bytes, size, NULL) ==
	    LIBDEFLATE_SUCCESS)
		*term = cursor_over(bytes, size);
	libdeflate_free_decompressor(inflater);
	return bytes;
}

static Cursor atom_bytes(Cursor *term)
{
	uint8_t tag = cursor_u8(term);

	if (tag == ATOM || tag == SMALL_ATOM || tag == ATOM_UTF8 || tag == SMALL_ATOM_UTF8)
		return cursor_slice(term, cursor_big_endian(term, layouts[tag].count_size));
	term->failed = true;
	return *term;
}

/* Steps over a term's own bytes, and gives the number of terms inside it. */
static uint64_t skip_head(Cursor *term)
{
	uint8_t tag = cursor_u8(term);
	Layout layout = layouts[tag];
	uint64_t count = layout.count_size ? cursor_big_endian(term, layout.count_size) : 0;

	term->failed |= !layout.exists;
	if (tag == NEW_FUN)
		count -= layout.count_size; /* it counts itself */
	if (layout.has_node)
		atom_bytes(term);
	cursor_bytes(term, layout.bytes + count * layout.bytes_each);
	return layout.terms + count * layout.terms_each;
}

void erlang_term_skip(Cursor *term, uint64_t count)
{
	while (count && !term->failed)
		count += skip_head(term) - 1;
}

unsigned erlang_term_enter_tuple(Cursor *term)
{
	return peek(*term) == SMALL_TUPLE ? skip_head(term) : 0;
}

void erlang_term_atom(Cursor *term, char *text)
{
	bool is_latin1 = peek(*term) == ATOM || peek(*term) == SMALL_ATOM;
	Cursor bytes = atom_bytes(term);
	size_t length = 0;

	while (cursor_remaining(&bytes) && length < ERLANG_ATOM_SIZE - 2) {
		uint8_t byte = cursor_u8(&bytes);

		if (is_latin1)
			length += g_unichar_to_utf8(byte, text + length);
		else
			text[length++] = (char)byte;
	}
	text[length] = '\0';
}

int64_t erlang_term_integer(Cursor *term)
{
	uint8_t tag = cursor_u8(term);

	if (tag == SMALL_INTEGER)
		return cursor_u8(term);
	if (tag == INTEGER)
		return (int32_t)cursor_big_endian(term, 4);
	uint8_t size = cursor_u8(term);
	bool is_negative = cursor_u8(term);
	int64_t magnitude = (int64_t)cursor_uint(term, MIN(size, sizeof magnitude));

	term->failed |= tag != SMALL_BIG || size > sizeof magnitude || magnitude < 0;
	return term->failed ? 0 : is_negative ? -magnitude : magnitude;
}

int64_t erlang_term_length_or_integer(Cursor *term)
{
	uint8_t tag = peek(*term);

	if (tag != NIL && tag != STRING && tag != LIST)
		return erlang_term_integer(term);
	cursor_u8(term);
	return tag == NIL ? 0 : (int64_t)cursor_big_endian(term, layouts[tag].count_size);
}

void erlang_term_pid(Cursor *term, uint32_t *id, uint32_t *serial)
{
	uint8_t tag = cursor_u8(term);

	term->failed |= tag != PID && tag != NEW_PID;
	atom_bytes(term);
	*id = cursor_big_endian(term, 4);
	*serial = cursor_big_endian(term, 4);
	cursor_bytes(term, tag == PID ? 1 : 4);
}
