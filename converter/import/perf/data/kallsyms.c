#include "converter/import/perf/data/kallsyms.h"

#include <string.h>

struct Kallsyms {
	char *text;
	GArray *symbols; /* by address */
};

static int compare_addresses(const void *left, const void *right)
{
	const KernelSymbol *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* ADDRESS TYPE NAME, and perhaps a tab and a module. */
static void add_line(Kallsyms *symbols, char *line)
{
	KernelSymbol symbol = { .address = g_ascii_strtoull(line, &line, 16) };

	if (!symbol.address || strnlen(line, 4) < 4)
		return;
	char *name = line + 3, *tab = strchr(name, '\t');

	if (tab) {
		*tab = '\0';
		symbol.module = tab + 1;
	}
	if (strchr("tTwW", line[1]))
		symbol.name = name;
	g_array_append_val(symbols->symbols, symbol);
}

Kallsyms *kallsyms_load(const char *path)
{
	g_autoptr(Kallsyms) symbols = g_new0(Kallsyms, 1);

	symbols->symbols = g_array_new(FALSE, FALSE, sizeof(KernelSymbol));
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
	    !g_file_get_contents(path, &symbols->text, NULL, NULL))
		return NULL;
	for (char *rest = symbols->text; rest;)
		add_line(symbols, strsep(&rest, "\n"));
	g_array_sort(symbols->symbols, compare_addresses);
	return symbols->symbols->len ? g_steal_pointer(&symbols) : NULL;
}

void kallsyms_free(Kallsyms *symbols)
{
	if (!symbols)
		return;
	g_free(symbols->text);
	g_array_unref(symbols->symbols);
	g_free(symbols);
}

uint64_t kallsyms_address_of(const Kallsyms *symbols, const char *name)
{
	for (guint i = 0; i < symbols->symbols->len; i++) {
		const KernelSymbol *symbol = &g_array_index(symbols->symbols, KernelSymbol, i);

		if (g_strcmp0(symbol->name, name) == 0)
			return symbol->address;
	}
	return 0;
}

const KernelSymbol *kallsyms_find(const Kallsyms *symbols, uint64_t address)
{
	const KernelSymbol *all = &g_array_index(symbols->symbols, KernelSymbol, 0);
	guint low = 0, high = symbols->symbols->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (all[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && all[low - 1].name ? &all[low - 1] : NULL;
}
