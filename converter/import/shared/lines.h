/* The lines of a text input, however it was saved, and an account of those that made no sense. */
#pragma once

#include <string.h>

#include "common/base/byte_source.h"
#include "converter/profile/profile.h"

enum { MAX_LINE_SIZE = 16 << 20 };

/* Not NUL-terminated. */
typedef struct {
	const char *start;
	size_t size;
} Text;

typedef struct {
	const ByteSource *source; /* NULL if there is no more than `rest` */
	char *buffer;
	size_t capacity;
	Text rest;
	uint64_t number; /* of the line that was given last */
	uint64_t bytes;
	bool lacks_newline; /* that line */
	bool met_long_line;
	GError *error;

	uint64_t bad_count;
	uint64_t first_bad;
	const char *first_fault;
} Lines;

void lines_init(Lines *lines, const ByteSource *source);
void lines_clear(Lines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_clear)

/* Lines of bytes in memory, with nothing to clear. */
Lines lines_over(const void *bytes, size_t size);

/* The next line that is not blank, without white space at its end. Valid until the next call. */
bool lines_next(Lines *lines, Text *line);

/* Notes that the last line is skipped. `fault` is a constant, such as "has no count". */
void lines_skip(Lines *lines, const char *fault);

/* Reports what was skipped: as a gap if anything was kept, and else as an error. */
bool lines_finish(Lines *lines, Profile *profile, uint64_t kept, const char *what, GError **error);

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline Text text_between(const char *start, const char *end)
{
	return (Text){ start, end - start };
}

static inline const char *text_end(Text text)
{
	return text.start + text.size;
}

static inline Text text_trimmed(Text text)
{
	while (text.size && is_blank(text_end(text)[-1]))
		text.size--;
	while (text.size && is_blank(*text.start))
		text = (Text){ text.start + 1, text.size - 1 };
	return text;
}

static inline bool text_starts_with(Text text, const char *prefix)
{
	return text.size >= strlen(prefix) && !memcmp(text.start, prefix, strlen(prefix));
}

static inline bool text_is(Text text, const char *other)
{
	return text.size == strlen(other) && text_starts_with(text, other);
}

/* Removes the suffix, if it is there. */
static inline bool text_drop_suffix(Text *text, const char *suffix)
{
	size_t size = strlen(suffix);
	bool has_it = text->size >= size && !memcmp(text_end(*text) - size, suffix, size);

	text->size -= has_it ? size : 0;
	return has_it;
}

static inline char *text_copy(Text text)
{
	return g_strndup(text.size ? text.start : "", text.size);
}

/* These remove a word, and the blanks around it, from one end of a trimmed text. */
Text text_take_first_word(Text *text);
Text text_take_last_word(Text *text);
