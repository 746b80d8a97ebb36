#include "agent/runtime/functions.h"

#include <string.h>

enum {
	MAX_CODE_BYTES = 6 << 20,
	MAX_FUNCTION_BYTES = 6 << 20,
	MAX_RUNTIME_FILES = 4096,
	ENTRY_OVERHEAD = 128, /* of the allocator and the tables */

	/* A key's address is the function's number, and then the line. */
	LINE_BITS = 24,
	MAX_LINE = (1 << LINE_BITS) - 1,
};

typedef struct {
	CodeKey key; /* first, for the table */
	void *code;
	GDestroyNotify free_code;
} KeptCode;

struct RuntimeFunctions {
	ModuleTable *modules;
	GHashTable *module_ids;   /* by the path of the runtime's file */
	GHashTable *module_paths; /* the reverse */
	GHashTable *codes;
	GHashTable *by_content; /* owns them */
	GHashTable *by_number;
	uint64_t last_number;
	size_t code_bytes;
	size_t function_bytes;
};

static guint hash_code(const void *pointer)
{
	const CodeKey *key = pointer;

	return (key->address * 31 + key->tag + key->pid) * 0x9e3779b97f4a7c15ULL >> 32;
}

static gboolean same_code(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(CodeKey)) == 0;
}

static void kept_code_free(void *pointer)
{
	KeptCode *kept = pointer;

	if (kept->free_code)
		kept->free_code(kept->code);
	g_free(kept);
}

static guint hash_function(const void *pointer)
{
	const RuntimeFunction *function = pointer;

	return (g_str_hash(function->name) * 31 + g_str_hash(function->file)) * 31 +
	       function->first_line;
}

static gboolean same_function(const void *left, const void *right)
{
	const RuntimeFunction *a = left, *b = right;

	return a->first_line == b->first_line && a->module == b->module &&
	       g_str_equal(a->name, b->name) && g_str_equal(a->file, b->file);
}

RuntimeFunctions *runtime_functions_new(ModuleTable *modules)
{
	RuntimeFunctions *functions = g_new0(RuntimeFunctions, 1);

	functions->modules = modules;
	functions->module_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	functions->module_paths = g_hash_table_new(NULL, NULL);
	functions->codes = g_hash_table_new_full(hash_code, same_code, kept_code_free, NULL);
	functions->by_content = g_hash_table_new_full(hash_function, same_function, g_free, NULL);
	functions->by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
	return functions;
}

void runtime_functions_free(RuntimeFunctions *functions)
{
	if (!functions)
		return;
	g_hash_table_unref(functions->module_ids);
	g_hash_table_unref(functions->module_paths);
	g_hash_table_unref(functions->codes);
	g_hash_table_unref(functions->by_number);
	g_hash_table_unref(functions->by_content);
	g_free(functions);
}

static uint32_t module_id(RuntimeFunctions *functions, const char *path)
{
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(functions->module_ids, path));

	if (!id) {
		char *copy = g_strdup(path);

		id = module_table_reserve_id(functions->modules);
		g_hash_table_insert(functions->module_ids, copy, GUINT_TO_POINTER(id));
		g_hash_table_insert(functions->module_paths, GUINT_TO_POINTER(id), copy);
	}
	return id;
}

static size_t function_size(const RuntimeFunction *function)
{
	return sizeof *function + strlen(function->name) + strlen(function->file) + 2;
}

RuntimeFunction *runtime_functions_add(RuntimeFunctions *functions, const HostModule *runtime_file,
                                       const char *name, const char *file, uint32_t first_line)
{
	RuntimeFunction wanted = { .name = name,
		                   .file = file,
		                   .first_line = first_line,
		                   .module = module_id(functions, runtime_file->path) };
	RuntimeFunction *function = g_hash_table_lookup(functions->by_content, &wanted);

	if (function)
		return function;
	function = g_malloc(function_size(&wanted));
	char *own_name = (char *)(function + 1), *own_file = g_stpcpy(own_name, name) + 1;

	g_stpcpy(own_file, file);
	*function = wanted;
	function->name = own_name;
	function->file = own_file;
	function->number = ++functions->last_number;
	g_hash_table_add(functions->by_content, function);
	g_hash_table_insert(functions->by_number, &function->number, function);
	functions->function_bytes += ENTRY_OVERHEAD + function_size(function);
	return function;
}

FrameKey runtime_function_key(RuntimeFunction *function, TraceFrameKind kind, uint32_t line,
                              bool is_kept)
{
	function->is_kept |= is_kept;
	return (FrameKey){ function->module, kind,
		           function->number << LINE_BITS | (line <= MAX_LINE ? line : 0) };
}

void *runtime_functions_find_code(const RuntimeFunctions *functions, const CodeKey *key)
{
	const KeptCode *kept = g_hash_table_lookup(functions->codes, key);

	return kept ? kept->code : NULL;
}

void runtime_functions_keep_code(RuntimeFunctions *functions, const CodeKey *key, void *code,
                                 size_t size, GDestroyNotify free_code)
{
	g_hash_table_add(functions->codes,
	                 g_memdup2(&(KeptCode){ *key, code, free_code }, sizeof(KeptCode)));
	functions->code_bytes += ENTRY_OVERHEAD + size;
}

static void forget_functions(RuntimeFunctions *functions, bool also_kept)
{
	GHashTableIter iterator;
	RuntimeFunction *function;

	g_hash_table_iter_init(&iterator, functions->by_content);
	while (g_hash_table_iter_next(&iterator, (void **)&function, NULL)) {
		if (function->is_kept && !also_kept)
			continue;
		functions->function_bytes -= ENTRY_OVERHEAD + function_size(function);
		g_hash_table_remove(functions->by_number, &function->number);
		g_hash_table_iter_remove(&iterator);
	}
}

void runtime_functions_trim(RuntimeFunctions *functions)
{
	bool has_many_files = g_hash_table_size(functions->module_ids) > MAX_RUNTIME_FILES;

	if (functions->code_bytes <= MAX_CODE_BYTES &&
	    functions->function_bytes <= MAX_FUNCTION_BYTES && !has_many_files)
		return;
	/* What still runs is simply read again. */
	g_hash_table_remove_all(functions->codes);
	functions->code_bytes = 0;
	if (has_many_files) {
		g_hash_table_remove_all(functions->module_paths);
		g_hash_table_remove_all(functions->module_ids);
	}
	if (functions->function_bytes <= MAX_FUNCTION_BYTES)
		return;
	forget_functions(functions, false);
	if (functions->function_bytes > (size_t)MAX_FUNCTION_BYTES / 4 * 3)
		forget_functions(functions, true);
}

bool runtime_functions_describe(const RuntimeFunctions *functions, const FrameKey *key,
                                FrameDescription *out)
{
	if (!g_hash_table_contains(functions->module_paths, GUINT_TO_POINTER(key->module)))
		return false;
	uint64_t number = key->address >> LINE_BITS;
	const RuntimeFunction *function = g_hash_table_lookup(functions->by_number, &number);

	if (!function)
		return true;
	out->function.name = function->name;
	out->function.file = function->file;
	out->function.line = function->first_line;
	out->position = key->address & MAX_LINE;
	return true;
}

bool runtime_functions_describe_module(const RuntimeFunctions *functions, uint32_t module,
                                       TraceModule *out)
{
	const char *path = g_hash_table_lookup(functions->module_paths, GUINT_TO_POINTER(module));

	if (path)
		*out = (TraceModule){ .path = path, .kind = MODULE_INTERPRETED };
	return path;
}
