#include "agent/runtime/jvm/vm_structs.h"

#include "common/elf/symbols.h"

enum { MAX_ENTRIES = 4096, MAX_NAME_SIZE = 128, PAGE_BYTES = 4096, MAX_PAGES = 1024 };

enum {
	FIELDS,
	FIELD_STRIDE,
	FIELD_TYPE,
	FIELD_NAME,
	FIELD_IS_STATIC,
	FIELD_OFFSET,
	FIELD_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
};

static const char *const symbol_names[VM_STRUCTS_SYMBOL_COUNT] = {
	[FIELDS] = "gHotSpotVMStructs",
	[FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[FIELD_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[TYPES] = "gHotSpotVMTypes",
	[TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

/* Thousands of small reads hit some dozens of pages. */
typedef struct {
	ProcessMemory *memory;
	GHashTable *pages;
	uint64_t last_address;
	const uint8_t *last_page; /* NULL if it cannot be read */
} Reader;

VmStructsSymbols *vm_structs_symbols_find(const ElfImage *image)
{
	VmStructsSymbols symbols;

	for (size_t i = 0; i < VM_STRUCTS_SYMBOL_COUNT; i++)
		if (!(symbols.addresses[i] = symbol_address_by_name(image, symbol_names[i])))
			return NULL;
	return g_memdup2(&symbols, sizeof symbols);
}

/* Gives 0 if it fails. */
static uint8_t read_byte(Reader *reader, uint64_t address)
{
	uint64_t start = address - address % PAGE_BYTES;
	void *key = GSIZE_TO_POINTER(start), *page = NULL;

	if (start != reader->last_address) {
		if (!g_hash_table_lookup_extended(reader->pages, key, NULL, &page) &&
		    g_hash_table_size(reader->pages) < MAX_PAGES) {
			page = process_memory_copy(reader->memory, start, PAGE_BYTES);
			g_hash_table_insert(reader->pages, key, page);
		}
		reader->last_address = start;
		reader->last_page = page;
	}
	return reader->last_page ? reader->last_page[address - start] : 0;
}

static uint64_t read_word(Reader *reader, uint64_t address)
{
	uint64_t word = 0;

	for (size_t i = 0; i < sizeof word; i++)
		word |= (uint64_t)read_byte(reader, address + i) << i * 8;
	return word;
}

/* Appends the text that the word there points to. False if that is empty. */
static bool read_name(Reader *reader, uint64_t pointer, GString *name)
{
	uint64_t text = read_word(reader, pointer);
	size_t size = 0;

	for (uint8_t byte; size < MAX_NAME_SIZE && (byte = read_byte(reader, text + size)); size++)
		g_string_append_c(name, (char)byte);
	return size;
}

GHashTable *vm_structs_read(ProcessMemory *memory, const VmStructsSymbols *symbols, uint64_t bias)
{
	GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GString) name = g_string_new(NULL);
	Reader reader = { memory, pages, 0, NULL };
	uint64_t values[VM_STRUCTS_SYMBOL_COUNT];

	for (size_t i = 0; i < VM_STRUCTS_SYMBOL_COUNT; i++)
		values[i] = read_word(&reader, symbols->addresses[i] + bias);
	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		uint64_t entry = values[FIELDS] + i * values[FIELD_STRIDE];
		bool is_static = read_byte(&reader, entry + values[FIELD_IS_STATIC]);
		uint64_t value = read_word(
			&reader, entry + values[is_static ? FIELD_ADDRESS : FIELD_OFFSET]);

		if (!read_name(&reader, entry + values[FIELD_TYPE], g_string_truncate(name, 0)) ||
		    !read_name(&reader, entry + values[FIELD_NAME], g_string_append(name, "::")))
			break;
		g_hash_table_insert(table, g_strdup(name->str), GSIZE_TO_POINTER(value));
	}
	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		uint64_t entry = values[TYPES] + i * values[TYPE_STRIDE];

		if (!read_name(&reader, entry + values[TYPE_NAME], g_string_truncate(name, 0)))
			break;
		g_hash_table_insert(
			table, g_strdup(name->str),
			GSIZE_TO_POINTER(read_word(&reader, entry + values[TYPE_SIZE])));
	}
	return table;
}
