/* The kinds of line that perf script prints. Which fields they have depends on its -F option. */
#pragma once

#include "converter/import/lines.h"

/* COMM [PID/]TID [CPU] TIME: PERIOD EVENT: REST. What is absent is zero or empty. */
typedef struct {
	Text command;
	uint32_t pid;
	uint32_t tid;
	int64_t time_ns;
	uint64_t period;
	Text event;
	Text rest;
} ScriptHeader;

/* Gives false if there is neither a time nor an event, but still fills in the task. */
bool script_parse_header(Text line, ScriptHeader *header);

/* ADDRESS SYMBOL+OFFSET (MODULE). What is absent or unknown is empty. */
typedef struct {
	uint64_t address;
	Text symbol;
	Text module;
	bool has_module; /* if only "[unknown]" or "inlined" */
	bool is_inlined;
} ScriptFrame;

bool script_parse_frame(Text line, ScriptFrame *frame);

/* FILE:LINE or MODULE[ADDRESS], which -F +srcline prints below a frame. */
typedef struct {
	Text file;
	uint32_t line; /* 0 if unknown */
	bool is_inlined;
} ScriptSource;

bool script_parse_source(Text line, ScriptSource *source);

bool script_parse_number(Text word, unsigned base, uint64_t *number);
