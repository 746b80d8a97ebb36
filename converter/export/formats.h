/* Chooses among the output formats. */
#pragma once

#include "converter/export/exporter.h"

/*
 * The format called `name` or, if that is NULL, the one that `path` suggests. Else a usage error.
 */
const Exporter *exporter_choose(const char *name, const char *path, GError **error);
