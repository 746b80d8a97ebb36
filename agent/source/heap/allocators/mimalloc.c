#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"

/* The standard functions are aliases of these, or jump to them. */
static const FunctionName own_functions[] = {
	{ "mi_free", HEAP_FREE, USE_OWN },
	{ "mi_free_size", HEAP_FREE, USE_OWN },
	{ "mi_free_aligned", HEAP_FREE, USE_OWN },
	{ "mi_free_size_aligned", HEAP_FREE, USE_OWN },
	{ "mi_malloc", HEAP_MALLOC, USE_OWN },
	{ "mi_zalloc", HEAP_MALLOC, USE_OWN },
	{ "mi_calloc", HEAP_CALLOC, USE_OWN },
	{ "mi_realloc", HEAP_REALLOC, USE_OWN },
	{ "mi_malloc_aligned", HEAP_MALLOC, USE_OWN },
	{ "mi_zalloc_aligned", HEAP_MALLOC, USE_OWN },
	{ "mi_realloc_aligned", HEAP_REALLOC, USE_OWN },
	{ "mi_new", HEAP_MALLOC, USE_OWN },
	{ "mi_new_nothrow", HEAP_MALLOC, USE_OWN },
	{ "mi_new_aligned", HEAP_MALLOC, USE_OWN },
	{ "mi_new_aligned_nothrow", HEAP_MALLOC, USE_OWN },
	{ "mi_posix_memalign", HEAP_POSIX_MEMALIGN, USE_OWN },
	{ "mi_aligned_alloc", HEAP_MEMALIGN, USE_OWN },
	{ "mi_memalign", HEAP_MEMALIGN, USE_OWN },
	{ "mi_valloc", HEAP_MALLOC, USE_OWN },
	{ "mi_pvalloc", HEAP_MALLOC, USE_OWN },
	{ 0 },
};

static char *recognize(const HostModule *module)
{
	return heap_names_find(module, "mi_free") ? g_strdup("") : NULL;
}

const Allocator mimalloc_allocator = {
	.name = "mimalloc",
	.recognize = recognize,
	.functions =
		(const FunctionName *const[]){ c_functions, cxx_operators, own_functions, NULL },
};
