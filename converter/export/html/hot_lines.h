/* The lines of a report's hot functions, for --source. */
#pragma once

#include "converter/export/html/parts.h"

/* A passage is the code that a function, as the page knows it, has in one file. */
typedef struct {
	const char *name, *module, *function_file, *file; /* as in a CallSite */
} PassageKey;

static inline PassageKey passage_key_of(const CallSite *site)
{
	return (PassageKey){ site->name.distinct, site->module, site->function_file, site->file };
}

typedef struct {
	FunctionId function; /* one of those that it stands for */
	StringId file;
	uint32_t first_line; /* of the function; 0 if it is unknown, or in another file */
	bool mixes_builds;
} Passage;

typedef struct {
	uint32_t passage;
	uint32_t line;
	double weight;
} HotLine;

typedef struct {
	Interner keys;      /* of PassageKey */
	GArray *passages;   /* of Passage, by the id of its key */
	GArray *lines;      /* of HotLine: those of the hot passages, the heaviest first */
	FrameId last_frame; /* the highest that has a line and counts */
} HotLines;

void hot_lines_init(HotLines *hot, const ReportSource *source);
void hot_lines_clear(HotLines *hot);
