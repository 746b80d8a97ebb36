/* What is true of one build of V8. */
#pragma once

#include "agent/runtime/v8/collector.h"
#include "bpf/runtime/v8/shared.h"
#include "common/unwind/bare_code.h"

/* Where optimized code says what was inlined into it. V8 does not export all of this. */
typedef struct {
	uint16_t header_size; /* before the instructions */
	uint16_t header_type;
	uint16_t header_code; /* 0 if the header is itself the Code, which has the next four */
	uint16_t code_start;
	uint16_t code_size;
	uint16_t code_data; /* for deoptimization */
	uint16_t code_positions;
	uint16_t code_type;
	uint16_t data_literals; /* these two are indices */
	uint16_t data_inlinings;
	uint16_t wrapper_type;
	uint16_t bytecode_type;
	uint16_t bytes_types[2];
	uint16_t position_flag_bits;
} V8CodeLayout;

typedef struct {
	char unsupported[64]; /* what it is, if it cannot be read; else empty */
	const Arch *arch;
	struct v8_layout layout;
	V8CodeLayout code;

	uint16_t oddball_type; /* undefined is one */
	uint16_t template_type;
	uint16_t scope_type;

	uint16_t wasm_frame; /* types of frames, or V8_MAX_FRAME_TYPE */
	uint16_t wasm_entry_frame;
	uint16_t regexp_frame;

	/* These are found at first need. */
	V8Collector collector;
	CodeRange builtins;
} V8Build;

/* NULL if the file is no build of Node. For g_free(). */
V8Build *v8_build_read(const ElfImage *image, const char *path);
