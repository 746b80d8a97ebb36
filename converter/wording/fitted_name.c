#include "converter/wording/fitted_name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "common/base/text.h"

#define ELLIPSIS "…"
#define OPERATOR "operator"
/* With every byte of UTF-8, so that no match ends within a character. */
#define LETTER "[0-9A-Za-z_$~\\x80-\\xff]"
#define WHOLE_OPERATOR OPERATOR "(?:\\(\\)|[-+*/%^&|~!=<>,[\\]]+|(?: " LETTER "+)+(?:\\[\\])?)"

static char *keep_start(const char *text, int columns)
{
	const char *end = text;

	if (text_columns(text) <= columns)
		return g_strdup(text);
	while ((columns -= text_columns_at(end)) > 0)
		end = g_utf8_next_char(end);
	return g_strdup_printf("%.*s" ELLIPSIS, (int)(end - text), text);
}

/* `text` is wider than `columns`. */
static char *keep_end(const char *text, int columns)
{
	const char *start = text + strlen(text);

	while ((columns -= text_columns_at(g_utf8_prev_char(start))) > 0)
		start = g_utf8_prev_char(start);
	return g_strconcat(g_str_has_prefix(start, ELLIPSIS) ? "" : ELLIPSIS, start, NULL);
}

/* The length of "operator<<" or "->" at `at`, whose signs are no brackets; else 0. */
static size_t operator_length(const char *at)
{
	static const char *const signs[] = { "<=>", "<<", ">>", "->", "()", "<", ">" };

	for (size_t i = 0; i < G_N_ELEMENTS(signs) && g_str_has_prefix(at, OPERATOR); i++)
		if (g_str_has_prefix(at + strlen(OPERATOR), signs[i]))
			return strlen(OPERATOR) + strlen(signs[i]);
	return g_str_has_prefix(at, "->") ? 2 : 0;
}

/* "a<b<c>>::d(e)" becomes "a<…>::d(…)". NULL if the brackets do not pair. */
static char *empty_brackets(const char *label)
{
	g_autoptr(GString) outline = g_string_new(NULL);
	const char *opening = NULL;
	int depth = 0;

	for (const char *at = label; *at && depth >= 0;) {
		size_t length = operator_length(at) ?: 1;

		if (!depth)
			g_string_append_len(outline, at, (gssize)length);
		if ((*at == '<' || *at == '(') && depth++ == 0)
			opening = at;
		if ((*at == '>' || *at == ')') && --depth == 0)
			g_string_append_printf(outline, "%s%c", at > opening + 1 ? ELLIPSIS : "",
			                       *at);
		at += length;
	}
	return depth ? NULL : g_strdup(outline->str);
}

/* In bytes. */
static bool find_method(const char *outline, int *start, int *end)
{
	/* The first name with parameters; else the last one after "::" or Go's "(*T).", or Java's
	 * "p.C." */
	static const char *const patterns[] = {
		"(?<!" LETTER ")(" WHOLE_OPERATOR "|" LETTER "+)(?<!decltype)(?:\\[abi:" LETTER
		"+\\])?(?: ?<(?:…)?>)?\\(",
		"^.*(?:::|\\)\\.)(" WHOLE_OPERATOR "(?!…)|" LETTER "+)",
		"\\.[A-Z]" LETTER "*\\.(<…>|" LETTER "+)$",
	};
	static GRegex *regexes[G_N_ELEMENTS(patterns)];

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
		g_autoptr(GMatchInfo) match = NULL;

		if (g_once_init_enter(&regexes[i]))
			g_once_init_leave(&regexes[i],
			                  g_regex_new(patterns[i], G_REGEX_RAW, 0, NULL));
		if (g_regex_match(regexes[i], outline, 0, &match))
			return g_match_info_fetch_pos(match, 1, start, end);
	}
	return false;
}

char *fitted_name(const char *label, int columns)
{
	int start, end;

	if (text_columns(label) <= columns)
		return g_strdup(label);
	g_autofree char *outline = empty_brackets(label);
	if (!outline || !find_method(outline, &start, &end))
		return keep_start(label, columns);

	g_autofree char *qualified = g_strndup(outline, end);
	if (text_columns(qualified) < columns)
		return keep_start(outline, columns);
	if (text_columns(qualified) == columns)
		return g_steal_pointer(&qualified);
	return text_columns(qualified + start) < columns ? keep_end(qualified, columns)
	                                                 : keep_start(qualified + start, columns);
}
