#include "common/elf/symbols.h"

#include <elf.h>
#include <stdlib.h>

#include "common/base/cursor.h"
#include "common/base/fd.h"
#include "common/elf/stubs.h"

enum {
	MAX_SYMBOLS = 8 << 20,
	MAX_NAME_LENGTH = 4096,
	MAX_SEARCHED_SIZE = 16 << 20, /* of a table that is searched by name */
	SYMBOLS_PER_READ = 2048,
	NAMES_PER_PASS = 4 << 20, /* in bytes */
	MAX_PASSES = 64,
};

/* In a symbol's name: the rest is the index in .dynsym of the function that this stub leads to. */
#define NAME_OF_STUB 0x80000000U

struct SymbolTable {
	const ElfImage *image;
	const ElfSection *names;
	ElfSymbol *symbols;
	size_t count;
	bool is_full;
};

typedef struct {
	ElfSymbol symbol;
	uint16_t section;
	uint16_t rank; /* of several symbols at one address, the lowest rank names it */
	bool is_function;
} Candidate;

static const ElfSection *section_of_type(const ElfImage *image, uint32_t type)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (image->sections[i].type == type &&
		    image->sections[i].link < image->section_count)
			return &image->sections[i];
	return NULL;
}

static Elf64_Sym read_symbol(Cursor *cursor, bool is_64_bit)
{
	Elf64_Sym symbol = { .st_name = cursor_u32(cursor) };

	if (!is_64_bit) {
		symbol.st_value = cursor_u32(cursor);
		symbol.st_size = cursor_u32(cursor);
	}
	symbol.st_info = cursor_u8(cursor);
	symbol.st_other = cursor_u8(cursor);
	symbol.st_shndx = cursor_u16(cursor);
	if (is_64_bit) {
		symbol.st_value = cursor_u64(cursor);
		symbol.st_size = cursor_u64(cursor);
	}
	return symbol;
}

static bool holds_code_at(const ElfSection *section, uint64_t address)
{
	return section->flags & SHF_EXECINSTR && address - section->address < section->size;
}

/* The index of the section of code that the symbol is in, or 0. */
static uint16_t code_section_of(const ElfImage *image, const Elf64_Sym *symbol)
{
	uint16_t own = symbol->st_shndx;

	if (!image->has_inferred_sections)
		return own < image->section_count &&
		                       holds_code_at(&image->sections[own], symbol->st_value)
		               ? own
		               : 0;
	for (size_t i = 0; own != SHN_UNDEF && own != SHN_ABS && i < image->section_count; i++)
		if (holds_code_at(&image->sections[i], symbol->st_value))
			return i;
	return 0;
}

/* "$x" and "$d" only mark where code and data begin. There are many, with few names. */
static bool is_mark(const ElfImage *image, const ElfSection *names, const Elf64_Sym *symbol,
                    GHashTable *first_letters)
{
	void *name = GUINT_TO_POINTER(symbol->st_name);

	if (symbol->st_info != ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE) || symbol->st_size)
		return false;
	uint8_t letter = GPOINTER_TO_UINT(g_hash_table_lookup(first_letters, name));

	if (!letter && fd_read_at(image->fd, &letter, 1, names->offset + symbol->st_name))
		g_hash_table_insert(first_letters, name, GUINT_TO_POINTER(letter));
	return letter == '$';
}

static void consider(const ElfImage *image, const Elf64_Sym *symbol, GArray *candidates)
{
	unsigned type = ELF64_ST_TYPE(symbol->st_info), binding = ELF64_ST_BIND(symbol->st_info);
	uint16_t section = code_section_of(image, symbol);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !symbol->st_name ||
	    symbol->st_name & NAME_OF_STUB || !section || symbol->st_size > UINT32_MAX)
		return;
	Candidate candidate = {
		.symbol = { symbol->st_value, symbol->st_size, symbol->st_name },
		.section = section,
		.is_function = type == STT_FUNC,
		.rank = (symbol->st_size == 0) * 8 + (type == STT_NOTYPE) * 4 +
		        (binding == STB_LOCAL) * 2,
	};
	g_array_append_val(candidates, candidate);
}

