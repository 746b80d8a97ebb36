/* What bpftrace's text and its JSON share. */
#pragma once

#include "common/base/error.h"
#include "converter/import/listing/maps.h"

/* What stats() and histograms are shown by. These follow the map's name in its metric's. */
#define TOTAL_SUFFIX ".total"
#define COUNT_SUFFIX ".count"

/*
 * Adds a line of what stands between a map's brackets. A stack begins and ends with a line break,
 * so the first line, and any that begins with a comma, has other fields. False past the limit.
 */
bool bpftrace_key_add_line(GString *key, Text line);

/* Fails with the advice that fits a listing which has no stacks. */
bool bpftrace_refuse_stackless(const char *input, GError **error);
