/* Where a jump leads in the end, through the stubs and slots of the dynamic linker. */
#pragma once

#include "agent/probe/code_map.h"

typedef struct {
	enum {
		LEADS_ELSEWHERE,
		LEADS_TO_ADDRESS, /* in this file, whose own definition is taken to be the one in
		                     use */
		LEADS_TO_FILLING, /* memset, memcpy or memmove, which return their first argument */
	} kind;
	uint64_t address;
} Destination;

enum { FILLING_COUNT = 3 };

typedef struct {
	CodeMap *map;
	uint64_t fillings[FILLING_COUNT]; /* where the file has them, or their resolvers; else 0 */
} Destinations;

Destinations destinations_new(CodeMap *map);

/* Of a branch, a jump or a FLOW_TAIL_CALL. */
Destination destination_of(const Destinations *destinations, const Inspected *jump);
