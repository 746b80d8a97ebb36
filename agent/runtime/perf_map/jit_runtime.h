/* What is particular to Erlang, Node and Java: how to tell them, their flags, and their names. */
#pragma once

#include "agent/process/process_table.h"
#include "common/jit/names.h"

typedef enum { RUNTIME_OTHER, RUNTIME_ERLANG, RUNTIME_NODE, RUNTIME_JAVA } JitRuntime;

/* By the files that the process has mapped. */
JitRuntime jit_runtime_of(const Process *process);

/*
 * Whether the process is known to run without the flag that its stacks need. A flag that makes a
 * perf map is not meant: the map tells of that. False if it has options that the agent cannot see.
 */
bool jit_runtime_lacks_stack_flag(JitRuntime runtime, pid_t pid);

/* A function as it is shown. The strings are owned. */
typedef struct {
	char *name;
	char *file;
	char *module; /* an Erlang module, or NULL */
	uint32_t line;
} JitFunction;

/* Drops what tells compiled copies of one function apart, and splits off its source. */
void jit_function_init(JitFunction *function, JitRuntime runtime, const JitCode *code);
void jit_function_clear(JitFunction *function);

/* Where Erlang stacks begin: an address that a process never returns to, or a scheduler's loop. */
bool jit_code_is_erlang_process_base(const JitCode *code);
bool jit_code_is_erlang_root(const JitCode *code);

bool jit_code_is_v8_builtin(const JitCode *code);

/* The one piece of code that runs all interpreted functions, unless each is given a copy. */
bool jit_code_is_v8_interpreter(const JitCode *code);
