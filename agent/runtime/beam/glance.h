/* What the record of an Erlang process says about it, without its stack. */
#pragma once

#include "agent/runtime/beam/code.h"
#include "agent/runtime/beam/gather.h"

enum { BEAM_GLANCES_AT_ONCE = 128 };

typedef struct {
	uint32_t slot;
	bool is_empty;    /* the slot is */
	uint64_t address; /* of the record */
	uint64_t pid;     /* 0 if there is no process, or it is ending; then so is all below */
	TaskState state;
	uint64_t registration;
	uint64_t resume;
	uint64_t current;
	struct beam_range stack;
	uint64_t digest; /* changes whenever the process has run or has been collected */
} BeamGlance;

/* Fills them in by their slots. `count` is at most BEAM_GLANCES_AT_ONCE. */
void beam_glances_read(BeamReader *reader, BeamGlance *glances, size_t count, GByteArray *buffer);

/* For another look, from a new copy of this part. */
BeamPart beam_glance_record(const BeamReader *reader, const BeamGlance *glance);
void beam_glance_renew(const BeamReader *reader, BeamGlance *glance, Cursor record);

/* The part of the record that has the state, and what a copy of that says. */
BeamPart beam_glance_state(const BeamReader *reader, const BeamGlance *glance);
bool beam_glance_is_at_rest(const BeamReader *reader, Cursor state);
