/* Writes the shared tables, column by column. */
#include <stddef.h>
#include <string.h>

#include "converter/export/firefox/tables.h"

typedef enum { AS_NUMBER, AS_NUMBER_OR_NULL, AS_BOOLEAN } Spelling;

static void put_value(JsonWriter *json, int32_t value, Spelling spelling)
{
	if (spelling == AS_BOOLEAN)
		json_put_flag(json, NULL, value);
	else if (spelling == AS_NUMBER_OR_NULL && value == NO_ROW)
		json_put_null(json, NULL);
	else
		json_put_int(json, NULL, value);
}

/* NO_ROW is null. */
static void put_constant(JsonWriter *json, const char *key, int32_t value, size_t count)
{
	json_open_list(json, key);
	for (size_t i = 0; i < count; i++)
		put_value(json, value, AS_NUMBER_OR_NULL);
	json_close_list(json);
}

static void put_column(JsonWriter *json, const char *key, const Interner *table, size_t offset,
                       Spelling spelling)
{
	json_open_list(json, key);
	for (uint32_t id = 1; id <= table->count; id++) {
		int32_t value = ((const int32_t *)interner_key(table, id))[offset / sizeof value];

		put_value(json, value, spelling);
	}
	json_close_list(json);
}

static void open_table(JsonWriter *json, const char *key, const Interner *table)
{
	json_open_object(json, key);
	json_put_int(json, "length", table->count);
}

/* A GUID made of the build ID's first 16 bytes, and an age of 0. */
static void put_breakpad_id(JsonWriter *json, const char *build_id)
{
	static const uint8_t ORDER[] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };
	char id[2 * sizeof ORDER + 2] = "";
	size_t length = strlen(build_id);

	for (size_t i = 0; length && i <= 2 * sizeof ORDER; i++) {
		size_t from = i < 2 * sizeof ORDER ? 2 * (size_t)ORDER[i / 2] + i % 2 : length;

		id[i] = from < length ? g_ascii_toupper(build_id[from]) : '0';
	}
	json_put_text(json, "breakpadId", id);
}

static ModuleId module_of(const FirefoxTables *tables, uint32_t lib)
{
	return *(const ModuleId *)interner_key(&tables->libs, lib + 1);
}

static void put_libs(const FirefoxTables *tables, JsonWriter *json)
{
	const Profile *profile = tables->profile;

	json_open_list(json, "libs");
	for (uint32_t lib = 0; lib < tables->libs.count; lib++) {
		const Module *module = profile_module(profile, module_of(tables, lib));
		const char *name = profile_module_name(profile, module_of(tables, lib));
		const char *build_id =
			module->build_id_is_hash ? "" : profile_string(profile, module->build_id);

		json_open_object(json, NULL);
		json_put_null(json, "arch");
		json_put_text(json, "name", name);
		json_put_text(json, "debugName", name);
		json_put_text(json, "path", profile_string(profile, module->path));
		json_put_text(json, "debugPath", profile_string(profile, module->path));
		put_breakpad_id(json, build_id);
		json_put_text(json, "codeId", build_id);
		json_close_object(json);
	}
	json_close_list(json);
}

/* One for each library. */
static void put_resources(FirefoxTables *tables, JsonWriter *json)
{
	open_table(json, "resourceTable", &tables->libs);
	put_constant(json, "type", 1, tables->libs.count);
	put_constant(json, "host", NO_ROW, tables->libs.count);
	json_open_list(json, "lib");
	for (uint32_t lib = 0; lib < tables->libs.count; lib++)
		json_put_int(json, NULL, lib);
	json_close_list(json);
	json_open_list(json, "name");
	for (uint32_t lib = 0; lib < tables->libs.count; lib++)
		json_put_int(json, NULL,
		             firefox_tables_add_string(
				     tables,
				     profile_module_name(tables->profile, module_of(tables, lib))));
	json_close_list(json);
	json_close_object(json);
}

static void put_symbols(const FirefoxTables *tables, JsonWriter *json)
{
	const Interner *table = &tables->symbols;

	open_table(json, "nativeSymbols", table);
	put_column(json, "libIndex", table, offsetof(SymbolRow, lib), AS_NUMBER);
	put_column(json, "name", table, offsetof(SymbolRow, name), AS_NUMBER);
	put_constant(json, "functionSize", NO_ROW, table->count);
	json_open_list(json, "address");
	for (uint32_t i = 0; i < table->count; i++)
		json_put_int(json, NULL, g_array_index(tables->symbol_addresses, int32_t, i));
	json_close_list(json);
	json_close_object(json);
}

static void put_functions(const Interner *table, JsonWriter *json)
{
	open_table(json, "funcTable", table);
	put_column(json, "name", table, offsetof(FunctionRow, name), AS_NUMBER);
	put_column(json, "resource", table, offsetof(FunctionRow, resource), AS_NUMBER);
	put_column(json, "source", table, offsetof(FunctionRow, source), AS_NUMBER_OR_NULL);
	put_column(json, "lineNumber", table, offsetof(FunctionRow, line), AS_NUMBER_OR_NULL);
	put_column(json, "isJS", table, offsetof(FunctionRow, is_js), AS_BOOLEAN);
	put_column(json, "relevantForJS", table, offsetof(FunctionRow, is_shown_with_js),
	           AS_BOOLEAN);
	put_constant(json, "columnNumber", NO_ROW, table->count);
	json_close_object(json);
}

static void put_frames(const Interner *table, JsonWriter *json)
{
	open_table(json, "frameTable", table);
	put_column(json, "func", table, offsetof(FrameRow, function), AS_NUMBER);
	put_column(json, "address", table, offsetof(FrameRow, address), AS_NUMBER);
	put_column(json, "inlineDepth", table, offsetof(FrameRow, inline_depth), AS_NUMBER);
	put_column(json, "nativeSymbol", table, offsetof(FrameRow, symbol), AS_NUMBER_OR_NULL);
	put_column(json, "line", table, offsetof(FrameRow, line), AS_NUMBER_OR_NULL);
	put_column(json, "category", table, offsetof(FrameRow, category), AS_NUMBER);
	put_column(json, "subcategory", table, offsetof(FrameRow, subcategory), AS_NUMBER);
	put_constant(json, "column", NO_ROW, table->count);
	put_constant(json, "innerWindowID", 0, table->count);
	json_close_object(json);
}

void firefox_tables_put(FirefoxTables *tables, JsonWriter *json)
{
	put_libs(tables, json);
	json_open_object(json, "shared");
	open_table(json, "sources", &tables->sources);
	put_column(json, "filename", &tables->sources, 0, AS_NUMBER);
	put_constant(json, "uuid", NO_ROW, tables->sources.count);
	json_close_object(json);
	put_resources(tables, json);
	put_symbols(tables, json);
	put_functions(&tables->functions, json);
	put_frames(&tables->frames, json);
	open_table(json, "stackTable", &tables->stacks);
	put_column(json, "frame", &tables->stacks, offsetof(StackRow, frame), AS_NUMBER);
	put_column(json, "prefix", &tables->stacks, offsetof(StackRow, prefix), AS_NUMBER_OR_NULL);
	json_close_object(json);
	json_open_list(json, "stringArray");
	for (uint32_t id = 1; id <= tables->strings.count; id++)
		json_put_text(json, NULL, *(const char *const *)interner_key(&tables->strings, id));
	json_close_list(json);
	json_close_object(json);
}
