/* Reads atoms, strings and process identifiers out of an emulator. Each text is new, or NULL. */
#pragma once

#include "agent/process/memory.h"
#include "bpf/runtime/beam/shared.h"

typedef struct {
	uint64_t atom_segments;
	bool atoms_are_binaries;
	unsigned pid_slot_bits; /* 0 before OTP 26 */
} BeamTerms;

/* Sets the first two fields, if these are the segments of the table of atoms. */
void beam_terms_try_atoms(BeamTerms *terms, ProcessMemory *memory, uint64_t segments);

char *beam_terms_atom(const BeamTerms *terms, ProcessMemory *memory, uint64_t term);

/* The name to show for what beam_pack_mfa() gave. */
char *beam_terms_function(const BeamTerms *terms, ProcessMemory *memory, uint64_t mfa);

/* A list of characters. */
char *beam_terms_string(ProcessMemory *memory, uint64_t term);

/* As the emulator prints it: <0.85.0>. */
char *beam_terms_pid(const BeamTerms *terms, uint64_t term);
