/* The name, file and lines of a Method. Each is read once, and kept under its address and tag. */
#pragma once

#include "agent/runtime/jvm/reader.h"

/* It lasts until the functions are trimmed. */
typedef struct {
	RuntimeFunction *function;
	uint32_t lines_size;
	uint8_t lines[]; /* as the JVM has compressed them */
} JavaMethod;

/* The one that had that address and tag at a sample. NULL if it is gone. */
const JavaMethod *java_method_find(JvmReader *reader, uint64_t address, uint32_t tag);

/*
 * The one that was there at some moment since that time, or NULL. The caller must make sure that
 * the one that it means has been there all the while.
 */
const JavaMethod *java_method_at(JvmReader *reader, uint64_t address, int64_t since_ns);

/* 0 if it is not known. */
uint32_t java_method_line(const JvmLayout *layout, const JavaMethod *method, uint32_t bytecode);
