#include "converter/import/perf/script/fields.h"

#include "common/base/clock.h"

enum { SHORTEST_ADDRESS = 6 };

/* GLib's is a call, which shows in the time that a text takes. */
static unsigned digit_of(char c)
{
	unsigned digit = c - '0', letter = (c | 0x20) - 'a';

	return digit < 10 ? digit : letter < 6 ? letter + 10 : UINT_MAX;
}

bool script_parse_number(Text word, unsigned base, uint64_t *number)
{
	uint64_t value = 0;

	for (size_t i = 0; i < word.size; i++) {
		unsigned digit = digit_of(word.start[i]);

		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*number = value;
	return word.size > 0;
}

bool script_split(Text text, char separator, Text *before, Text *after)
{
	const char *at = text.size ? memrchr(text.start, separator, text.size) : NULL;

	if (at) {
		*before = text_between(text.start, at);
		*after = text_between(at + 1, text_end(text));
	}
	return at;
}

bool script_parse_time(Text word, uint64_t *time_ns)
{
	Text whole, fraction;
	uint64_t seconds, ns;

	if (!text_drop_suffix(&word, ":") || !script_split(word, '.', &whole, &fraction) ||
	    !script_parse_number(whole, 10, &seconds) || !script_parse_number(fraction, 10, &ns) ||
	    fraction.size > 9 || seconds > UINT64_MAX / NS_PER_SECOND)
		return false;
	for (size_t digits = fraction.size; digits < 9; digits++)
		ns *= 10;
	*time_ns = seconds * NS_PER_SECOND + ns;
	return true;
}

bool script_parse_id(Text word, uint32_t *id)
{
	uint64_t number = UINT32_MAX;
	bool is_id = text_is(word, "-1") ||
	             (script_parse_number(word, 10, &number) && number <= UINT32_MAX);

	if (is_id)
		*id = number;
	return is_id;
}

Text script_take_field(Text *rest, size_t *width)
{
	const char *start = rest->start, *end = text_end(*rest);

	while (start < end && is_blank(*start))
		start++;
	const char *after = start;
	while (after < end && !is_blank(*after))
		after++;
	*width = after - rest->start;
	*rest = text_between(after, end);
	return text_between(start, after);
}

static bool is_hex(Text word)
{
	return script_parse_number(word, 16, &(uint64_t){ 0 });
}

/* perf pads them with blanks. It is the kernel that pads a tracepoint's pointers with zeros. */
bool script_is_column(Text word, size_t width)
{
	return width >= COLUMN_WIDTH && is_hex(word) && (*word.start != '0' || word.size == 1);
}

bool script_is_surely_address(Text word)
{
	size_t digits = 0;

	for (size_t i = 0; i < word.size; i++)
		digits += g_ascii_isdigit(word.start[i]);
	return word.size >= SHORTEST_ADDRESS && digits && is_hex(word);
}

/* FROM/TO/P/X/A/CYCLES, where X and A are mostly "-". */
static bool is_branch(Text word)
{
	const char *end = text_end(word);

	for (const char *at = word.start; (at = memchr(at, '-', end - at)); at++)
		if (at > word.start && at + 1 < end && at[-1] == '/' && at[1] == '/')
			return true;
	return false;
}

static bool begins_trailer(Text word)
{
	return text_is(word, "ABI:1") || text_is(word, "ABI:2") || text_is(word, "ilen:") ||
	       text_is(word, "insn:") || text_is(word, "IPC:") || is_branch(word);
}

/* Few lines do, and this is much quicker than going through their words. */
static bool may_hold_trailer(Text line)
{
	for (Text before = line, after; script_split(before, ':', &before, &after);)
		if (text_drop_suffix(&before, "ABI") || text_drop_suffix(&before, "ilen") ||
		    text_drop_suffix(&before, "insn") || text_drop_suffix(&before, "IPC"))
			return true;
	return is_branch(line);
}

static bool is_page_size(Text word)
{
	return text_is(word, "N/A") ||
	       (word.size && strchr("KMG", text_end(word)[-1]) &&
	        script_parse_number((Text){ word.start, word.size - 1 }, 10, &(uint64_t){ 0 }));
}

static Text take_last_field(Text *text, size_t *width)
{
	const char *end = text_end(*text), *start = end;

	while (start > text->start && !is_blank(start[-1]))
		start--;
	text->size = start - text->start;
	while (text->size && is_blank(text_end(*text)[-1]))
		text->size--;
	*width = end - text_end(*text);
	return text_between(start, end);
}

bool script_drop_trailer(Text *line)
{
	Text rest = *line;
	size_t size = line->size, width;

	for (bool may_hold = may_hold_trailer(rest); may_hold && rest.size;) {
		const char *start = rest.start;

		if (begins_trailer(script_take_field(&rest, &width))) {
			*line = text_between(line->start, start);
			return true;
		}
	}
	for (rest = *line;; *line = rest) {
		Text word = take_last_field(&rest, &width);

		if (is_page_size(word) && width == word.size + 1)
			continue;
		/* The physical address alone has no blank of its own before it. */
		if (width == COLUMN_WIDTH && script_is_column(word, width) &&
		    (rest.size || line->size < size))
			*line = rest;
		return line->size < size;
	}
}

/* With its blanks squeezed, the frame can still be told from a data address before it. */
static Text find_unpadded_frame(Text rest)
{
	Text frame = rest = text_trimmed(rest);

	if (!is_hex(text_take_first_word(&rest)))
		frame.size = 0;
	while (rest.size) {
		Text candidate = rest;

		if (script_is_surely_address(text_take_first_word(&rest)) && rest.size &&
		    (frame.size || text_end(rest)[-1] == ')'))
			frame = candidate;
	}
	return frame;
}

Text script_find_lone_frame(Text rest)
{
	Text all = rest, frame = { 0 };
	size_t width;
	bool is_data_address = false;

	while (rest.size) {
		Text word = script_take_field(&rest, &width);

		if (!script_is_column(word, width))
			continue;
		frame = text_between(word.start, text_end(all));
		/* A frame has one more blank before it than -F addr has. */
		is_data_address = width == COLUMN_WIDTH && word.size < COLUMN_WIDTH;
	}
	if (!frame.size)
		return find_unpadded_frame(all);
	return is_data_address ? (Text){ all.start, 0 } : frame;
}
