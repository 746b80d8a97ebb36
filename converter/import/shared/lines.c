#include "converter/import/shared/lines.h"

#include <inttypes.h>

#include "common/base/error.h"
#include "common/base/units.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { FIRST_CAPACITY = 256 << 10 };

/* Moves what is left to the buffer's start and fills it up. False if nothing more came. */
static bool refill(Lines *lines)
{
	size_t kept = lines->rest.size, size = kept;
	ssize_t count = 1;

	if (!lines->source || lines->error)
		return false;
	if (kept >= MAX_LINE_SIZE) {
		lines->met_long_line = true;
		return false;
	}
	memmove(lines->buffer, lines->rest.start, kept);
	if (kept == lines->capacity)
		lines->buffer = g_realloc(lines->buffer, lines->capacity *= 2);
	while (size < lines->capacity && count > 0) {
		count = lines->source->read(lines->source->context, lines->buffer + size,
		                            lines->capacity - size, &lines->error);
		size += MAX(count, 0);
	}
	lines->bytes += size - kept;
	lines->rest = (Text){ lines->buffer, size };
	return size > kept;
}

void lines_init(Lines *lines, const ByteSource *source)
{
	*lines = (Lines){ source, g_malloc(FIRST_CAPACITY), .capacity = FIRST_CAPACITY };
	lines->rest.start = lines->buffer;
	refill(lines);
}

void lines_clear(Lines *lines)
{
	g_free(lines->buffer);
	g_clear_error(&lines->error);
}

Lines lines_over(const void *bytes, size_t size)
{
	return (Lines){ .rest = { bytes, size } };
}

bool lines_next(Lines *lines, Text *line)
{
	do {
		const char *newline;

		while (!(newline = memchr(lines->rest.start, '\n', lines->rest.size)))
			if (!refill(lines))
				break;
		if (!lines->rest.size || lines->met_long_line)
			return false;
		const char *end = text_end(lines->rest);

		*line = text_between(lines->rest.start, newline ? newline : end);
		lines->rest = text_between(newline ? newline + 1 : end, end);
		lines->lacks_newline = !newline;
		lines->number++;
		/* Files that were joined have one in the middle. */
		if (text_starts_with(*line, BYTE_ORDER_MARK))
			*line = text_between(line->start + strlen(BYTE_ORDER_MARK),
			                     text_end(*line));
		while (line->size && is_blank(text_end(*line)[-1]))
			line->size--;
	} while (!line->size);
	return true;
}

void lines_skip(Lines *lines, const char *fault)
{
	if (lines->bad_count++)
		return;
	lines->first_bad = lines->number;
	lines->first_fault = fault;
}

bool lines_finish(Lines *lines, Profile *profile, uint64_t kept, const char *what, GError **error)
{
	g_autoptr(GString) text = g_string_new(lines->source->name);

	profile->quality.input_bytes += lines->bytes;
	if (lines->error) {
		g_propagate_error(error, g_steal_pointer(&lines->error));
		return false;
	}
	if (lines->met_long_line)
		g_string_append_printf(text,
		                       ": reading ends at line %" PRIu64
		                       ", which is past the limit of %s for a line",
		                       lines->number + 1, format_size(MAX_LINE_SIZE).text);
	if (lines->bad_count)
		g_string_append_printf(text, ": line %" PRIu64 " %s", lines->first_bad,
		                       lines->first_fault);
	if (lines->bad_count > 1)
		g_string_append_printf(text, " (%s lines were skipped in all)",
		                       format_count(lines->bad_count).text);
	if (!lines->met_long_line && !lines->bad_count)
		return true;
	if (!kept)
		return fail(error, ERROR_CORRUPT, "%s; no %s were found, so write the file again",
		            text->str, what);
	g_string_append_printf(text, "; %s kept: %s", what, format_count(kept).text);
	quality_add_gap(&profile->quality, &(Gap){ GAP_DAMAGE, .description = text->str });
	return true;
}

Text text_take_first_word(Text *text)
{
	Text word = { text->start, 0 };

	while (word.size < text->size && !is_blank(word.start[word.size]))
		word.size++;
	*text = text_trimmed(text_between(text_end(word), text_end(*text)));
	return word;
}

Text text_take_last_word(Text *text)
{
	const char *end = text_end(*text), *start = end;

	while (start > text->start && !is_blank(start[-1]))
		start--;
	*text = text_trimmed(text_between(text->start, start));
	return text_between(start, end);
}
