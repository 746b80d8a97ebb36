/*
 * The lines that perf script prints for a frame. Which fields they have depends on its -F option.
 */
#pragma once

#include "converter/import/perf/script/fields.h"

/* ADDRESS SYMBOL+OFFSET (MODULE). What is absent or unknown is empty. */
typedef struct {
	uint64_t address;
	Text symbol;
	Text module;
	bool has_module; /* if only "[unknown]" or "inlined" */
	bool has_path;   /* or one of those two */
	bool is_inlined;
} ScriptFrame;

/* If modules are not expected, only a path counts as one: "StubRoutines (1)" is a symbol. */
bool script_parse_frame(Text line, bool expects_module, ScriptFrame *frame);

/* FILE:LINE or MODULE[ADDRESS], which -F +srcline prints below a frame. */
typedef struct {
	Text file;
	uint32_t line; /* 0 if unknown */
	bool is_inlined;
} ScriptSource;

bool script_parse_source(Text line, ScriptSource *source);