static GArray *read_candidates(const ElfImage *image, const ElfSection *section)
{
	GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
	g_autoptr(GHashTable) first_letters = g_hash_table_new(NULL, NULL);
	size_t entry_size = image->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	size_t count = MIN(section->size / entry_size, MAX_SYMBOLS);

	for (size_t first = 0; first < count; first += SYMBOLS_PER_READ) {
		size_t size = MIN(count - first, SYMBOLS_PER_READ) * entry_size;
		g_autofree void *bytes =
			elf_image_read(image, section->offset + first * entry_size, size);

		if (!bytes)
			break;
		for (Cursor cursor = cursor_over(bytes, size); cursor_remaining(&cursor);) {
			Elf64_Sym symbol = read_symbol(&cursor, image->is_64_bit);

			if (!is_mark(image, &image->sections[section->link], &symbol,
			             first_letters))
				consider(image, &symbol, candidates);
		}
	}
	return candidates;
}

static void consider_stub(void *candidates, uint64_t address, uint32_t size, uint32_t target)
{
	Candidate candidate = { .symbol = { address, size, target | NAME_OF_STUB } };

	g_array_append_val((GArray *)candidates, candidate);
}

static int compare_candidates(const void *left, const void *right)
{
	const Candidate *a = left, *b = right;

	if (a->symbol.address != b->symbol.address)
		return a->symbol.address < b->symbol.address ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank - b->rank;
	/* String tables share tails, so of "__libc_malloc" and "malloc" this takes the second. */
	return (a->symbol.name < b->symbol.name) - (a->symbol.name > b->symbol.name);
}

/* How far a label with no size reaches. In .dynsym the next function may be missing: nowhere. */
static uint32_t reach_of_label(const SymbolTable *table, const Candidate *label,
                               const Candidate *end)
{
	const ElfSection *section = &table->image->sections[label->section];
	uint64_t limit = section->address + section->size;
	const Candidate *next = label;

	if (!table->is_full)
		return 0;
	while (next < end && next->symbol.address == label->symbol.address)
		next++;
	if (next < end)
		limit = MIN(limit, next->symbol.address);
	return MIN(limit - label->symbol.address, MAX_UNSIZED_REACH);
}

/* Keeps one symbol for each function; aliases and labels inside a function go. */
static void keep_outermost(SymbolTable *table, const GArray *candidates)
{
	const Candidate *first = (const Candidate *)candidates->data,
			*end = first + candidates->len;
	uint64_t covered = 0;

	table->symbols = g_new(ElfSymbol, candidates->len);
	for (const Candidate *candidate = first; candidate < end; candidate++) {
		ElfSymbol symbol = candidate->symbol;

		if (symbol.address < covered)
			continue;
		if (symbol.size == 0)
			symbol.size = reach_of_label(table, candidate, end);
		if (symbol.size == 0)
			continue;
		table->symbols[table->count++] = symbol;
		covered = symbol.address + symbol.size;
	}
}

SymbolTable *symbol_table_load(const ElfImage *image)
{
	SymbolTable *table = g_new0(SymbolTable, 1);
	const ElfSection *section = section_of_type(image, SHT_SYMTAB);

	table->image = image;
	table->is_full = section != NULL;
	if (!section)
		section = section_of_type(image, SHT_DYNSYM);
	if (!section)
		return table;
	table->names = &image->sections[section->link];

	g_autoptr(GArray) candidates = read_candidates(image, section);
	elf_visit_stubs(image, consider_stub, candidates);
	if (candidates->len) {
		g_array_sort(candidates, compare_candidates);
		keep_outermost(table, candidates);
	}
	return table;
}

void symbol_table_free(SymbolTable *table)
{
	if (!table)
		return;
	g_free(table->symbols);
	g_free(table);
}

