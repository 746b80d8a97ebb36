#include "converter/transform/label_template.h"

#include <string.h>

#include "common/base/error.h"

#define PLACEHOLDER "\\{([A-Za-z_]\\w*)(?::(\\w+))?\\}"

/* What split() gives for each placeholder. The text after the last stands alone. */
enum { LITERAL, VARIABLE, MODIFIER, PARTS_PER_PLACEHOLDER };

struct LabelTemplate {
	char *origin;
	GRegex *placeholder;
	GPtrArray *parts;
	Pattern *pattern;
};

static GPtrArray *split(const GRegex *placeholder, const char *text)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GMatchInfo) match = NULL;
	int done = 0, start, end;

	g_regex_match(placeholder, text, 0, &match);
	for (; g_match_info_matches(match); g_match_info_next(match, NULL), done = end) {
		g_match_info_fetch_pos(match, 0, &start, &end);
		g_ptr_array_add(parts, g_strndup(text + done, start - done));
		g_ptr_array_add(parts, g_match_info_fetch(match, 1));
		g_ptr_array_add(parts, g_match_info_fetch(match, 2) ?: g_strdup(""));
	}
	g_ptr_array_add(parts, g_strdup(text + done));
	return parts;
}

static guint count_placeholders(const GPtrArray *parts)
{
	return parts->len / PARTS_PER_PLACEHOLDER;
}

static const char *part(const GPtrArray *parts, guint placeholder, guint which)
{
	return parts->pdata[placeholder * PARTS_PER_PLACEHOLDER + which];
}

static const char *group_for(const char *variable, const char *modifier)
{
	if (g_str_equal(modifier, "blink_snake"))
		return "([a-z][a-z0-9]*(?:_[a-z0-9]+)*)";
	if (g_str_equal(modifier, "pascal") || g_ascii_isupper(*variable))
		return "([A-Z][A-Za-z0-9]*)";
	return "([a-z][A-Za-z0-9]*)";
}

LabelTemplate *label_template_new(const char *origin, const char *text, GError **error)
{
	LabelTemplate *template = g_new(LabelTemplate, 1);
	g_autoptr(GString) source = g_string_new("^");

	template->origin = g_strdup(origin);
	template->placeholder = g_regex_new(PLACEHOLDER, G_REGEX_RAW, 0, NULL);
	template->parts = split(template->placeholder, text);
	for (guint i = 0, count = count_placeholders(template->parts); i <= count; i++) {
		g_autofree char *literal =
			g_regex_escape_string(part(template->parts, i, LITERAL), -1);

		g_string_append(source, literal);
		if (i < count)
			g_string_append(source, group_for(part(template->parts, i, VARIABLE),
			                                  part(template->parts, i, MODIFIER)));
	}
	template->pattern = pattern_new(origin, source->str, error);
	if (!template->pattern)
		g_clear_pointer(&template, label_template_free);
	return template;
}

void label_template_free(LabelTemplate *template)
{
	if (!template)
		return;
	g_free(template->origin);
	g_regex_unref(template->placeholder);
	g_ptr_array_unref(template->parts);
	pattern_free(template->pattern);
	g_free(template);
}

/* html_div_element is HTMLDivElement: Blink's words that are not simply capitalised. */
static char *join_blink_words(const char *snake)
{
	static const char *const spellings[] = {
		"WebCodecs", "WebSocket", "String16", "Float32", "Float64", "Base64", "IFrame",
		"Latin1",    "MathML",    "PlugIn",   "SQLite",  "Uint8",   "Uint16", "Uint32",
		"Int8",      "Int16",     "Int32",    "WebGL",   "WebGL2",  "WebGPU", "ASCII",
		"CSSOM",     "CType",     "DList",    "MPath",   "OList",   "TSpan",  "UList",
		"UTF8",      "UTF16",     "XPath",    "ETC1",    "HTML",    "S3TC",   "SPv2",
		"sRGB",      "URLs",      "API",      "CSS",     "DNS",     "DOM",    "EXT",
		"RTC",       "SVG",       "XSS",      "2D",      "AX",      "FE",     "JS",
		"V0",        "V8",        "XR",
	};
	g_auto(GStrv) words = g_strsplit(snake, "_", 0);

	for (char **word = words; *word; word++) {
		**word = g_ascii_toupper(**word);
		for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
			if (g_ascii_strcasecmp(*word, spellings[i]) == 0)
				memcpy(*word, spellings[i], strlen(spellings[i]));
	}
	return g_strjoinv("", words);
}

static bool capture(const LabelTemplate *template, const char *text, GHashTable *values,
                    GError **error)
{
	for (guint i = 0; i < count_placeholders(template->parts); i++) {
		const char *modifier = part(template->parts, i, MODIFIER);
		g_autofree char *value = pattern_group(template->pattern, text, i + 1);
		bool is_snake = g_str_equal(modifier, "blink_snake");

		if (g_str_equal(modifier, "pascal"))
			*value = g_ascii_tolower(*value);
		else if (*modifier && !is_snake)
			return fail(error, ERROR_CORRUPT,
			            "%s: '%s' is not a modifier; write pascal or blink_snake",
			            template->origin, modifier);
		g_hash_table_insert(values, (char *)part(template->parts, i, VARIABLE),
		                    is_snake ? join_blink_words(value) : g_steal_pointer(&value));
	}
	return true;
}

static bool fill_in(const LabelTemplate *template, const char *name_template, GHashTable *values,
                    GString *name, GError **error)
{
	g_autoptr(GPtrArray) parts = split(template->placeholder, name_template);

	g_string_append(name, part(parts, 0, LITERAL));
	for (guint i = 0; i < count_placeholders(parts); i++) {
		const char *variable = part(parts, i, VARIABLE);
		const char *value = g_hash_table_lookup(values, variable);

		if (*part(parts, i, MODIFIER))
			return fail(error, ERROR_CORRUPT,
			            "%s: nameTemplate takes no modifier; write {%s}",
			            template->origin, variable);
		if (!value)
			return fail(error, ERROR_CORRUPT,
			            "%s: nameTemplate has {%s}; put it in each of "
			            "funcPrefixTemplates too",
			            template->origin, variable);
		g_string_append(g_string_append(name, value), part(parts, i + 1, LITERAL));
	}
	return true;
}

PatternResult label_template_apply(LabelTemplate *template, const char *text,
                                   const char *name_template, char **prefix, char **name,
                                   GError **error)
{
	PatternResult result = pattern_match(template->pattern, text, error);

	if (result != PATTERN_MATCHES)
		return result;

	g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	g_autoptr(GString) filled = g_string_new(NULL);
	if (!capture(template, text, values, error) ||
	    !fill_in(template, name_template, values, filled, error))
		return PATTERN_FAILED;
	*prefix = pattern_group(template->pattern, text, 0);
	*name = g_strdup(filled->str);
	return PATTERN_MATCHES;
}
