/*
 * A masked function has a number for its name and, in place of its file, words for all that the
 * search for stalls would have told from the real ones. docs/trace-format.md lists them.
 */
#pragma once

#include <stdint.h>

#include "common/stalls/purpose.h"

/* New texts. The function may be masked already. */
char *mask_name(uint32_t number);
char *mask_words(const char *name, const char *file, bool is_kernel);

bool mask_is_name(const char *name);
WaitPurpose mask_purpose(const char *words);
bool mask_polls(const char *words);
bool mask_is_background(const char *words);
