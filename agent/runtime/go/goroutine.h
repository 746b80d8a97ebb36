/* Reads goroutines from outside, while the program runs on. */
#pragma once

#include "agent/process/memory.h"
#include "agent/runtime/go/program.h"

enum {
	GO_MAX_GLANCES = 16,
	GO_MAX_STACK_COPY = 1 << 20, /* from the leaf */
};

typedef struct {
	const GoProgram *program;
	struct go_layout layout;
	uint16_t status_offset;
	ProcessMemory memory;
	bool has_cut_labels;
	/* The runtime's list. A goroutine keeps its place, and a dead one's is used again. */
	uint64_t list;
	uint32_t length;
} GoReader;

/* For a build that is GO_KNOWN. The list is empty if it cannot be read. */
GoReader go_reader_of(const GoProgram *program, pid_t pid);

typedef enum { GO_DEAD, GO_ON_THREAD, GO_RUNNABLE, GO_WAITING } GoStatus;

/* Two of these are compared by their bytes. */
typedef struct {
	uint64_t address;
	uint64_t status; /* a GoStatus. Unless it is parked, the next five say nothing */
	uint64_t bottom;
	uint64_t top;
	uint64_t sp;
	uint64_t ip;
	uint64_t link;
	uint64_t id;
	uint64_t turns; /* has a small count of the times that it has left a thread */
	uint64_t labels;
	uint64_t kind; /* a hash that is equal for those which are parked in the same way */
} Goroutine;

static inline bool goroutine_is_parked(const Goroutine *goroutine)
{
	return goroutine->status >= GO_RUNNABLE;
}

/* The addresses of `count` goroutines of the list. */
bool go_reader_find(GoReader *reader, uint32_t first, size_t count, uint64_t *addresses);

/* A quick look at up to GO_MAX_GLANCES. One that moves meanwhile may come out torn. */
void go_reader_glance(GoReader *reader, const uint64_t *addresses, size_t count, Goroutine *out);

/*
 * Reads it anew, and if it is parked its stack, into `buffer`. False if it has moved meanwhile,
 * or since the look that `goroutine` is from; another try then starts from the new one.
 */
bool go_reader_copy(GoReader *reader, Goroutine *goroutine, GByteArray *buffer, MemoryCopy *stack);
