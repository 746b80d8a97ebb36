#include "agent/runtime/v8/exports.h"

#include <elf.h>

#include "common/base/cursor.h"

#define CONSTANT_PREFIX "v8dbg_"
#define MAJOR_VERSION "_ZN2v88internal7Version6major_E"
#define MINOR_VERSION "_ZN2v88internal7Version6minor_E"

enum {
	STEP_SIZE = 2048 * sizeof(Elf64_Sym),
	MAX_NAME_SIZE = 256,
	MAX_TABLE_SIZE = 64 << 20,
	MAX_MATCHES = 4096,
};

struct V8Exports {
	const ElfImage *image;
	GHashTable *addresses; /* by name */
};

/* Gives the names by their offsets. */
static GHashTable *find_names(const ElfImage *image, const ElfSection *strings,
                              const char *const *prefixes)
{
	GHashTable *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (uint64_t at = 0; at < MIN(strings->size, MAX_TABLE_SIZE); at += STEP_SIZE) {
		size_t size = MIN(strings->size - at, STEP_SIZE + MAX_NAME_SIZE);
		g_autofree char *text = elf_image_read(image, strings->offset + at, size);

		for (const char *const *prefix = prefixes; text && *prefix; prefix++) {
			for (const char *name = text;
			     g_hash_table_size(names) < MAX_MATCHES &&
			     (name = memmem(name, text + size - name, *prefix, strlen(*prefix))) &&
			     name < text + STEP_SIZE;
			     name++)
				g_hash_table_insert(
					names, GSIZE_TO_POINTER(at + (name - text)),
					g_strndup(name, MIN(text + size - name, MAX_NAME_SIZE)));
		}
	}
	return names;
}

void v8_visit_symbols(const ElfImage *image, const char *table, const char *const *prefixes,
                      PrefixVisitor visit, void *context)
{
	const ElfSection *symbols = image->is_64_bit ? elf_image_section(image, table) : NULL;

	if (!symbols || symbols->link >= image->section_count)
		return;
	g_autoptr(GHashTable) names = find_names(image, &image->sections[symbols->link], prefixes);

	for (uint64_t at = 0; g_hash_table_size(names) && at < MIN(symbols->size, MAX_TABLE_SIZE);
	     at += STEP_SIZE) {
		size_t size = MIN(symbols->size - at, STEP_SIZE);
		g_autofree void *bytes = elf_image_read(image, symbols->offset + at, size);
		Cursor cursor = cursor_over(bytes, bytes ? size : 0);

		while (cursor_remaining(&cursor) >= sizeof(Elf64_Sym)) {
			Elf64_Sym symbol;

			memcpy(&symbol, cursor_bytes(&cursor, sizeof symbol), sizeof symbol);
			const char *name =
				g_hash_table_lookup(names, GUINT_TO_POINTER(symbol.st_name));

			if (name && symbol.st_shndx != SHN_UNDEF)
				visit(context, name, symbol.st_value);
		}
	}
}

static void add_export(void *addresses, const char *symbol, uint64_t address)
{
	bool is_constant = g_str_has_prefix(symbol, CONSTANT_PREFIX);
	char *name = g_strdup(symbol + (is_constant ? strlen(CONSTANT_PREFIX) : 0));
	char *last_part = g_strrstr(name, "__");

	if (last_part)
		*last_part = '\0';
	g_hash_table_insert(addresses, name, GSIZE_TO_POINTER(address));
}

V8Exports *v8_exports_read(const ElfImage *image)
{
	static const char *const prefixes[] = { CONSTANT_PREFIX, "_ZN2v88internal7Version6m",
		                                NULL };
	g_autoptr(V8Exports) exports = g_new(V8Exports, 1);

	exports->image = image;
	exports->addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	v8_visit_symbols(image, ".dynsym", prefixes, add_export, exports->addresses);
	return g_hash_table_size(exports->addresses) ? g_steal_pointer(&exports) : NULL;
}

void v8_exports_free(V8Exports *exports)
{
	if (!exports)
		return;
	g_hash_table_unref(exports->addresses);
	g_free(exports);
}

int32_t v8_exports_constant(const V8Exports *exports, const char *name)
{
	uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(exports->addresses, name));
	int32_t value = 0; /* a zero is not in the file */

	if (!address)
		return -1;
	elf_image_read_loaded(exports->image, address, &value, sizeof value);
	return value;
}

int32_t v8_exports_major_version(const V8Exports *exports)
{
	return v8_exports_constant(exports, MAJOR_VERSION);
}

int32_t v8_exports_minor_version(const V8Exports *exports)
{
	return v8_exports_constant(exports, MINOR_VERSION);
}
