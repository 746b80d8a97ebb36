/* The comments that perf script --header prints first. */
#pragma once

#include "converter/import/perf/shared/extent.h"
#include "converter/import/shared/lines.h"

typedef struct {
	GPtrArray *events; /* the names of those that take samples */
	PerfExtent extent;
	Profile *profile;
	StringId host;
	bool is_in_command_line; /* whose arguments may hold line breaks */
} ScriptPreamble;

void script_preamble_init(ScriptPreamble *preamble, Profile *profile);
void script_preamble_clear(ScriptPreamble *preamble);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScriptPreamble, script_preamble_clear)

/* False if the line is no comment. */
bool script_preamble_add(ScriptPreamble *preamble, Text line);
