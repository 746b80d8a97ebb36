#include "converter/runtime/runtimes.h"

#include <glib.h>
#include <string.h>

extern const KnownRuntime known_beam, known_dotnet, known_jvm, known_lua, known_luajit, known_perl,
	known_php, known_python, known_ruby, known_v8;

static const KnownRuntime any_generated_code = {
	.what = "generated code that has no names",
	.cure = "have its runtime write a perf map or a jitdump",
	.compiles = true,
};

const KnownRuntime *const known_runtimes[] = {
	&known_ruby,   &known_php,  &known_perl, &known_luajit, &known_lua,          &known_dotnet,
	&known_python, &known_beam, &known_jvm,  &known_v8,     &any_generated_code,
};

const size_t known_runtime_count = G_N_ELEMENTS(known_runtimes);

G_STATIC_ASSERT(G_N_ELEMENTS(known_runtimes) <= MAX_KNOWN_RUNTIMES);

const char INTERPRETER_FRAMES_HELP[] = "keep a runtime's own native frames";
const char JIT_FRAME_POINTER_CURE[] = "if this is common, have its runtime keep frame pointers";

const KnownRuntime *runtimes_running(const char *path)
{
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < known_runtime_count; i++)
		if (g_strv_contains(known_runtimes[i]->source_suffixes, dot + 1))
			return known_runtimes[i];
	return NULL;
}

const Chore *runtimes_chore_marked_by(const char *name)
{
	for (size_t i = 0; i < known_runtime_count; i++)
		for (const Chore *chore = known_runtimes[i]->chores; chore && chore->kind; chore++)
			if (g_str_equal(name, chore->mark))
				return chore;
	return NULL;
}

/* A symbol may have a suffix from the compiler, such as .cold or .lto_priv.0, or parameters. */
static bool is_copy_of(const char *name, const char *function)
{
	size_t length = strlen(function);

	return !strncmp(name, function, length) && strchr(".(", name[length]);
}

const Chore *runtimes_chore_done_by(const char *symbol)
{
	for (size_t i = 0; i < known_runtime_count; i++)
		for (const Chore *chore = known_runtimes[i]->chores; chore && chore->kind; chore++)
			if (is_copy_of(symbol, chore->function))
				return chore;
	return NULL;
}
