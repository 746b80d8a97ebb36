/* The tables that all threads of a Firefox profile share. A row's number is its id less 1. */
#pragma once

#include "converter/export/firefox/categories.h"
#include "converter/export/shared/sequence.h"
#include "converter/streams/json_writer.h"

/* Rows hold the numbers that are written, so one function writes any column. */
enum { NO_ROW = -1 };

typedef struct {
	int32_t name, resource, source, line, is_js, is_shown_with_js;
} FunctionRow;

typedef struct {
	int32_t lib, name, function;
} SymbolRow;

typedef struct {
	int32_t function, address, inline_depth, symbol, line, category, subcategory;
} FrameRow;

typedef struct {
	int32_t prefix, frame;
} StackRow;

typedef struct {
	const Profile *profile;
	Names *names;
	Interner strings, libs, sources, functions, symbols, frames, stacks;
	GArray *symbol_addresses;
	uint32_t *stack_ids;    /* by StackId; 0 until needed */
	uint32_t *function_ids; /* by FunctionId; 0 until needed */
	GArray *unplaced;

	FirefoxCategories categories;
} FirefoxTables;

void firefox_tables_init(FirefoxTables *tables, const Sequence *sequence);
void firefox_tables_clear(FirefoxTables *tables);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FirefoxTables, firefox_tables_clear)

/* These give a row's number. */
int32_t firefox_tables_add_string(FirefoxTables *tables, const char *text);
int32_t firefox_tables_add_stack(FirefoxTables *tables, const Step *step);

/* In write_tables.c: the members "libs" and "shared". */
void firefox_tables_put(FirefoxTables *tables, JsonWriter *json);
