/* Java's perf-map-agent names compiled code by the methods that it inlines: "A::run->B::step". */
#include <string.h>

#include "common/jit/naming.h"

#define ARROW "->"

/* The arrow is also C++'s operator, and stands before the result in many a signature. */
static char **split_inlined(const char *name, int most)
{
	if (!strstr(name, ARROW) || strchr(name, ' ') || strstr(name, "operator" ARROW))
		return NULL;
	g_auto(GStrv) methods = g_strsplit(name, ARROW, most);

	for (char **method = methods; *method; method++)
		if (!strstr(*method, "::") && !strchr(*method, '.'))
			return NULL;
	return g_steal_pointer(&methods);
}

/* Several methods, with classes as the JVM spells them: "Lp/A;::run". */
static bool is_unmistakable(const char *name)
{
	g_auto(GStrv) methods = strstr(name, ";::") ? split_inlined(name, -1) : NULL;

	return methods != NULL;
}

const JitNaming jvm_jit_naming = { .split_inlined = split_inlined,
	                           .is_unmistakable = is_unmistakable };
