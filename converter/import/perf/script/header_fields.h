/* For header.c: takes a line apart into fields, and knows them by their looks. */
#pragma once

#include "converter/import/perf/script/fields.h"

enum {
	MAX_HEADER_WORDS = 16, /* a command has 15 bytes */
	TID_WIDTH = 5,         /* or 7, in a newer perf */
	MISC_WIDTH = 5,
};

typedef struct {
	Text word;
	size_t width; /* with its padding, but not that of the field before it */
} Field;

typedef struct {
	Text line;
	Field fields[MAX_HEADER_WORDS];
	size_t count;
	bool has_widths; /* nothing shows that the blanks are not perf's */
} Fields;

static inline bool is_number(Text word)
{
	return script_parse_number(word, 10, &(uint64_t){ 0 });
}

static inline bool parse_task(Text word, uint32_t *pid_out, uint32_t *tid_out)
{
	Text pid, tid;
	uint32_t id;

	if (script_parse_id(word, tid_out))
		return true;
	if (!script_split(word, '/', &pid, &tid) || !script_parse_id(pid, &id) ||
	    !script_parse_id(tid, tid_out))
		return false;
	*pid_out = id;
	return true;
}

static inline bool is_task(Text word)
{
	return parse_task(word, &(uint32_t){ 0 }, &(uint32_t){ 0 });
}

static inline bool is_cpu(Text word)
{
	return text_starts_with(word, "[") && text_drop_suffix(&word, "]") &&
	       script_parse_id((Text){ word.start + 1, word.size - 1 }, &(uint32_t){ 0 });
}

static inline bool is_misc(Text word)
{
	return word.size && word.size <= 2 && strchr("KUHGgMES", *word.start) &&
	       (word.size == 1 || text_is(word, "Sp") || strchr("ME", word.start[1]));
}

/* The HH:MM:SS.FRACTION of -F tod. */
static inline bool is_time_of_day(Text word)
{
	return word.size > 9 && word.start[2] == ':' && word.start[5] == ':' &&
	       word.start[8] == '.';
}

/* The blanks that belong to a field: its separator, and its padding if that is on the right. */
static inline size_t blanks_after(Text word)
{
	Text pid, tid;

	if (is_misc(word))
		return 1 + MISC_WIDTH - word.size;
	if (script_split(word, '/', &pid, &tid) && tid.size < TID_WIDTH && is_task(word))
		return 1 + TID_WIDTH - tid.size;
	return word.size > 0;
}

/* The word that is `back` from the last, or an empty one. */
static inline Text word_at(const Fields *fields, size_t back)
{
	return back < fields->count ? fields->fields[fields->count - 1 - back].word
	                            : (Text){ fields->line.start, 0 };
}

static inline Text after_last(const Fields *fields)
{
	Text word = word_at(fields, 0), rest = text_between(text_end(word), text_end(fields->line));
	size_t blanks = 0;

	while (blanks < rest.size && is_blank(rest.start[blanks]))
		blanks++;
	if (blanks > 1 || !word.size)
		blanks = MIN(blanks, blanks_after(word));
	return text_between(rest.start + blanks, text_end(rest));
}

static inline Field peek(const Fields *fields)
{
	Text rest = after_last(fields);
	Field field;

	field.word = script_take_field(&rest, &field.width);
	return field;
}

static inline bool push(Fields *fields, Field field)
{
	if (!field.word.size || fields->count == MAX_HEADER_WORDS)
		return false;
	fields->fields[fields->count++] = field;
	return true;
}
