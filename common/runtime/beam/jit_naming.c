/*
 * Erlang's names: lists:map/2, 'Elixir.Enum':map/2-CodeInfoPrologue, lists::codeHeader. In a perf
 * map, but not in a jitdump, each begins with a dollar sign.
 */
#include <string.h>

#include "common/jit/naming.h"
#include "common/runtime/beam/names.h"

#define PROLOGUE "-CodeInfoPrologue"
#define SHARED_CODE "global::"

/* The colon after the atom with which the name begins, or NULL. */
static const char *after_module(const char *name)
{
	const char *end = name + strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_@");

	if (*name == '\'') {
		end = strstr(name + 1, "':");
		return end ? end + 1 : NULL;
	}
	return g_ascii_islower(*name) && *end == ':' ? end : NULL;
}

/* FUNCTION/ARITY, or one of the labels around a module's functions. */
static bool is_part_of_module(const char *part)
{
	const char *slash = strrchr(part, '/');
	size_t digits = slash ? strspn(slash + 1, G_CSET_DIGITS) : 0;

	if (*part == ':')
		return g_str_equal(part, ":codeHeader") || g_str_equal(part, ":codeFooter");
	return digits && (!slash[1 + digits] || slash[1 + digits] == '-') &&
	       (*part == '\'' || !strchr(part, ' '));
}

static bool take(const char *written, JitFunction *function)
{
	const char *name = written + (*written == '$'), *colon = after_module(name);
	size_t quote = *name == '\'';

	if (!colon || (name == written && !is_part_of_module(colon + 1)))
		return false;
	g_autofree char *printed = g_strndup(
		name, strlen(name) - (g_str_has_suffix(name, PROLOGUE) ? strlen(PROLOGUE) : 0));

	function->name = beam_name_respell(printed);
	if (!g_str_has_prefix(name, SHARED_CODE))
		function->module = g_strndup(name + quote, colon - name - 2 * quote);
	/* A prologue has no source, and with one the rest would be a function of its own. */
	function->file = g_strdup("");
	return true;
}

const JitNaming beam_jit_naming = { .take = take };
