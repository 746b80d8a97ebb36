/* The formats that formats.c lists. Each has a file of its name. */
#pragma once

#include "converter/export/exporter.h"

extern const Exporter callgrind_exporter;
extern const Exporter dot_exporter;
extern const Exporter folded_exporter;
extern const Exporter pprof_exporter;
extern const Exporter svg_exporter;
