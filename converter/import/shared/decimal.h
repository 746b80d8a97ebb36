/* Decimal numbers as whole ones. A double would lose the last digits of a time in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "-12.5e3" times 10 to the `scale`, rounded. False if it is no number or does not fit. */
bool decimal_parse(const char *text, int scale, int64_t *value);
