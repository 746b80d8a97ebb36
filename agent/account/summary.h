/* The line that the agent ends with. */
#pragma once

#include <stdint.h>

typedef struct {
	uint64_t samples;
	uint64_t processes;
	uint64_t user_stacks;
	uint64_t whole;
	uint64_t over_budget; /* of the others */
	uint64_t lost;
	uint64_t dropped; /* by the outputs */
	uint64_t bytes;
	int64_t duration_ns;
} Summary;

/* Adds the agent's own CPU time and memory. */
void summary_print(const Summary *summary);
