#include "agent/runtime/python/functions.h"

#include <errno.h>

#include "agent/runtime/python/code.h"
#include "agent/runtime/python/interpreter.h"
#include "common/runtime/python/frames.h"
#include "common/trace/special_frames.h"

enum {
	MAX_CODE_BYTES = 4 << 20,
	MAX_FUNCTION_BYTES = 4 << 20,
	MAX_INTERPRETERS = 4096,
	ENTRY_OVERHEAD = 160, /* of the allocator and the tables */

	/*
	 * A key's address is the function's number, and then the line. Number 0 has no name, and
	 * the chores come next.
	 */
	LINE_BITS = 24,
	MAX_LINE = (1 << LINE_BITS) - 1,
};

/* One for all the processes that have it, so that forked workers share their frames. */
typedef struct {
	uint64_t number;
	char *name;
	char *file;
	uint32_t first_line;
	bool is_kept; /* by a stack that is described again long after, such as a wait's */
} Function;

typedef struct {
	uint64_t image;
	uint64_t address;
	uint32_t tag;
	uint32_t pid;
} CodeKey;

typedef struct {
	CodeKey key; /* first, for the table */
	uint32_t module;
	Function *function;
	GArray *lines;
} Code;

struct PythonFunctions {
	ModuleTable *modules;
	GHashTable *module_ids;   /* by the interpreter's path */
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

	return key->tag + key->pid;
}

static gboolean same_code(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(CodeKey)) == 0;
}

static void code_free(void *code)
{
	g_array_unref(((Code *)code)->lines);
	g_free(code);
}

static guint hash_function(const void *pointer)
{
	const Function *function = pointer;

	return (g_str_hash(function->name) * 31 + g_str_hash(function->file)) * 31 +
	       function->first_line;
}

static gboolean same_function(const void *left, const void *right)
{
	const Function *a = left, *b = right;

	return a->first_line == b->first_line && g_str_equal(a->name, b->name) &&
	       g_str_equal(a->file, b->file);
}

static void function_free(void *pointer)
{
	Function *function = pointer;

	g_free(function->name);
	g_free(function->file);
	g_free(function);
}

PythonFunctions *python_functions_new(ModuleTable *modules)
{
	PythonFunctions *functions = g_new0(PythonFunctions, 1);

	functions->modules = modules;
	functions->module_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	functions->module_paths = g_hash_table_new(NULL, NULL);
	functions->codes = g_hash_table_new_full(hash_code, same_code, code_free, NULL);
	functions->by_content =
		g_hash_table_new_full(hash_function, same_function, function_free, NULL);
	functions->by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
	functions->last_number = PYTHON_CHORE_END;
	return functions;
}

void python_functions_free(PythonFunctions *functions)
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

static uint32_t module_id(PythonFunctions *functions, const char *path)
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

static size_t function_size(const Function *function)
{
	return ENTRY_OVERHEAD + strlen(function->name) + strlen(function->file);
}

static Function *add_function(PythonFunctions *functions, PythonCode *code)
{
	Function wanted = { .name = code->name,
		            .file = code->file,
		            .first_line = code->first_line };
	Function *function = g_hash_table_lookup(functions->by_content, &wanted);

	if (function)
		return function;
	function = g_memdup2(&wanted, sizeof wanted);
	function->number = ++functions->last_number;
	code->name = code->file = NULL;
	g_hash_table_add(functions->by_content, function);
	g_hash_table_insert(functions->by_number, &function->number, function);
	functions->function_bytes += function_size(function);
	return function;
}

/* Sets errno if it fails. */
static Code *add_code(PythonFunctions *functions, const CodeKey *key, pid_t thread,
                      const PythonInterpreter *interpreter, const struct runtime_frame *frame)
{
	g_auto(PythonCode) read = { 0 };

	if (!python_code_read(&read, thread, &interpreter->layout, frame))
		return NULL;
	Code *code = g_new(Code, 1);
	code->key = *key;
	code->module = module_id(functions, interpreter->module->path);
	code->function = add_function(functions, &read);
	code->lines = g_steal_pointer(&read.lines);
	g_hash_table_add(functions->codes, code);
	functions->code_bytes +=
		ENTRY_OVERHEAD + (size_t)code->lines->len * g_array_get_element_size(code->lines);
	return code;
}

