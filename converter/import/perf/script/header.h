/* The line that begins a sample in perf script's text. */
#pragma once

#include "converter/import/perf/script/fields.h"

typedef enum {
	HEADER_COMMAND = 1 << 0,
	HEADER_TASK = 1 << 1,
	HEADER_CPU = 1 << 2,
	HEADER_TIME = 1 << 3,
	HEADER_PERIOD = 1 << 4,
	HEADER_EVENT = 1 << 5,
} HeaderField;

/* COMM [PID/]TID [CPU] MISC DATE TIME: PERIOD EVENT: REST. What is absent is zero or empty. */
typedef struct {
	unsigned fields; /* HeaderFields */
	Text command;
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
	uint64_t period;
	Text event;
	Text side_band; /* instead of those two: from PERF_RECORD_ on */
	Text rest;      /* for script_find_lone_frame() */
} ScriptHeader;

/*
 * Any line can be one, if only as a command. True if it has more than a frame could be taken for.
 * Without `has_widths`, a number at a command's end is taken for the thread.
 */
bool script_parse_header(Text line, bool has_widths, ScriptHeader *header);
