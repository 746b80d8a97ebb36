/* Prints every record of a trace as text. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "common/base/byte_source.h"

/* Damage is printed where it lies, and is not an error. */
bool stk_dump(const ByteSource *source, FILE *out, GError **error);
