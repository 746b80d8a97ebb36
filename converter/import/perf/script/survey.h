/* What the start of a text shows about all of it. */
#pragma once

#include "converter/import/perf/script/header.h"

bool script_is_recognized(const uint8_t *start, size_t size);

typedef struct {
	unsigned line_step; /* 2 if a blank line follows every line, else 1 */
	bool has_widths;    /* its runs of blanks have not been squeezed */
	bool has_callchains;
	bool has_modules;
	bool has_time_deltas; /* --deltatime */
} ScriptSurvey;

ScriptSurvey script_survey(Text start);

/* Whether it is indented as a callchain's frames are, also if their tab has become blanks. */
bool script_is_indented_as_frame(Text line);
