#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"

/* calloc() and the other aligned forms call these. */
static const FunctionName functions[] = {
	{ "free", HEAP_FREE, USE_BASIC },
	{ "malloc", HEAP_MALLOC, USE_BASIC },
	{ "realloc", HEAP_REALLOC, USE_BASIC },
	{ "aligned_alloc", HEAP_MEMALIGN, USE_BASIC },
	{ 0 },
};

static char *recognize(const HostModule *module)
{
	bool is_musl =
		heap_names_find(module, "__dls3") || heap_names_find(module, "__malloc_context");

	return is_musl ? g_strdup("") : NULL;
}

const Allocator musl_allocator = {
	.name = "musl",
	.recognize = recognize,
	.functions = (const FunctionName *const[]){ functions, NULL },
};
