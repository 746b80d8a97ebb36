#include "converter/symbols/cross_check.h"

/* Symbols that were renamed after compiling are no damage, so a few functions may differ. */
enum { MAX_STRANGERS_IN_100 = 5 };

/* Allows a prefix, as objcopy adds, and a suffix such as .cold or Go's .abi0. */
static bool holds_name(const char *text, size_t size, const char *name)
{
	const char *end = text + size;
	size_t length = strlen(name);

	for (const char *at = text; (at = memmem(at, end - at, name, length)) && at + length < end;
	     at++)
		if (at[length] == '\0' || at[length] == '.' || at[length] == '@')
			return true;
	return false;
}

/* Aliases and folded functions have a symbol too, but it is not the one that names the address. */
static bool is_any_symbol(const ElfImage *image, GBytes **all_names, const char *name)
{
	const ElfSection *section = elf_image_section(image, ".strtab");

	if (!*all_names && section) {
		void *bytes = elf_image_read(image, section->offset, section->size);

		*all_names = bytes ? g_bytes_new_take(bytes, section->size) : NULL;
	}
	return !*all_names ||
	       holds_name(g_bytes_get_data(*all_names, NULL), g_bytes_get_size(*all_names), name);
}

/* A C++ function with no mangled name, and a Go generic, are spelled differently in the two. */
static bool can_compare(const SourceFunction *function, const char *symbol)
{
	return symbol && !strchr(function->system_name, '[') &&
	       g_str_has_prefix(symbol, "_Z") == g_str_has_prefix(function->system_name, "_Z");
}

bool cross_check_names(const Lookup *lookup, const SourceMap *map)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GBytes) all_names = NULL;
	size_t strangers = 0;

	for (size_t i = 0; i < lookup->address_count; i++) {
		const ElfSymbol *symbol = symbol_table_find(lookup->symbols, lookup->addresses[i]);

		if (!symbol || map->starts[i] == map->starts[i + 1])
			continue;
		const SourceFunction *function =
			g_array_index(map->frames, SourceFrame, map->starts[i]).function;
		if (!function || !g_hash_table_add(seen, (void *)function))
			continue;
		g_autofree char *name = symbol_table_name(lookup->symbols, symbol);

		strangers += can_compare(function, name) &&
		             !holds_name(name, strlen(name) + 1, function->system_name) &&
		             !is_any_symbol(lookup->image, &all_names, function->system_name);
	}
	return strangers * 100 <= (size_t)g_hash_table_size(seen) * MAX_STRANGERS_IN_100;
}
