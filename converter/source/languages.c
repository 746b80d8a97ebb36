#include "converter/source/languages.h"

#include <glib.h>
#include <string.h>

#include "converter/runtime/runtimes.h"

/* Those that are compiled ahead of time. A runtime lists its own. */
#define COMPILED_SUFFIXES \
	"c|h|cc|hh|cpp|hpp|cxx|hxx|[ch]\\+\\+|tcc|ipp|inl|cppm|ixx|cuh?|mm?|rs|go|s|asm|sx|zig|d|" \
	"swift|nim|cr|odin|hs|ml|ad[bs]|pas|f|for|f77|f9[05]|f0[38]|yy?|ll?|pyx|pxd|ispc|" \
	"inc|def"

bool language_is_known(const char *path)
{
	return runtimes_running(path) || g_regex_match_simple("\\.(" COMPILED_SUFFIXES ")\\z", path,
	                                                      G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

bool language_starts_at_name(const char *path)
{
	const KnownRuntime *runtime = runtimes_running(path);

	return !runtime || runtime->starts_at_name;
}

char *language_word_of(const char *function)
{
	const char *word = function;
	size_t length = 0;
	int depth = 0;

	if (strstr(function, "operator"))
		return NULL;
	for (const char *at = function; *at; at++) {
		bool is_after_word = length && at > word + length;
		bool ends_result_type = *at == ' ' && at > function && at[-1] != ')';

		if (strchr("(<[{", *at))
			depth++;
		else if (strchr(")>]}", *at))
			depth--;
		else if (depth == 0 && (strchr(".:", *at) || ends_result_type))
			length = 0;
		else if (depth == 0 && !is_after_word && (g_ascii_isalnum(*at) || *at == '_'))
			word = at - length++;
	}
	return length ? g_strndup(word, length) : NULL;
}
