/* The formats that formats.c lists. Each has a folder of its name. */
#pragma once

#include "converter/export/exporter.h"

extern const Exporter callgrind_exporter;
extern const Exporter dot_exporter;
extern const Exporter firefox_exporter, firefox_gzip_exporter;
extern const Exporter folded_exporter;
extern const Exporter html_exporter;
extern const Exporter pprof_exporter;
extern const Exporter speedscope_exporter;
extern const Exporter svg_exporter;
