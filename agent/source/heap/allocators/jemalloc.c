#include <string.h>

#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"

static const FunctionName own_functions[] = {
	{ "sdallocx", HEAP_FREE, USE_OWN },
	{ "dallocx", HEAP_FREE, USE_OWN },
	{ "mallocx", HEAP_MALLOC, USE_OWN },
	{ "rallocx", HEAP_REALLOC, USE_OWN },
	{ 0 },
};

/* A build may have any prefix: je_ in Redis, _rjem_ in Rust. */
static char *recognize(const HostModule *module)
{
	const char *name = heap_names_ending_with(module, "mallocx");

	return name ? g_strndup(name, strlen(name) - strlen("mallocx")) : NULL;
}

const Allocator jemalloc_allocator = {
	.name = "jemalloc",
	.recognize = recognize,
	.functions =
		(const FunctionName *const[]){ c_functions, cxx_operators, own_functions, NULL },
};
