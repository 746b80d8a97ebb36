#include "agent/source/heap/mapping_calls.h"

#include <string.h>

enum { MAX_REMEMBERED_MODULES = 256 };

GHashTable *mapping_calls_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static const GArray *recall_functions(GHashTable *known, const HostModule *module)
{
	static const struct {
		const char *name;
		enum heap_call call;
	} CALLS[] = { { "mremap", HEAP_REMAP }, { "mmap", HEAP_MAP }, { "munmap", HEAP_UNMAP } };
	GArray *functions = g_hash_table_lookup(known, GUINT_TO_POINTER(module->id));

	if (functions)
		return functions;
	if (g_hash_table_size(known) == MAX_REMEMBERED_MODULES)
		g_hash_table_remove_all(known);
	functions = g_array_new(FALSE, FALSE, sizeof(HeapFunction));
	for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++) {
		HeapFunction function = { symbol_address_by_name(module->image, CALLS[i].name),
			                  CALLS[i].call };

		if (function.address)
			g_array_append_val(functions, function);
	}
	g_hash_table_insert(known, GUINT_TO_POINTER(module->id), functions);
	return functions;
}

static FoundAllocator *allocator_in(const GArray *allocators, uint32_t module)
{
	for (guint i = 0; i < allocators->len; i++)
		if (g_array_index(allocators, FoundAllocator, i).module->id == module)
			return &g_array_index(allocators, FoundAllocator, i);
	return NULL;
}

static bool is_c_library(const HostModule *module)
{
	g_autofree char *name = g_path_get_basename(module->path);

	return g_str_has_prefix(name, "libc.") || g_str_has_prefix(name, "libc-2") ||
	       g_str_has_prefix(name, "ld-musl");
}

void mapping_calls_plan(GHashTable *known, const Process *process, const GArray *allocators,
                        GHashTable *places, ProbePlan *plan)
{
	g_autoptr(GHashTable) planned = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < process->space.mappings->len; i++) {
		HostModule *module = g_array_index(process->space.mappings, Mapping, i).module;

		if (module_is_open(module) &&
		    (allocator_in(allocators, module->id) || is_c_library(module)) &&
		    g_hash_table_add(planned, module))
			probe_plan_add(plan, places, module, recall_functions(known, module));
	}
}

bool mapping_is_for_allocator(const SampleToWrite *sample, const GArray *allocators)
{
	for (const FrameKey *frame = sample->frames; frame < sample->frames + sample->frame_count;
	     frame++) {
		FoundAllocator *allocator = allocator_in(allocators, frame->module);
		uint64_t address;

		if (!allocator)
			return false;
		if (!module_address_of(allocator->module, frame->address - 1, &address) ||
		    allocator_has_code(allocator, address))
			return true;
	}
	return false;
}
