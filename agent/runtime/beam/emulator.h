/* Finds an Erlang emulator's tables, and how it lays out its memory, in the running process. */
#pragma once

#include "agent/process/process_table.h"
#include "agent/runtime/beam/terms.h"

typedef struct {
	struct beam_layout layout;
	BeamTerms terms;
} BeamEmulator;

/*
 * `code` is the mapping of the emulator's file. It fails while the emulator starts, and for one
 * that is not as expected.
 */
bool beam_emulator_find(BeamEmulator *emulator, ProcessMemory *memory, const Process *process,
                        const Mapping *code);
