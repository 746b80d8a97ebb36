#include "agent/source/heap/allocators/names.h"

#include <string.h>

enum { MAX_NAMES = 4096 };

static bool is_of_interest(const char *name)
{
	static const char *const starts[] = {
		"_Znw",
		"_Zna",
		"_Zdl",
		"_Zda",
		"_ZN8tcmalloc",
		"tc_",
		"mi_",
		"__dls3",
		"_rtld_global",
		"main_arena",
		"tcache_key",
		"__libc_early_init",
		"gnu_get_libc_version",
	};
	static const char *const parts[] = {
		"alloc", "free", "memalign", "emap_global", "extents_rtree", "tsd_nominal_tsds",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
		if (name[0] == starts[i][0] && g_str_has_prefix(name, starts[i]))
			return true;
	if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

/* .dynsym comes last, and so has the last word. */
static void note_symbol(void *names, const NamedSymbol *symbol)
{
	HeapName name = { symbol->address, symbol->size, symbol->dynamic_index };

	if (is_of_interest(symbol->name) && (name.address || name.dynamic_index) &&
	    g_hash_table_size(names) < (name.dynamic_index ? 2 * MAX_NAMES : MAX_NAMES))
		g_hash_table_insert(names, g_strdup(symbol->name), g_memdup2(&name, sizeof name));
}

void heap_names_read(HostModule *module)
{
	if (module->heap_names || !module_is_open(module) || !module->image->is_64_bit)
		return;
	module->heap_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	elf_visit_short_names(module->image, note_symbol, module->heap_names);
}

static const HeapName *look_up(const HostModule *module, const char *name)
{
	return module->heap_names ? g_hash_table_lookup(module->heap_names, name) : NULL;
}

const HeapName *heap_names_find(const HostModule *module, const char *name)
{
	const HeapName *found = look_up(module, name);

	return found && found->address ? found : NULL;
}

bool heap_names_imports(const HostModule *module, const char *name)
{
	const HeapName *found = look_up(module, name);

	return found && !found->address;
}

uint32_t heap_names_dynamic_index(const HostModule *module, const char *name)
{
	const HeapName *found = look_up(module, name);

	return found ? found->dynamic_index : 0;
}

const char *heap_names_ending_with(const HostModule *module, const char *ending)
{
	const char *name, *shortest = NULL;
	const HeapName *symbol;
	GHashTableIter iterator;

	if (!module->heap_names)
		return NULL;
	g_hash_table_iter_init(&iterator, module->heap_names);
	while (g_hash_table_iter_next(&iterator, (void **)&name, (void **)&symbol))
		if (symbol->address && g_str_has_suffix(name, ending) &&
		    (!shortest || strlen(name) < strlen(shortest)))
			shortest = name;
	return shortest;
}
