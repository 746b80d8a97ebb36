/*
 * The runtimes' functions that samples have met, under keys for the trace, and what each runtime
 * has read about a piece of code. Both are caches with a cap, and are trimmed only between samples.
 */
#pragma once

#include "agent/process/module.h"
#include "common/trace/writer.h"

typedef struct RuntimeFunctions RuntimeFunctions;

/* One for all the processes that have it. It lasts at least as long as any code that is kept. */
typedef struct {
	const char *name; /* in UTF-8; empty if it could not be read */
	const char *file;
	uint32_t first_line;
	uint32_t module;
	uint64_t number;
	bool is_kept;
} RuntimeFunction;

RuntimeFunctions *runtime_functions_new(ModuleTable *modules);
void runtime_functions_free(RuntimeFunctions *functions);

/*
 * Copies the texts. Its module in the trace has the path of `runtime_file`, and so the converter
 * folds that file's native frames away.
 */
RuntimeFunction *runtime_functions_add(RuntimeFunctions *functions, const HostModule *runtime_file,
                                       const char *name, const char *file, uint32_t first_line);

/* `is_kept` if the stack is described again long after, as a wait's is. */
FrameKey runtime_function_key(RuntimeFunction *function, TraceFrameKind kind, uint32_t line,
                              bool is_kept);

/* A frame with a name and no source, such as [gc]. With an empty name, it could not be read. */
static inline FrameKey runtime_mark_key(RuntimeFunctions *functions, const HostModule *runtime_file,
                                        const char *name, TraceFrameKind kind)
{
	return runtime_function_key(runtime_functions_add(functions, runtime_file, name, "", 0),
	                            kind, 0, true);
}

/* A piece of code in one run of a program. The runtime chooses what the last two mean. */
typedef struct {
	uint64_t image;
	uint64_t pid;
	uint64_t address;
	uint64_t tag; /* tells it from other code that has had that address */
} CodeKey;

/* What was kept under that key, or NULL. */
void *runtime_functions_find_code(const RuntimeFunctions *functions, const CodeKey *key);

/* Takes over `code`, which holds about `size` bytes, in place of any that has the key.
 * `free_code` may be NULL. */
void runtime_functions_keep_code(RuntimeFunctions *functions, const CodeKey *key, void *code,
                                 size_t size, GDestroyNotify free_code);

/* If there is too much, forgets all code, and then functions. */
void runtime_functions_trim(RuntimeFunctions *functions);

/* As in a TraceWriterConfig. They give false for a frame or a module that is not theirs. */
bool runtime_functions_describe(const RuntimeFunctions *functions, const FrameKey *key,
                                FrameDescription *out);
bool runtime_functions_describe_module(const RuntimeFunctions *functions, uint32_t module,
                                       TraceModule *out);