bool symbol_table_is_full(const SymbolTable *table)
{
	return table->is_full;
}

static int compare_with_symbol(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const ElfSymbol *symbol = element;

	if (address < symbol->address)
		return -1;
	return address - symbol->address >= symbol->size;
}

const ElfSymbol *symbol_table_find(const SymbolTable *table, uint64_t address)
{
	if (table->count == 0)
		return NULL;
	return bsearch(&address, table->symbols, table->count, sizeof(ElfSymbol),
	               compare_with_symbol);
}

static uint64_t find_by_name(const ElfImage *image, const ElfSection *section, const char *name)
{
	const ElfSection *strings = section ? &image->sections[section->link] : NULL;
	size_t name_size = strlen(name) + 1;

	if (!section || MAX(section->size, strings->size) > MAX_SEARCHED_SIZE)
		return 0;
	g_autofree void *symbols = elf_image_read(image, section->offset, section->size);
	g_autofree char *names = elf_image_read(image, strings->offset, strings->size);
	Cursor cursor = cursor_over(symbols, symbols && names ? section->size : 0);
	while (cursor_remaining(&cursor) && !cursor.failed) {
		Elf64_Sym symbol = read_symbol(&cursor, image->is_64_bit);

		if (symbol.st_shndx != SHN_UNDEF && symbol.st_name + name_size <= strings->size &&
		    memcmp(names + symbol.st_name, name, name_size) == 0)
			return symbol.st_value;
	}
	return 0;
}

uint64_t symbol_address_by_name(const ElfImage *image, const char *name)
{
	return find_by_name(image, section_of_type(image, SHT_DYNSYM), name)
	               ?: find_by_name(image, section_of_type(image, SHT_SYMTAB), name);
}

static char *read_name(const ElfImage *image, const ElfSection *names, uint32_t offset)
{
	char name[MAX_NAME_LENGTH + 1];

	if (offset >= names->size)
		return NULL;
	size_t size = MIN(names->size - offset, MAX_NAME_LENGTH);
	if (!fd_read_at(image->fd, name, size, names->offset + offset))
		return NULL;
	name[size] = '\0';
	size_t length = strcspn(name, "@");
	return length ? g_strndup(name, length) : NULL;
}

static char *read_stub_name(const ElfImage *image, uint32_t target)
{
	const ElfSection *section = section_of_type(image, SHT_DYNSYM);
	uint64_t position = target * sizeof(Elf64_Sym);
	Elf64_Sym symbol;

	if (!section || position >= section->size ||
	    !fd_read_at(image->fd, &symbol, sizeof symbol, section->offset + position))
		return NULL;
	g_autofree char *name = read_name(image, &image->sections[section->link], symbol.st_name);

	return name ? g_strconcat(name, "@plt", NULL) : NULL;
}

char *symbol_table_name(const SymbolTable *table, const ElfSymbol *symbol)
{
	if (symbol->name & NAME_OF_STUB)
		return read_stub_name(table->image, symbol->name ^ NAME_OF_STUB);
	return read_name(table->image, table->names, symbol->name);
}

void elf_visit_functions(const ElfImage *image, FunctionVisitor visit, void *context)
{
	const ElfSection *section =
		section_of_type(image, SHT_SYMTAB) ?: section_of_type(image, SHT_DYNSYM);

	if (!section)
		return;
	SymbolTable names = { .image = image, .names = &image->sections[section->link] };
	g_autoptr(GArray) candidates = read_candidates(image, section);

	for (guint i = 0; i < candidates->len; i++) {
		const Candidate *candidate = &g_array_index(candidates, Candidate, i);
		g_autofree char *name = candidate->is_function
		                                ? symbol_table_name(&names, &candidate->symbol)
		                                : NULL;

		if (name)
			visit(context, name, candidate->symbol.address);
	}
}

