/* The flight recorder: a file of fixed size in which the oldest segment gives way. */
#pragma once

#include "agent/sink/sink.h"

/* Reads the value of --ring, for the file that -o names. */
bool ring_sink_parse_size(const char *path, const char *text, uint64_t *size, GError **error);

/*
 * Carries on in a ring of that size, unless `overwrite`. Any other file with contents is refused
 * unless `overwrite`.
 */
Sink *ring_sink_new(const char *path, const char *size, bool overwrite, GError **error);
