/* What a probe needs to know of a processor: its calls, and what the kernel does at a breakpoint.
 */
#pragma once

#include "common/arch/branch_condition.h"
#include "common/base/cursor.h"

enum { PLACED_ARGUMENTS = 4 };

/* By every kernel since Linux 6.1. */
typedef enum { PROBE_DOUBTFUL, PROBE_STEPPED, PROBE_EMULATED } ProbeHandling;

/* Unlike an Effect, these leave nothing out: an unknown instruction may do anything. */
typedef struct {
	uint64_t written; /* a bit for each register that it may change, but the stack pointer */
	bool writes_zero; /* to all of that one register */
	bool follows_pointer;  /* it may touch memory other than the stack and variables */
	uint8_t handling;      /* a ProbeHandling */
	BranchCondition taken; /* of a branch; CONDITION_ALWAYS if a probe cannot tell */
} ProbeFacts;

#define UNKNOWN_INSTRUCTION ((ProbeFacts){ .written = UINT64_MAX, .follows_pointer = true })

typedef struct ProbeArch {
	ProbeFacts (*inspect)(Cursor code);
	uint8_t arguments[PLACED_ARGUMENTS];
	uint8_t result;
	/* Code names a function by its address, or by 1 or 4 last bytes with the distance to it. */
	bool has_plain_distances;
} ProbeArch;
