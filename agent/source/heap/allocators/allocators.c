#include "agent/source/heap/allocators/functions.h"
#include "agent/source/heap/allocators/names.h"
#include "agent/source/heap/allocators/own_code.h"

/* A static program may have a C library's mark beside another allocator, so those come last. */
static const Allocator *const allocators[] = {
	&jemalloc_allocator, &tcmalloc_allocator, &mimalloc_allocator,
	&glibc_allocator,    &musl_allocator,
};

/* Whatever else has taken the place of malloc(). */
static const Allocator other_allocator = {
	.name = "an unknown allocator",
	.functions = (const FunctionName *const[]){ c_functions, cxx_operators, NULL },
};

typedef struct {
	const Process *process;
	Linkage linkage;
	GArray *found;
} Search;

static void clear_found(void *element)
{
	FoundAllocator *found = element;

	g_clear_pointer(&found->functions, g_array_unref);
	g_clear_pointer(&found->own_functions, g_hash_table_unref);
	if (found->state && found->allocator->clear_state)
		found->allocator->clear_state(found->state);
	g_clear_pointer(&found->state, g_free);
}

static bool exports_malloc(const HostModule *module, const char *prefix)
{
	g_autofree char *name = g_strconcat(prefix, "malloc", NULL);

	return heap_names_find(module, name) && heap_names_dynamic_index(module, name);
}

static void add(Search *search, const LinkedFile *file, const Allocator *allocator,
                const char *prefix)
{
	linkage_wake(search->process, file->module);
	FoundAllocator found = {
		.allocator = allocator,
		.module = file->module,
		.is_linked_in =
			file->module->is_executable || !exports_malloc(file->module, prefix),
		.bias = file->bias,
		.functions = heap_functions_choose(&search->linkage, file, allocator, prefix),
	};

	if (found.functions->len)
		g_array_append_val(search->found, found);
	else
		clear_found(&found);
}

static void search_file(Search *search, const LinkedFile *file)
{
	bool has_malloc = heap_names_find(file->module, "malloc");
	bool is_malloc_known = false;

	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++) {
		g_autofree char *prefix = allocators[i]->recognize(file->module);

		if (!prefix || (!*prefix && is_malloc_known))
			continue;
		is_malloc_known |= !*prefix;
		add(search, file, allocators[i], prefix);
	}
	/* A program that exports no malloc() uses its own only for itself. */
	if (has_malloc && !is_malloc_known &&
	    (file == search->linkage.serving || file->module->is_executable))
		add(search, file, &other_allocator, "");
}

GArray *allocators_find(const Process *process)
{
	Search search = { process, .found = g_array_new(FALSE, FALSE, sizeof(FoundAllocator)) };

	g_array_set_clear_func(search.found, clear_found);
	linkage_read(&search.linkage, process);
	for (guint i = 0; i < search.linkage.files->len; i++)
		search_file(&search, &g_array_index(search.linkage.files, LinkedFile, i));
	linkage_clear(&search.linkage);
	return search.found;
}

const char *allocator_name(const FoundAllocator *found)
{
	return found->allocator->name;
}

bool allocator_has_code(FoundAllocator *found, uint64_t address)
{
	if (!found->is_linked_in)
		return true;
	if (!module_is_open(found->module))
		return false;
	if (!found->own_functions)
		found->own_functions = own_code_find(found->module, found->functions);
	const ElfSymbol *function = symbol_table_find(module_symbols(found->module), address);

	return function &&
	       g_hash_table_contains(found->own_functions, GSIZE_TO_POINTER(function->address));
}

ObjectState allocator_look(FoundAllocator *found, ProcessMemory *memory, uint64_t address,
                           uint64_t size)
{
	if (!found->allocator->look)
		return OBJECT_UNKNOWN;
	if (!found->state)
		found->state = g_malloc0(found->allocator->state_size);
	bool had_failed = memory->failed;
	ObjectState state = found->allocator->look(found, memory, address, size);

	/* The books change between two reads, and a live object's may then not add up. */
	if (state == OBJECT_FREE)
		state = found->allocator->look(found, memory, address, size);
	memory->failed = had_failed;
	return memory->is_denied || !memory->thread ? OBJECT_UNKNOWN : state;
}
