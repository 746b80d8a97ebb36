/* Imports a flight recorder's ring, as the trace that it holds. */
#pragma once

#include <stdio.h>

#include "common/trace/ring_reader.h"
#include "converter/import/input.h"

/* Reads an open input, which must outlive the reader. Warns if the ring's header is damaged. */
RingReader *ring_input_read(Input *input, const RingQuery *query, GError **error);

bool ring_dump(Input *input, FILE *out, GError **error);
