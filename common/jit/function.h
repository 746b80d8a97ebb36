/* What the name of generated code means: the one answer for traces and for perf's recordings. */
#pragma once

#include "common/jit/naming.h"

/* Drops what tells compiled copies of one function apart, and splits off its source. */
void jit_function_init(JitFunction *function, const JitCode *code);
void jit_function_clear(JitFunction *function);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JitFunction, jit_function_clear)

/* For a name that also lists what was inlined; see JitNaming. */
char **jit_name_split_inlined(const char *name, int most);

/* For an input that does not say where its code lies: whether the name shows it to be generated. */
bool jit_name_is_unmistakable(const char *name);
