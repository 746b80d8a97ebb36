/* V8's names: "JS:*parse /app.js:12:3", "JS:wasm-function[3]-3-liftoff". */
#include <string.h>

#include "common/jit/naming.h"
#include "common/runtime/v8/names.h"

/* Cuts the separator and a number off the end, if they are there. */
static bool cut_number(char *text, char separator, uint32_t *number)
{
	char *last = strrchr(text, separator);
	guint64 value;

	if (!last || !g_ascii_string_to_unsigned(last + 1, 10, 0, UINT32_MAX, &value, NULL))
		return false;
	*last = '\0';
	*number = value;
	return true;
}

/* NAME-INDEX-TIER, where NAME is wasm-function[INDEX] if the module has no names. */
static bool cut_wasm_tier(char *name)
{
	uint32_t index;

	if (!g_str_has_suffix(name, "-liftoff") && !g_str_has_suffix(name, "-turbofan"))
		return false;
	*strrchr(name, '-') = '\0';
	cut_number(name, '-', &index);
	return true;
}

/* Both a name ("get size") and a path can hold spaces, so look for how a path begins. */
static char *space_before_script(char *text)
{
	for (char *space = strchr(text, ' '); space; space = strchr(space + 1, ' '))
		if (space[1] == '/' || g_uri_peek_scheme(space + 1))
			return space;
	return strrchr(text, ' ');
}

/* Newer versions add an o for code that took over a running loop, and a ' for one closure's own. */
static const char *after_tier(const char *text)
{
	const char *mark = text + (*text == 'o');

	if (*mark == '+' || *mark == '*')
		return mark + 1 + (mark[1] == '\'');
	return text + (*text == '~' || *text == '^');
}

/* After the tag: a mark for the tier, then NAME SCRIPT:LINE:COLUMN, where NAME may be empty. */
static void take_after_tag(JitFunction *function, const char *rest)
{
	char *name = function->name = g_strdup(after_tier(rest));
	char *space = cut_wasm_tier(name) ? NULL : space_before_script(name);

	if (!space)
		return;
	*space = '\0';
	if (cut_number(space + 1, ':', &function->line))
		cut_number(space + 1, ':', &function->line);
	function->file = g_strdup(space + 1);
	if (!*name) {
		function->name = v8_anonymous_name(function->file, function->line);
		g_free(name);
	}
}

/* NULL also if nothing follows, or if the colon is one of two, as in C++. */
static const char *after_tag(const char *name)
{
	static const char *const tags[] = { "JS:",   "LazyCompile:", "Function:",
		                            "Eval:", "Script:",      "InterpretedFunction:" };

	for (size_t i = 0; i < G_N_ELEMENTS(tags); i++)
		if (g_str_has_prefix(name, tags[i]) && !strchr(":", name[strlen(tags[i])]))
			return name + strlen(tags[i]);
	return NULL;
}

static bool take(const char *name, JitFunction *function)
{
	const char *rest = after_tag(name);

	if (rest)
		take_after_tag(function, rest);
	return rest != NULL;
}

const JitNaming v8_jit_naming = { .take = take };
