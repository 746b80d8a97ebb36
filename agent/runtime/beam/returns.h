/* Finds the frames in a copy of a process's stack. It remembers each address's function. */
#pragma once

#include "agent/runtime/beam/code.h"

typedef struct BeamReturns BeamReturns;

BeamReturns *beam_returns_new(void);
void beam_returns_free(BeamReturns *returns);

/* Forgets what is no longer true, since a purged module's place goes to another. Sets the reader's
 * stamp. */
void beam_returns_check(BeamReturns *returns, BeamReader *reader);

/* How many addresses it has ever looked up. */
uint64_t beam_returns_lookups(const BeamReturns *returns);

/* For the place where a process will resume. It is all zeros if that is in no function. */
struct beam_frame beam_returns_find(BeamReturns *returns, BeamReader *reader, uint64_t address);

typedef struct {
	struct beam_range place;
	uint64_t resume;
	Cursor inner;
	Cursor outer;     /* empty, unless the middle is missing */
	uint64_t lookups; /* just before the copy */
	bool is_checked;  /* the process has been at rest since before the last check */
} BeamStackCopy;

/*
 * Adds beam_frames, leaf first, as bpf/runtime/beam/stack.h does. True if the stack is whole. One
 * with an address that is new to it is not, but the next copy can be.
 */
bool beam_returns_scan(BeamReturns *returns, BeamReader *reader, const BeamStackCopy *copy,
                       GArray *frames);
