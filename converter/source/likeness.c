#include "converter/source/likeness.h"

#include "common/base/units.h"
#include "converter/source/languages.h"

/* A decorator, an attribute, a macro or the first part of a long scope is there instead. */
static bool may_hide_name(const SourceText *text, uint32_t number)
{
	g_autofree char *line = source_text_line(text, number);

	return g_regex_match_simple("^\\s*[@#]|\\$|\\b[A-Z][A-Z0-9_]{2,}\\s*\\(|\\w!|(::|[,<])$",
	                            line, 0, 0);
}

Likeness likeness_of(const SourceText *text, Expected expected, char **reason)
{
	uint32_t count = source_text_line_count(text), first = expected.first_line;
	g_autofree char *word = first ? language_word_of(expected.function) : NULL;

	if (MAX(first, expected.last_line) > count) {
		*reason = g_strdup_printf("it has %s, and line %u ran",
		                          format_counted(count, "line", "lines").text,
		                          MAX(first, expected.last_line));
		return LIKENESS_NONE;
	}
	if (!word)
		return LIKENESS_UNTOLD;
	if (source_text_find_word(text, word, first) == first)
		return LIKENESS_CLOSE;
	if (!source_text_find_word(text, word, 1))
		return LIKENESS_FAINT;
	if (!language_starts_at_name(text->path) || may_hide_name(text, first))
		return LIKENESS_UNTOLD;
	*reason = g_strdup_printf("%s does not start at its line %u", word, first);
	return LIKENESS_NONE;
}
