#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"

static char *recognize(const HostModule *module)
{
	bool is_glibc = heap_names_find(module, "main_arena") ||
	                (heap_names_find(module, "gnu_get_libc_version") &&
	                 heap_names_find(module, "__libc_malloc"));

	return is_glibc ? g_strdup("") : NULL;
}

const Allocator glibc_allocator = {
	.name = "glibc",
	.recognize = recognize,
	.functions = (const FunctionName *const[]){ c_functions, NULL },
};
