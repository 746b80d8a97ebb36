#include "converter/source/likeness.h"

#include "common/base/units.h"
#include "converter/source/languages.h"

/* Each can cost a pass over the file. */
enum { MOST_STARTS = 200 };

/* What can stand at a function's first line in place of its name. */
#define DECORATOR "^\\s*[@#]"
#define MACRO "\\$|\\w!|\\b_*[A-Z][A-Z0-9_]{2,}\\s*\\("
#define START_OF_A_SCOPE "(::|[,<])$"
#define INHERITED "\\busing\\b"

static bool may_hide_name(const SourceText *text, uint32_t number)
{
	g_autofree char *line = source_text_line(text, number);

	return !line || g_regex_match_simple(DECORATOR "|" MACRO "|" START_OF_A_SCOPE "|" INHERITED,
	                                     line, 0, 0);
}

static Likeness weigh_start(const SourceText *text, FunctionStart start, char **flaw)
{
	g_autofree char *word = language_word_of(start.function);

	if (!word)
		return LIKENESS_UNTOLD;
	if (source_text_find_word(text, word, start.line) == start.line)
		return LIKENESS_CLOSE;
	if (!source_text_find_word(text, word, 1))
		return LIKENESS_FOREIGN;
	if (!*flaw && language_starts_at_name(text->path) && !may_hide_name(text, start.line))
		*flaw = g_strdup_printf("%s does not start at its line %u", word, start.line);
	return LIKENESS_MENTIONED;
}

Likeness likeness_of(const SourceText *text, const Expected *expected, char **flaw)
{
	uint32_t count = source_text_line_count(text);
	bool has[LIKENESS_CLOSE + 1] = { false };

	/* An empty module runs its line 1. */
	*flaw = expected->last_line > MAX(count, 1)
	                ? g_strdup_printf("it has %s, and line %u ran",
	                                  format_counted(count, "line", "lines").text,
	                                  expected->last_line)
	                : NULL;
	for (guint i = 0; i < MIN(expected->starts->len, MOST_STARTS); i++)
		has[weigh_start(text, g_array_index(expected->starts, FunctionStart, i), flaw)] =
			true;
	if (has[LIKENESS_FOREIGN] && !has[LIKENESS_MENTIONED] && !has[LIKENESS_CLOSE])
		return LIKENESS_FOREIGN;
	if (*flaw)
		return LIKENESS_MOVED;
	if (has[LIKENESS_CLOSE])
		return LIKENESS_CLOSE;
	return has[LIKENESS_MENTIONED] ? LIKENESS_MENTIONED : LIKENESS_UNTOLD;
}
