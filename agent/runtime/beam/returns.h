/* Finds the frames in a copy of a process's stack. It remembers each address's function. */
#pragma once

#include "agent/runtime/beam/code.h"

typedef struct BeamReturns BeamReturns;

BeamReturns *beam_returns_new(void);
void beam_returns_free(BeamReturns *returns);

/* Forgets what is no longer true, since a purged module's place goes to another. Sets the reader's
 * stamp. */
void beam_returns_check(BeamReturns *returns, BeamReader *reader);

/* Whether that is still so, by a copy of the emulator's lists of ranges. If not, it checks again.
 */
bool beam_returns_hold(BeamReturns *returns, BeamReader *reader, Cursor range_lists);

/* For the place where a process will resume. It is all zeros if that is in no function. */
struct beam_frame beam_returns_find(BeamReturns *returns, BeamReader *reader, uint64_t address);

typedef struct {
	struct beam_range place;
	Cursor inner;
	Cursor outer; /* empty, unless the middle is missing */
} BeamStackCopy;

/* Adds beam_frames, leaf first, as bpf/runtime/beam/stack.h does. True if the stack is whole. */
bool beam_returns_scan(BeamReturns *returns, BeamReader *reader, const BeamStackCopy *copy,
                       GArray *frames);
