#include "agent/runtime/perf_map/dialect.h"

#include <string.h>

const JitDialect *jit_dialect_of(const Process *process)
{
	static const JitDialect plain = { 0 };
	const GArray *mappings = process->space.mappings;

	for (guint i = 0; i < mappings->len; i++) {
		const Runtime *runtime = g_array_index(mappings, Mapping, i).module->runtime;

		if (runtime && runtime->dialect)
			return runtime->dialect;
	}
	return &plain;
}

/* Whether a word of the entry matches. True if there is nothing to read, as then none is ruled
 * out. */
static bool may_have_word(pid_t pid, const char *entry, const char *pattern)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, entry);
	g_autofree char *words = NULL;
	size_t size;

	if (!g_file_get_contents(path, &words, &size, NULL) ||
	    (!size && g_str_equal(entry, "cmdline")))
		return true;
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	for (size_t at = 0; at < size; at += strlen(words + at) + 1)
		if (g_regex_match(regex, words + at, 0, NULL))
			return true;
	return false;
}

bool jit_dialect_lacks_stack_flag(const JitDialect *dialect, pid_t pid)
{
	return dialect->stack_flag && !may_have_word(pid, "cmdline", dialect->stack_flag) &&
	       !may_have_word(pid, "environ", dialect->stack_flag);
}
