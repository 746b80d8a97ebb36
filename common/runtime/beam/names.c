#include "common/runtime/beam/names.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ELIXIR_PREFIX "Elixir."
#define ELIXIR_FUN "anonymous fn/"
#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* The emulator knows the letters of Latin-1. */
static bool is_bare(const char *atom)
{
	for (const char *at = atom; *at; at = g_utf8_next_char(at)) {
		gunichar letter = g_utf8_get_char(at);

		if (letter > UINT8_MAX ||
		    !(at == atom ? g_unichar_islower(letter)
		                 : g_unichar_isalnum(letter) || letter == '_'))
			return false;
	}
	return *atom;
}

static void append_quoted(GString *text, const char *atom, char quote)
{
	static const char controls[] = "\n\f\t\r\b\v", letters[] = "nftrbv";

	g_string_append_c(text, quote);
	for (; *atom; atom++) {
		const char *control = strchr(controls, *atom);

		if (control)
			g_string_append_printf(text, "\\%c", letters[control - controls]);
		else if ((unsigned char)*atom < ' ')
			g_string_append_printf(text, "\\%03o", *atom);
		else if (*atom == quote || *atom == '\\')
			g_string_append_printf(text, "\\%c", *atom);
		else
			g_string_append_c(text, *atom);
	}
	g_string_append_c(text, quote);
}

static void append_erlang_atom(GString *text, const char *atom)
{
	if (is_bare(atom))
		g_string_append(text, atom);
	else
		append_quoted(text, atom, '\'');
}

/* How much of the text is an alias such as MyApp.Repo. */
static size_t alias_length(const char *text)
{
	size_t length = 0;

	for (const char *at = text; g_ascii_isupper(*at); at += *at == '.') {
		at += strspn(at, LETTERS);
		length = at - text;
	}
	return length;
}

const char *beam_name_alias(const char *atom)
{
	const char *alias =
		g_str_has_prefix(atom, ELIXIR_PREFIX) ? atom + strlen(ELIXIR_PREFIX) : "";

	return *alias && !alias[alias_length(alias)] ? alias : NULL;
}

static void append_elixir_function(GString *text, const char *alias, const char *function)
{
	const char *rest = function + strspn(function, LETTERS);
	bool is_word = (g_ascii_islower(*function) || *function == '_') &&
	               !rest[*rest == '?' || *rest == '!'];
	bool is_operator = *function && !function[strspn(function, "+-*/<>=!&|^~@")];

	g_string_append_printf(text, "%s.", alias);
	if (is_word || is_operator)
		g_string_append(text, function);
	else
		append_quoted(text, function, '"');
}

/* The compiler calls a fun -NAME/ARITY-fun-N-, after the function that it is in. */
static bool append_elixir_fun(GString *text, const char *alias, const char *function,
                              unsigned arity)
{
	const char *slash = strrchr(function, '/');
	char *after_arity;

	if (*function != '-' || !slash || slash != strchr(function, '/'))
		return false;
	unsigned outer_arity = g_ascii_strtoull(slash + 1, &after_arity, 10);
	g_autofree char *outer = g_strndup(function + 1, slash - function - 1);

	if (after_arity == slash + 1 || !g_str_has_prefix(after_arity, "-fun-"))
		return false;
	g_string_append_printf(text, ELIXIR_FUN "%u in ", arity);
	append_elixir_function(text, alias, outer);
	g_string_append_printf(text, "/%u", outer_arity);
	return true;
}

char *beam_name_new(const char *module, const char *function, unsigned arity)
{
	GString *text = g_string_new(NULL);
	const char *alias = beam_name_alias(module);

	if (alias && append_elixir_fun(text, alias, function, arity))
		return g_string_free(text, FALSE);
	if (alias) {
		append_elixir_function(text, alias, function);
	} else {
		append_erlang_atom(text, module);
		append_erlang_atom(g_string_append_c(text, ':'), function);
	}
	g_string_append_printf(text, "/%u", arity);
	return g_string_free(text, FALSE);
}

char *beam_name_of_atom(const char *atom)
{
	GString *text = g_string_new(beam_name_alias(atom));

	if (!text->len)
		append_erlang_atom(text, atom);
	return g_string_free(text, FALSE);
}

/* The plain text of the atom with which `text` begins, which then moves past it; or NULL. */
static char *take_atom(const char **text, char separator)
{
	const char *start = *text, *end = start + 1;

	if (*start != '\'') {
		*text = start + strcspn(start, (char[]){ separator, '\0' });
		return *text > start ? g_strndup(start, *text - start) : NULL;
	}
	while (*end && *end != '\'')
		end += 1 + (*end == '\\' && end[1]);
	if (!*end)
		return NULL;
	g_autofree char *escaped = g_strndup(start + 1, end - start - 1);

	*text = end + 1;
	return g_strcompress(escaped);
}

/* Whether the text ends in a slash and an arity. */
static bool has_arity(const char *text, guint64 *arity)
{
	const char *slash = strrchr(text, '/');

	return slash && g_ascii_string_to_unsigned(slash + 1, 10, 0, UINT8_MAX, arity, NULL);
}

char *beam_name_respell(const char *printed)
{
	const char *rest = printed;
	g_autofree char *module = take_atom(&rest, ':');

	if (!module || !beam_name_alias(module) || *rest++ != ':')
		return g_strdup(printed);
	g_autofree char *function = take_atom(&rest, '/');
	guint64 arity;

	return function && rest == strrchr(rest, '/') && has_arity(rest, &arity)
	               ? beam_name_new(module, function, arity)
	               : g_strdup(printed);
}

char *beam_name_module(const char *name)
{
	const char *rest = name;

	if (!has_arity(name, NULL))
		return NULL;
	if (g_str_has_prefix(name, ELIXIR_FUN) && strstr(name, " in "))
		name = strstr(name, " in ") + strlen(" in ");
	size_t length = alias_length(name);

	if (length && name[length] == '.')
		return g_strdup_printf(ELIXIR_PREFIX "%.*s", (int)length, name);
	g_autofree char *module = take_atom(&rest, ':');

	return module && rest[0] == ':' && rest[1] != ':' ? g_steal_pointer(&module) : NULL;
}
