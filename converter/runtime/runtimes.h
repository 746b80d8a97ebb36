/* The table of runtimes, and the words for users that name several or depend on which there are. */
#pragma once

#include <stddef.h>

#include "converter/runtime/runtime.h"

enum { MAX_KNOWN_RUNTIMES = 16 };

/* A sample counts for the first row that fits, and the last fits any generated code. */
extern const KnownRuntime *const known_runtimes[];
extern const size_t known_runtime_count;

extern const char INTERPRETER_FRAMES_HELP[];
extern const char JIT_FRAME_POINTER_CURE[];

/* The one that runs such a source file, or NULL. */
const KnownRuntime *runtimes_running(const char *path);

/* A chore that has a frame of this name for its mark, or NULL. */
const Chore *runtimes_chore_marked_by(const char *name);

/* The chore that an interpreter's native function belongs to, or NULL. */
const Chore *runtimes_chore_done_by(const char *symbol);
