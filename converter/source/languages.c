#include "converter/source/languages.h"

#include <glib.h>
#include <string.h>

#include "converter/runtime/runtimes.h"

/* Those that are compiled ahead of time. A runtime lists its own. */
static const char COMPILED_SUFFIXES[] =
	"c h cc hh cpp hpp cxx hxx c++ h++ tcc ipp inl cppm ixx cu cuh m mm rs go s asm sx zig d "
	"swift nim cr odin hs ml adb ads pas pp f for f77 f90 f95 f03 f08 y yy l ll pyx pxd ispc";

static bool has_suffix_among(const char *path, const char *suffixes)
{
	const char *dot = strrchr(path, '.');

	if (!dot || !suffixes)
		return false;
	g_autofree char *suffix = g_ascii_strdown(dot + 1, -1);
	g_auto(GStrv) list = g_strsplit(suffixes, " ", 0);

	return g_strv_contains((const char *const *)list, suffix);
}

static const KnownRuntime *runtime_of(const char *path)
{
	for (size_t i = 0; i < known_runtime_count; i++)
		if (has_suffix_among(path, known_runtimes[i]->source_suffixes))
			return known_runtimes[i];
	return NULL;
}

bool language_is_known(const char *path)
{
	return runtime_of(path) || has_suffix_among(path, COMPILED_SUFFIXES);
}

bool language_starts_at_name(const char *path)
{
	const KnownRuntime *runtime = runtime_of(path);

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

		if (strchr("(<[{", *at))
			depth++;
		else if (strchr(")>]}", *at))
			depth--;
		else if (depth == 0 && strchr(".:", *at))
			length = 0;
		else if (depth == 0 && *at == ' ' && at > function && at[-1] != ')')
			length = 0; /* it was the type of the result */
		else if (depth == 0 && !is_after_word && (g_ascii_isalnum(*at) || *at == '_'))
			word = at - length++;
	}
	return length ? g_strndup(word, length) : NULL;
}
