/* The names that V8's frames have, whether they come from its heap or from its perf map. */
#pragma once

#include <stdint.h>

#define V8_REGEXP_FRAME_NAME "[regexp]"

/* A new name for a function that has none. `script` is empty for what eval() has compiled. */
char *v8_anonymous_name(const char *script, uint32_t line);
