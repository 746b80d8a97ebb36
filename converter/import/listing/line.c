#include "converter/import/listing/line.h"

#include "converter/import/shared/decimal.h"

bool listing_next_line(Lines *lines, Text *line)
{
	while (lines_next(lines, line)) {
		while (text_starts_with(*line, "^C"))
			*line = text_between(line->start + strlen("^C"), text_end(*line));
		Text inner = text_trimmed(*line);

		if (memchr(inner.start, '\r', inner.size))
			lines_skip(lines, "has a CR within it, but lines must end in LF or CRLF");
		else if (line->size)
			return true;
	}
	return false;
}

bool listing_matches(const char *pattern, const uint8_t *start, size_t size)
{
	g_autoptr(GString) text = g_string_new(NULL);
	Lines lines = lines_over(start, size);

	if (memchr(start, '\0', size))
		return false;
	for (Text line; lines_next(&lines, &line);)
		g_string_append_c(g_string_append_len(text, line.start, (gssize)line.size), '\n');
	g_strdelimit(text->str, "\r", '\n');
	g_string_replace(text, "^C", "", 0);
	return g_regex_match_simple(pattern, text->str, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

bool listing_is_number(Text word)
{
	size_t first = text_starts_with(word, "-");

	for (size_t i = first; i < word.size; i++)
		if (!g_ascii_isdigit(word.start[i]))
			return false;
	return word.size > first;
}

bool listing_parse_number(Text word, int64_t *value)
{
	char digits[24] = "";

	if (!listing_is_number(word) || word.size >= sizeof digits)
		return false;
	memcpy(digits, word.start, word.size);
	return decimal_parse(digits, 0, value);
}

bool listing_parse_bucket(Text line, int64_t *count)
{
	const char *bar = memchr(line.start, '|', line.size);

	if (!bar)
		return false;
	if (text_end(line)[-1] == '|')
		line = text_between(line.start, bar);
	line = text_trimmed(line);
	return listing_parse_number(text_take_last_word(&line), count);
}

bool listing_drop_prefix(Text *text, const char *prefix)
{
	if (!text_starts_with(*text, prefix))
		return false;
	*text = text_trimmed(text_between(text->start + strlen(prefix), text_end(*text)));
	return true;
}
