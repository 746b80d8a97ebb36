/*
 * Reads a target's memory, which is not trusted and changes meanwhile. It never stops the target.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "agent/process/remains.h"

/* As with a Cursor, a read that fails gives zeros and is remembered, so many need one check. */
typedef struct {
	pid_t thread; /* at first the process's own ID */
	bool failed;
	bool is_denied;         /* the agent may not read this process at all */
	const Remains *remains; /* for when the process is gone. May be NULL */
} ProcessMemory;

static inline ProcessMemory process_memory_of(pid_t pid)
{
	return (ProcessMemory){ .thread = pid };
}

bool process_memory_read(ProcessMemory *memory, uint64_t address, void *to, size_t size);

/* Reads at most IOV_MAX pieces with one call, in their order and end to end into `to`. */
bool process_memory_gather(ProcessMemory *memory, const struct iovec *pieces, size_t count,
                           void *to);

/* A little-endian number of up to 8 bytes. */
uint64_t process_memory_number(ProcessMemory *memory, uint64_t address, size_t size);

static inline uint64_t process_memory_word(ProcessMemory *memory, uint64_t address)
{
	return process_memory_number(memory, address, sizeof(uint64_t));
}

/* A new copy of that many bytes with a zero after them, or NULL. The caller bounds the size. */
void *process_memory_copy(ProcessMemory *memory, uint64_t address, size_t size);

/* A new copy of a text that ends in a zero, cut at `most` bytes; or NULL. */
char *process_memory_text(ProcessMemory *memory, uint64_t address, size_t most);