static void visit_section(const ElfImage *image, const ElfSection *section, CodeSymbolVisitor visit,
                          void *context)
{
	if (!section)
		return;
	const ElfSection *strings = &image->sections[section->link];
	g_autofree char *names = elf_image_read(image, strings->offset, strings->size);
	g_autoptr(GArray) candidates = read_candidates(image, section);

	for (guint i = 0; names && i < candidates->len; i++) {
		const ElfSymbol *symbol = &g_array_index(candidates, Candidate, i).symbol;

		if (symbol->name >= strings->size)
			continue;
		char name[MAX_NAME_LENGTH + 1];
		size_t length = strnlen(names + symbol->name,
		                        MIN(strings->size - symbol->name, MAX_NAME_LENGTH));

		memcpy(name, names + symbol->name, length);
		name[length] = '\0';
		*strchrnul(name, '@') = '\0';
		visit(context, name, symbol);
	}
}

void elf_visit_code_symbols(const ElfImage *image, CodeSymbolVisitor visit, void *context)
{
	visit_section(image, section_of_type(image, SHT_SYMTAB), visit, context);
	visit_section(image, section_of_type(image, SHT_DYNSYM), visit, context);
}

/* One pass over a table, for the symbols whose names begin in one part of its strings. */
typedef struct {
	const ElfImage *image;
	const ElfSection *section;
	const char *names;
	uint64_t first_name;
	uint64_t names_size;
	NamedSymbolVisitor visit;
	void *context;
} NamePass;

static void offer_name(const NamePass *pass, const Elf64_Sym *symbol, size_t index)
{
	uint64_t at = symbol->st_name - pass->first_name;
	char name[MAX_SHORT_NAME_LENGTH + 1];

	if (!symbol->st_name || at >= MIN(pass->names_size, NAMES_PER_PASS) ||
	    !memccpy(name, pass->names + at, '\0', MIN(pass->names_size - at, sizeof name)))
		return;
	*strchrnul(name, '@') = '\0';
	NamedSymbol named = {
		.name = name,
		.address = symbol->st_shndx == SHN_UNDEF ? 0 : symbol->st_value,
		.size = symbol->st_size,
		.dynamic_index = pass->section->type == SHT_DYNSYM ? index : 0,
	};

	pass->visit(pass->context, &named);
}

static void make_pass(const NamePass *pass)
{
	size_t entry_size = pass->image->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	size_t count = MIN(pass->section->size / entry_size, MAX_SYMBOLS);

	for (size_t index = 0; index < count;) {
		size_t size = MIN(count - index, SYMBOLS_PER_READ) * entry_size;
		g_autofree void *bytes = elf_image_read(
			pass->image, pass->section->offset + index * entry_size, size);

		if (!bytes)
			return;
		for (Cursor cursor = cursor_over(bytes, size); cursor_remaining(&cursor); index++) {
			Elf64_Sym symbol = read_symbol(&cursor, pass->image->is_64_bit);

			if (ELF64_ST_TYPE(symbol.st_info) <= STT_FUNC)
				offer_name(pass, &symbol, index);
		}
	}
}

static void visit_short_names_in(NamePass pass, uint32_t type)
{
	if (!(pass.section = section_of_type(pass.image, type)))
		return;
	const ElfSection *strings = &pass.image->sections[pass.section->link];
	uint64_t end = MIN(strings->size, (uint64_t)MAX_PASSES * NAMES_PER_PASS);

	for (; pass.first_name < end; pass.first_name += NAMES_PER_PASS) {
		pass.names_size =
			MIN(end - pass.first_name, NAMES_PER_PASS + MAX_SHORT_NAME_LENGTH);
		g_autofree char *names = elf_image_read(
			pass.image, strings->offset + pass.first_name, pass.names_size);

		if (!(pass.names = names))
			return;
		make_pass(&pass);
	}
}

void elf_visit_short_names(const ElfImage *image, NamedSymbolVisitor visit, void *context)
{
	NamePass pass = { .image = image, .visit = visit, .context = context };

	visit_short_names_in(pass, SHT_SYMTAB);
	visit_short_names_in(pass, SHT_DYNSYM);
}
