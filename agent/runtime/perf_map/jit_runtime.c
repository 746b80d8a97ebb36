#include "agent/runtime/perf_map/jit_runtime.h"

#include <stdbool.h>
#include <string.h>

#define ERLANG_PROLOGUE "-CodeInfoPrologue"
#define ERLANG_SHARED_CODE "global::"

/* In a perf map, but not in a jitdump, it begins with a dollar sign. */
static const char *erlang_name(const JitCode *code)
{
	return code->name + (*code->name == '$');
}

/* lists:map/2, 'Elixir.Enum':map/2-CodeInfoPrologue, lists::codeHeader */
static void take_erlang_name(JitFunction *function, const char *name)
{
	size_t size = strlen(name);
	bool is_quoted = *name == '\'';
	const char *module_end = strstr(name + is_quoted, is_quoted ? "':" : ":");

	if (g_str_has_suffix(name, ERLANG_PROLOGUE))
		size -= strlen(ERLANG_PROLOGUE);
	function->name = g_strndup(name, size);
	if (module_end && !g_str_has_prefix(name, ERLANG_SHARED_CODE))
		function->module = g_strndup(name + is_quoted, module_end - name - is_quoted);
}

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

/* After the tag: a mark for the tier, then NAME SCRIPT:LINE:COLUMN, where NAME may be empty. */
static void take_v8_name(JitFunction *function, const char *rest)
{
	char *name = function->name = g_strdup(rest + (*rest && strchr("~^+*", *rest)));
	char *space = cut_wasm_tier(name) ? NULL : space_before_script(name);

	if (!space)
		return;
	*space = '\0';
	if (cut_number(space + 1, ':', &function->line))
		cut_number(space + 1, ':', &function->line);
	function->file = g_strdup(space + 1);
	if (!*name) {
		g_autofree char *script = g_path_get_basename(function->file);

		function->name = g_strdup_printf("(anonymous %s:%u)", script, function->line);
		g_free(name);
	}
}

/* NULL also if nothing follows, or if the colon is one of two, as in C++. */
static const char *after_v8_tag(const char *name)
{
	static const char *const tags[] = { "JS:",   "LazyCompile:", "Function:",
		                            "Eval:", "Script:",      "InterpretedFunction:" };

	for (size_t i = 0; i < G_N_ELEMENTS(tags); i++)
		if (g_str_has_prefix(name, tags[i]) && !strchr(":", name[strlen(tags[i])]))
			return name + strlen(tags[i]);
	return NULL;
}

void jit_function_init(JitFunction *function, JitRuntime runtime, const JitCode *code)
{
	const char *v8_name = after_v8_tag(code->name);

	*function = (JitFunction){ 0 };
	if (runtime == RUNTIME_ERLANG)
		take_erlang_name(function, erlang_name(code));
	else if (v8_name)
		take_v8_name(function, v8_name);
	else
		function->name = g_strdup(code->name);
	/* Erlang gives a prologue no source, which would make it a function of its own. */
	if (!function->file) {
		function->file = g_strdup(runtime == RUNTIME_ERLANG ? "" : code->file);
		function->line = runtime == RUNTIME_ERLANG ? 0 : code->line;
	}
}

void jit_function_clear(JitFunction *function)
{
	g_free(function->name);
	g_free(function->file);
	g_free(function->module);
}