RuntimeFrameOutcome python_functions_key(void *context, const MixedStack *stack,
                                         const struct runtime_frame *frame, FrameKey *key)
{
	PythonFunctions *functions = context;
	const struct raw_sample *sample = stack->raw->header;
	CodeKey wanted = { sample->image, frame->address, frame->tag, sample->pid };
	const Code *code = g_hash_table_lookup(functions->codes, &wanted);

	if (!code) {
		PythonInterpreter interpreter = python_interpreter_find(&stack->process->space);

		if (!interpreter.layout.interpreters)
			return RUNTIME_FRAME_HIDDEN;
		/* Either the main thread or the sampled one may have ended. */
		code = add_code(functions, &wanted, (pid_t)sample->pid, &interpreter, frame);
		if (!code && errno == ESRCH)
			code = add_code(functions, &wanted, (pid_t)sample->tid, &interpreter,
			                frame);
		if (!code && (errno == EPERM || errno == ENOSYS))
			return RUNTIME_FRAME_DENIED;
		*key = (FrameKey){ module_id(functions, interpreter.module->path),
			           TRACE_FRAME_INTERPRETED, 0 };
		if (!code)
			return RUNTIME_FRAME_KEYED;
	}
	/* From 3.13 on, a stub with this for its file checks what each __init__ returns. */
	if (g_str_equal(code->function->file, "__init__"))
		return RUNTIME_FRAME_HIDDEN;

	uint32_t line = python_line_at(code->lines, frame->position);
	code->function->is_kept |= stack->is_kept;
	*key = (FrameKey){ code->module, TRACE_FRAME_INTERPRETED,
		           code->function->number << LINE_BITS | (line <= MAX_LINE ? line : 0) };
	return RUNTIME_FRAME_KEYED;
}

FrameKey python_functions_chore_key(PythonFunctions *functions, const HostModule *interpreter,
                                    PythonChore chore)
{
	return (FrameKey){ module_id(functions, interpreter->path), TRACE_FRAME_INTERPRETED,
		           (uint64_t)chore << LINE_BITS };
}

static void forget_functions(PythonFunctions *functions, bool also_kept)
{
	GHashTableIter iterator;
	Function *function;

	g_hash_table_iter_init(&iterator, functions->by_content);
	while (g_hash_table_iter_next(&iterator, (void **)&function, NULL)) {
		if (function->is_kept && !also_kept)
			continue;
		functions->function_bytes -= function_size(function);
		g_hash_table_remove(functions->by_number, &function->number);
		g_hash_table_iter_remove(&iterator);
	}
}

void python_functions_trim(PythonFunctions *functions)
{
	bool has_many_interpreters = g_hash_table_size(functions->module_ids) > MAX_INTERPRETERS;

	if (functions->code_bytes <= MAX_CODE_BYTES &&
	    functions->function_bytes <= MAX_FUNCTION_BYTES && !has_many_interpreters)
		return;
	/* What still runs is simply read again. */
	g_hash_table_remove_all(functions->codes);
	functions->code_bytes = 0;
	if (has_many_interpreters) {
		g_hash_table_remove_all(functions->module_paths);
		g_hash_table_remove_all(functions->module_ids);
	}
	if (functions->function_bytes <= MAX_FUNCTION_BYTES)
		return;
	forget_functions(functions, false);
	if (functions->function_bytes > (size_t)MAX_FUNCTION_BYTES / 4 * 3)
		forget_functions(functions, true);
}

bool python_functions_describe(const PythonFunctions *functions, const FrameKey *key,
                               FrameDescription *out)
{
	if (!g_hash_table_contains(functions->module_paths, GUINT_TO_POINTER(key->module)))
		return false;
	uint64_t number = key->address >> LINE_BITS;
	const Function *function = g_hash_table_lookup(functions->by_number, &number);

	if (number == PYTHON_CHORE_GC)
		out->function.name = GC_FRAME_NAME;
	if (number == PYTHON_CHORE_GIL)
		out->function.name = GIL_FRAME_NAME;
	if (!function)
		return true;
	out->function.name = function->name;
	out->function.file = function->file;
	out->function.line = function->first_line;
	out->position = key->address & MAX_LINE;
	return true;
}

bool python_functions_describe_module(const PythonFunctions *functions, uint32_t module,
                                      TraceModule *out)
{
	const char *path = g_hash_table_lookup(functions->module_paths, GUINT_TO_POINTER(module));

	if (path)
		*out = (TraceModule){ .path = path, .kind = MODULE_INTERPRETED };
	return path;
}
