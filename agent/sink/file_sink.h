/* A trace in a file or a pipe. */
#pragma once

#include "agent/sink/sink.h"

/* "-" is stdout. A file with contents is refused unless `overwrite`. */
Sink *file_sink_new(const char *path, bool overwrite, GError **error);
