/* Finds an Erlang emulator's tables, and how it lays out its memory, in the running process. */
#pragma once

#include "agent/process/process_table.h"
#include "agent/runtime/beam/terms.h"

enum { BEAM_MAX_TABLE_SIZE = 1 << 27 };

/* The table of processes. */
typedef struct {
	uint64_t slots;        /* each points to a process, or is 0 */
	uint64_t free_numbers; /* a ring, from which each new process takes the next */
	uint64_t counters;     /* of the processes, and of the numbers taken; 32 bits each */
	uint32_t size;
	uint32_t number_size;
} BeamTableLayout;

typedef struct {
	struct beam_layout layout;
	BeamTerms terms;
	BeamTableLayout table;
} BeamEmulator;

/*
 * `code` is the mapping of the emulator's file. It fails while the emulator starts, and for one
 * that is not as expected.
 */
bool beam_emulator_find(BeamEmulator *emulator, ProcessMemory *memory, const Process *process,
                        const Mapping *code);
