/* Imports a flight recorder's ring, as the trace that it holds. */
#pragma once

#include "common/trace/ring_reader.h"
#include "converter/import/shared/input.h"

/* Reads an open input, which must outlive the reader. Warns if the ring's header is damaged. */
RingReader *ring_input_read(Input *input, const RingQuery *query, GError **error);
