/* The names that Erlang, Node and Java give their code. */
#pragma once

#include "common/jit/names.h"

typedef enum { RUNTIME_OTHER, RUNTIME_ERLANG, RUNTIME_NODE, RUNTIME_JAVA } JitRuntime;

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
