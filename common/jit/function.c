#include "common/jit/function.h"

extern const JitNaming beam_jit_naming, jvm_jit_naming, v8_jit_naming;

static const JitNaming *const namings[] = { &v8_jit_naming, &beam_jit_naming, &jvm_jit_naming };

void jit_function_init(JitFunction *function, const JitCode *code)
{
	bool is_taken = false;

	*function = (JitFunction){ 0 };
	for (size_t i = 0; !is_taken && i < G_N_ELEMENTS(namings); i++)
		is_taken = namings[i]->take && namings[i]->take(code->name, function);
	if (!is_taken)
		function->name = g_strdup(code->name);
	if (!function->file) {
		function->file = g_strdup(code->file);
		function->line = code->line;
	}
}

void jit_function_clear(JitFunction *function)
{
	g_free(function->name);
	g_free(function->file);
	g_free(function->module);
}

char **jit_name_split_inlined(const char *name, int most)
{
	char **names = NULL;

	for (size_t i = 0; !names && i < G_N_ELEMENTS(namings); i++)
		names = namings[i]->split_inlined ? namings[i]->split_inlined(name, most) : NULL;
	return names;
}

bool jit_name_is_unmistakable(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(namings); i++)
		if (namings[i]->is_unmistakable && namings[i]->is_unmistakable(name))
			return true;
	return false;
}
