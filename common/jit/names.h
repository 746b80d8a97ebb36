/* The names of one process's generated code, by address and time, because addresses get reused. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { JIT_MAX_NAME_SIZE = 4096 }; /* the readers cut longer names */

typedef struct {
	uint64_t start;
	uint64_t size;
	int64_t time_ns; /* from when it holds */
	const char *name;
	const char *file; /* "" if unknown; NULL means the same to jit_names_add() */
	uint32_t line;
} JitCode;

typedef struct JitNames JitNames;

/* Past `max_bytes` of memory it forgets replaced code, and then the oldest. */
JitNames *jit_names_new(size_t max_bytes);
void jit_names_free(JitNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitNames, jit_names_free)

/* Copies the strings. Code wins over all that was added before, and never gets an earlier time. */
void jit_names_add(JitNames *names, const JitCode *code);

/* What was at the address then (INT64_MAX: now), or NULL. Valid until the next jit_names_add(). */
const JitCode *jit_names_find(const JitNames *names, uint64_t address, int64_t time_ns);

size_t jit_names_bytes(const JitNames *names);

/* How many pieces of code the limit has pushed out. */
uint64_t jit_names_forgotten(const JitNames *names);
