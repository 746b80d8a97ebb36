/* Whether a recording holds a command's whole run, or a window of something longer. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	bool starts_at_exec;   /* an event that takes samples has enable_on_exec */
	bool has_command_line; /* so perf record chose that flag */
	bool is_part;          /* of what was recorded, or of the command's run */
} PerfExtent;

/* Takes perf record's command line, whole or a word at a time. */
void perf_extent_add_arguments(PerfExtent *extent, const char *arguments);

void perf_extent_declare(const PerfExtent *extent, Profile *profile);
