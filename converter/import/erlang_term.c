#include "converter/import/erlang_term.h"

#include <inttypes.h>

enum {
	NEW_FLOAT = 70,
	NEW_PID = 88,
	NEW_PORT = 89,
	NEWER_REFERENCE = 90,
	SMALL_INTEGER = 97,
	INTEGER = 98,
	ATOM = 100,
	PID = 103,
	SMALL_TUPLE = 104,
	LARGE_TUPLE = 105,
	NIL = 106,
	STRING = 107,
	LIST = 108,
	BINARY = 109,
	SMALL_BIG = 110,
	NEW_FUN = 112,
	EXPORT = 113,
	SMALL_ATOM = 115,
	MAP = 116,
	ATOM_UTF8 = 118,
	SMALL_ATOM_UTF8 = 119,
};
enum { MILLION = 1000 * 1000, MAX_MEGASECONDS = 4000 };

static uint8_t peek(Cursor term)
{
	return cursor_u8(&term);
}

/* Gives it as UTF-8. */
static void read_atom(Cursor *term, char *text)
{
	uint8_t tag = cursor_u8(term);
	bool is_latin1 = tag == ATOM || tag == SMALL_ATOM;
	Cursor bytes = cursor_slice(
		term, cursor_big_endian(term, tag == ATOM || tag == ATOM_UTF8 ? 2 : 1));
	size_t length = 0;

	term->failed |= !is_latin1 && tag != ATOM_UTF8 && tag != SMALL_ATOM_UTF8;
	while (cursor_remaining(&bytes) && length < ERLANG_ATOM_SIZE - 2) {
		uint8_t byte = cursor_u8(&bytes);

		if (is_latin1)
			length += g_unichar_to_utf8(byte, text + length);
		else
			text[length++] = (char)byte;
	}
	text[length] = '\0';
}

static void skip_atom(Cursor *term)
{
	char text[ERLANG_ATOM_SIZE];

	read_atom(term, text);
}

static uint64_t read_integer(Cursor *term)
{
	uint8_t tag = cursor_u8(term);

	term->failed |= tag != SMALL_INTEGER && tag != INTEGER;
	return cursor_big_endian(term, tag == INTEGER ? 4 : 1);
}

/* Steps over a term's own bytes, and gives the number of terms inside it. */
static uint64_t skip_head(Cursor *term)
{
	Cursor start = *term;
	uint8_t tag = cursor_u8(term);
	uint64_t size = 0;

	switch (tag) {
	case NIL:
		return 0;
	case EXPORT:
		return 3;
	case SMALL_TUPLE:
		return cursor_u8(term);
	case LARGE_TUPLE:
	case LIST:
	case MAP:
		return cursor_big_endian(term, 4) * (tag == MAP ? 2 : 1) + (tag == LIST);
	case SMALL_INTEGER:
	case INTEGER:
	case NEW_FLOAT:
		size = tag == NEW_FLOAT ? 8 : tag == INTEGER ? 4 : 1;
		break;
	case STRING:
	case BINARY:
		size = cursor_big_endian(term, tag == STRING ? 2 : 4);
		break;
	case SMALL_BIG:
		size = cursor_u8(term) + 1;
		break;
	case NEW_FUN:
		size = cursor_big_endian(term, 4) - 4;
		break;
	case NEWER_REFERENCE:
		size = 4 + 4 * cursor_big_endian(term, 2);
		skip_atom(term);
		break;
	case PID:
	case NEW_PID:
	case NEW_PORT:
		size = tag == NEW_PID ? 12 : tag == PID ? 9 : 8;
		skip_atom(term);
		break;
	default:
		*term = start;
		skip_atom(term);
	}
	cursor_bytes(term, size);
	return 0;
}

static void skip(Cursor *term, uint64_t count)
{
	while (count && !term->failed)
		count += skip_head(term) - 1;
}

/* Without the `arity` flag, a call has the list of its arguments. */
static uint64_t read_arity(Cursor *term)
{
	uint8_t tag = peek(*term);

	if (tag != NIL && tag != STRING && tag != LIST)
		return read_integer(term);
	cursor_u8(term);
	return tag == NIL ? 0 : cursor_big_endian(term, tag == STRING ? 2 : 4);
}

static bool read_triple_header(Cursor *term)
{
	uint8_t tag = cursor_u8(term);

	return tag == SMALL_TUPLE && cursor_u8(term) == 3;
}

static void read_function(Cursor term, ErlangMessage *message)
{
	char module[ERLANG_ATOM_SIZE], name[ERLANG_ATOM_SIZE];

	*message->function = '\0';
	if (!read_triple_header(&term))
		return;
	read_atom(&term, module);
	read_atom(&term, name);
	uint64_t arity = read_arity(&term);
	if (!term.failed)
		g_snprintf(message->function, sizeof message->function, "%s:%s/%" PRIu64, module,
		           name, arity);
}

static int64_t read_time(Cursor *term)
{
	if (!read_triple_header(term))
		term->failed = true;
	uint64_t megaseconds = read_integer(term);
	uint64_t seconds = read_integer(term);
	uint64_t microseconds = read_integer(term);

	term->failed |=
		megaseconds > MAX_MEGASECONDS || seconds >= MILLION || microseconds >= MILLION;
	return (int64_t)(((megaseconds * MILLION + seconds) * MILLION + microseconds) * 1000);
}

bool erlang_message_read(Cursor term, ErlangMessage *message)
{
	uint8_t version = cursor_u8(&term);

	if (version != ERLANG_TERM_VERSION || cursor_u8(&term) != SMALL_TUPLE)
		return false;
	uint8_t items = cursor_u8(&term);
	read_atom(&term, message->kind);
	bool has_time = g_str_equal(message->kind, "trace_ts");
	uint8_t tag = cursor_u8(&term);
	if (items < 4 || (!has_time && !g_str_equal(message->kind, "trace")) ||
	    (tag != PID && tag != NEW_PID))
		return false;
	skip_atom(&term);
	message->process = cursor_big_endian(&term, 4);
	message->serial = cursor_big_endian(&term, 4);
	cursor_bytes(&term, tag == PID ? 1 : 4);
	read_atom(&term, message->kind);
	read_function(term, message);
	skip(&term, items - 4);
	message->time_ns = has_time ? read_time(&term) : 0;
	return !term.failed;
}
