/*
 * The JVM's own perf map has "long p.A.run(int)". Agents inside it write "Lp/A;::run" or
 * "p.A::run", with or without a signature, and may add the methods that are inlined:
 * "p.A::run->p.B::step".
 */
#include <string.h>

#include "common/jit/naming.h"
#include "common/runtime/jvm/names.h"

#define ARROW "->"

/* Gives the end of the names and separators that begin there. */
static const char *skip_names(const char *text, const char *separators)
{
	while (*text && (g_ascii_isalnum(*text) || *text & 0x80 || strchr("_$", *text) ||
	                 strchr(separators, *text)))
		text++;
	return text;
}

static char *join(const char *class, const char *class_end, const char *method, const char *end)
{
	g_autofree char *class_name = g_strndup(class, class_end - class);
	g_autofree char *method_name = g_strndup(method, end - method);

	return *class_name && *method_name ? java_method_name(class_name, method_name) : NULL;
}

static char *name_from_declaration(const char *name)
{
	const char *class = skip_names(name, "./[]");

	if (class == name || *class ++ != ' ')
		return NULL;
	const char *end = skip_names(class, "./+-<>"), *dot = memrchr(class, '.', end - class);

	if (!dot || *end != '(' || !g_str_equal(skip_names(end + 1, "./[], "), ")"))
		return NULL;
	return join(class, dot, dot + 1, end);
}

static char *name_from_agent(const char *name)
{
	const char *class_end = skip_names(name, "./+"), *method = class_end;
	bool is_descriptor = *name == 'L' && *method == ';';

	method += is_descriptor;
	if (g_str_has_prefix(method, "::"))
		method += strlen("::");
	/* With neither a descriptor nor a package, it could be C++. */
	if (!is_descriptor && (method == class_end || !memchr(name, '.', class_end - name)))
		return NULL;
	const char *end = skip_names(method, *method == '<' ? "<>" : "");

	if (*end && (*end != '(' || *skip_names(end, "()/;[")))
		return NULL;
	return join(name + is_descriptor, class_end, method, end);
}

static bool take(const char *name, JitFunction *function)
{
	function->name = name_from_declaration(name) ?: name_from_agent(name);
	return function->name;
}

/* The arrow is also C++'s operator, and stands before the result in many a signature. */
static char **split_inlined(const char *name, int most)
{
	if (!strstr(name, ARROW) || strchr(name, ' ') || strstr(name, "operator" ARROW))
		return NULL;
	g_auto(GStrv) methods = g_strsplit(name, ARROW, most);

	for (char **method = methods; *method; method++) {
		if (!strstr(*method, "::") && !strchr(*method, '.'))
			return NULL;
		char *shown = name_from_agent(*method);

		if (shown) {
			g_free(*method);
			*method = shown;
		}
	}
	return g_steal_pointer(&methods);
}

/* Several methods, with classes as the JVM spells them: "Lp/A;::run". */
static bool is_unmistakable(const char *name)
{
	g_auto(GStrv) methods = strstr(name, ";::") ? split_inlined(name, -1) : NULL;

	return methods != NULL;
}

const JitNaming jvm_jit_naming = { .take = take,
	                           .split_inlined = split_inlined,
	                           .is_unmistakable = is_unmistakable };
