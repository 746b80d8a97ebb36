#include "converter/symbols/recorded_names.h"

#include "converter/symbols/demangle/demangle.h"

/* A recorded name that is not the first choice of the file's table. */
typedef struct {
	RecordedName recorded;
	bool is_named;     /* some symbol of the file is for that code */
	bool is_confirmed; /* and one of them has that name */
} Doubt;

/*
 * Go has its names in loaded sections too, spelled otherwise, and there the build ID covers them.
 */
static bool is_go(const ElfImage *image)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (g_str_has_suffix(image->sections[i].name, ".gopclntab") ||
		    g_str_equal(image->sections[i].name, ".go.buildinfo"))
			return true;
	return false;
}

static int compare_doubts(const void *left, const void *right)
{
	uint64_t a = ((const Doubt *)left)->recorded.address,
		 b = ((const Doubt *)right)->recorded.address;

	return (a > b) - (a < b);
}

static GArray *list_doubts(const GArray *recorded, const SymbolTable *symbols)
{
	GArray *doubts = g_array_new(FALSE, FALSE, sizeof(Doubt));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < recorded->len; i++) {
		RecordedName name = g_array_index(recorded, RecordedName, i);
		const ElfSymbol *symbol = symbol_table_find(symbols, name.address);

		/* Linkers have their own names for stubs, and the model mends what is not UTF-8. */
		if (!symbol || g_hash_table_lookup(seen, symbol) == name.symbol ||
		    g_str_has_suffix(name.symbol, "@plt") || strstr(name.symbol, "\uFFFD"))
			continue;
		g_autofree char *own = symbol_table_name(symbols, symbol);

		g_hash_table_insert(seen, (void *)symbol, (void *)name.symbol);
		if (own && !g_str_equal(own, name.symbol))
			g_array_append_vals(doubts, &(Doubt){ .recorded = name }, 1);
	}
	g_array_sort(doubts, compare_doubts);
	return doubts;
}

static guint first_doubt_from(const GArray *doubts, uint64_t address)
{
	guint low = 0, high = doubts->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (g_array_index(doubts, Doubt, middle).recorded.address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void hear_symbol(void *doubts, const char *name, const ElfSymbol *symbol)
{
	const GArray *all = doubts;
	uint64_t reach = symbol->size ?: MAX_UNSIZED_REACH;

	for (guint i = first_doubt_from(all, symbol->address); i < all->len; i++) {
		Doubt *doubt = &g_array_index(all, Doubt, i);

		if (doubt->recorded.address - symbol->address >= reach)
			break;
		doubt->is_confirmed |= g_str_equal(name, doubt->recorded.symbol);
		/* What follows a label may be a function whose symbol was stripped. */
		doubt->is_named |=
			symbol->size || (uint32_t)symbol->address == doubt->recorded.start;
	}
}

char *recorded_names_contradiction(const GArray *recorded, const ElfImage *image,
                                   const SymbolTable *symbols)
{
	/* .dynsym is loaded, and so it is under the build ID. */
	if (!symbol_table_is_full(symbols) || is_go(image))
		return NULL;
	g_autoptr(GArray) doubts = list_doubts(recorded, symbols);

	if (doubts->len)
		elf_visit_code_symbols(image, hear_symbol, doubts);
	for (guint i = 0; i < doubts->len; i++) {
		Doubt doubt = g_array_index(doubts, Doubt, i);

		if (doubt.is_confirmed || !doubt.is_named)
			continue;
		g_autofree char *symbol = symbol_table_name(
			symbols, symbol_table_find(symbols, doubt.recorded.address));
		g_autofree char *own = demangle(symbol ?: "");
		g_autofree char *other = demangle(doubt.recorded.symbol);

		return g_strdup_printf(
			"it has the same build ID, but %.200s where the recording has %.200s", own,
			other);
	}
	return NULL;
}
