#include "converter/symbols/cross_check.h"

/* Past this many bytes searched, further names are taken on trust. */
enum { MAX_SEARCHED = 256 << 20 };

typedef struct {
	const ElfImage *image;
	char *text; /* .strtab, read when first needed */
	size_t size;
	size_t searched;
} AllSymbols;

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
static bool is_any_symbol(AllSymbols *all, const char *name)
{
	const ElfSection *section = elf_image_section(all->image, ".strtab");

	if (!all->text && section) {
		all->text = elf_image_read(all->image, section->offset, section->size);
		all->size = section->size;
	}
	all->searched += all->size;
	return !all->text || all->searched > MAX_SEARCHED || holds_name(all->text, all->size, name);
}

static bool agrees(const SourceFunction *function, const char *symbol, AllSymbols *all)
{
	const char *name = function->system_name;

	/*
	 * The two differ in how they spell a Go generic, the "·" in the name of a local Go type,
	 * and a C++ function with no mangled name.
	 */
	if (!symbol || holds_name(symbol, strlen(symbol) + 1, name) || strchr(name, '[') ||
	    strstr(name, "\u00b7") ||
	    g_str_has_prefix(symbol, "_Z") != g_str_has_prefix(name, "_Z"))
		return true;
	/* gcc's DWARF has one name for all variants of a constructor, and it is no symbol's. */
	return strstr(name, "C4") || strstr(name, "D4") || is_any_symbol(all, name);
}

Agreement cross_check_names(const Lookup *lookup, SourceMap *map)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	AllSymbols all = { .image = lookup->image };
	guint contradicted = 0;

	for (size_t i = 0; i < lookup->address_count; i++) {
		const ElfSymbol *symbol = symbol_table_find(lookup->symbols, lookup->addresses[i]);

		if (!symbol || map->starts[i] == map->starts[i + 1])
			continue;
		SourceFunction *function =
			g_array_index(map->frames, SourceFrame, map->starts[i]).function;
		if (!function || !g_hash_table_add(seen, function) ||
		    function->may_differ_from_symbol)
			continue;
		g_autofree char *name = symbol_table_name(lookup->symbols, symbol);

		function->is_contradicted = !agrees(function, name, &all);
		contradicted += function->is_contradicted;
	}
	g_free(all.text);
	if (contradicted == 0)
		return NAMES_AGREE;
	return contradicted * 2 > g_hash_table_size(seen) ? MOST_NAMES_DIFFER : SOME_NAMES_DIFFER;
}
