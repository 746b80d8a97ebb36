/* What is known, before each instruction of a flow graph, of how the call will end. */
#pragma once

#include "agent/probe/flow_graph.h"

/* Besides the numbers of registers. */
enum { RESULT_ZERO = NO_REGISTER, RESULT_OPEN = NO_REGISTER - 1, RESULT_NEVER = NO_REGISTER - 2 };

typedef struct {
	uint8_t result;    /* where it is, on all the ways that return */
	int32_t sp_height; /* or HEIGHT_UNKNOWN */
	bool may_leave;    /* by a jump to code that is not in the graph */
	double runs;       /* a guess, for each call */
} Outlook;

/* A new array, with one for each node. With `stores_result`, it is open until the last store. */
Outlook *outlooks_new(CodeMap *map, const GArray *nodes, bool stores_result);
