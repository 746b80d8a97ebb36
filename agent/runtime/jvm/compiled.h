/* Which methods run at a place in compiled code: the one that was compiled, and those inlined. */
#pragma once

#include "agent/runtime/jvm/reader.h"

typedef struct {
	RuntimeFunction *function;
	uint32_t line;
} JavaScope;

/* It lasts until the functions are trimmed. */
typedef struct {
	bool is_impossible; /* it was taken for a call, and is none */
	uint32_t count;     /* 0 if the code is gone */
	JavaScope scopes[]; /* the innermost first */
} JavaPlace;

/* For a frame of one of the JVM_COMPILED kinds. */
const JavaPlace *java_place_find(JvmReader *reader, const struct runtime_frame *frame);
