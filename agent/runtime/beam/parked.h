/* Reads the stacks of Erlang processes that no scheduler is running. */
#pragma once

#include "agent/runtime/beam/glance.h"

typedef struct BeamParked BeamParked;

typedef struct {
	TaskState state;
	uint64_t name; /* an atom, or 0 */
	const FrameKey *keys;
	size_t key_count;
	StackEnd end;
} BeamStack;

/* `index` is the glance's. The stack lasts until this returns. */
typedef void BeamStackTaker(void *context, size_t index, const BeamStack *stack);

BeamParked *beam_parked_new(void);
void beam_parked_free(BeamParked *parked);

/* Calls `take` once for each glance that has a process. One that was running has no keys. */
void beam_parked_read(BeamParked *parked, BeamReader *reader, const BeamGlance *glances,
                      size_t count, BeamStackTaker *take, void *context);
