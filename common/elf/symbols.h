/*
 * The function symbols of an ELF file, by address. Names stay in the file until they are asked for.
 */
#pragma once

#include "common/elf/image.h"

/* Hand-written assembly often has no size. Its label is trusted only so far. */
enum { MAX_UNSIZED_REACH = 4096 };

typedef struct {
	uint64_t address;
	uint32_t size;
	uint32_t name; /* for symbol_table_name() */
} ElfSymbol;

typedef struct SymbolTable SymbolTable;

/*
 * Reads .symtab, or else .dynsym, and adds stubs such as malloc@plt. Never NULL; a file with
 * neither gives an empty table.
 */
SymbolTable *symbol_table_load(const ElfImage *image);
void symbol_table_free(SymbolTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolTable, symbol_table_free)

/* Whether it came from .symtab, and so has the static functions too. */
bool symbol_table_is_full(const SymbolTable *table);

/*
 * The function that holds `address`, or NULL. A symbol never reaches past its size, so code with
 * no symbol does not get its neighbour's name.
 */
const ElfSymbol *symbol_table_find(const SymbolTable *table, uint64_t address);

/* The address of the function or variable that the file defines under this name, or 0. */
uint64_t symbol_address_by_name(const ElfImage *image, const char *name);

/* The name as it is stored, without a version suffix, or NULL. The image must still be open. */
char *symbol_table_name(const SymbolTable *table, const ElfSymbol *symbol);

/* Visits each name of each function, aliases too. */
typedef void (*FunctionVisitor)(void *context, const char *name, uint64_t address);
void elf_visit_functions(const ElfImage *image, FunctionVisitor visit, void *context);

/*
 * Visits each symbol for code in .symtab and .dynsym: aliases, and labels of size 0 too. Names are
 * as symbol_table_name() gives them, and last for the call.
 */
typedef void (*CodeSymbolVisitor)(void *context, const char *name, const ElfSymbol *symbol);
void elf_visit_code_symbols(const ElfImage *image, CodeSymbolVisitor visit, void *context);

typedef struct {
	const char *name; /* without a version suffix; it lasts for the call */
	uint64_t address; /* 0 if the file imports it */
	uint64_t size;
	uint32_t dynamic_index; /* in .dynsym; 0 for one from .symtab */
} NamedSymbol;

enum { MAX_SHORT_NAME_LENGTH = 95 };

/* Visits each function and variable with a short name, in little memory however large the file. */
typedef void (*NamedSymbolVisitor)(void *context, const NamedSymbol *symbol);
void elf_visit_short_names(const ElfImage *image, NamedSymbolVisitor visit, void *context);
