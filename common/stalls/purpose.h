/* What a wait is for, as the names on its stack tell. */
#pragma once

#include <stdbool.h>

#include "common/runtime/wait_names.h"

/* `name` may be mangled. `file` is the source's, or empty. It is slow: remember the answer. */
WaitPurpose wait_purpose_of(const char *name, const char *file, bool is_kernel);

/* Whether that function of the kernel is the way into a call which waits for any of many files. */
bool kernel_function_polls(const char *name);

/* Whether it is a runtime's work that nobody waits for, such as compiling. */
bool function_works_in_background(const char *name);

/* Whether it is a library's or a runtime's means to wait. `module` is empty unless it is native. */
bool function_helps_to_wait(const char *name, const char *file, const char *module);

/* Likewise for the C library, whose frames are below those. */
bool function_is_of_c_library(const char *name, const char *module);
