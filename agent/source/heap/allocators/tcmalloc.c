#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"

static const FunctionName own_functions[] = {
	{ "tc_free", HEAP_FREE, USE_OWN },
	{ "tc_free_sized", HEAP_FREE, USE_OWN },
	{ "tc_delete", HEAP_FREE, USE_OWN },
	{ "tc_malloc", HEAP_MALLOC, USE_OWN },
	{ "tc_new", HEAP_MALLOC, USE_OWN },
	{ "tc_calloc", HEAP_CALLOC, USE_OWN },
	{ "tc_realloc", HEAP_REALLOC, USE_OWN },
	{ "tc_malloc_skip_new_handler", HEAP_MALLOC, USE_OWN },
	{ "tc_memalign", HEAP_MEMALIGN, USE_OWN },
	{ "tc_posix_memalign", HEAP_POSIX_MEMALIGN, USE_OWN },
	{ 0 },
};

static char *recognize(const HostModule *module)
{
	return heap_names_find(module, "tc_malloc") ? g_strdup("") : NULL;
}

const Allocator tcmalloc_allocator = {
	.name = "tcmalloc",
	.recognize = recognize,
	.functions =
		(const FunctionName *const[]){ c_functions, cxx_operators, own_functions, NULL },
};
