/*
 * A runtime with a collector may sample its own allocations. Only a collection tells what is still
 * in use, so a site's objects are in two parts: those that one has judged, and the younger rest.
 */
#pragma once

#include "agent/process/process_table.h"
#include "common/base/clock.h"
#include "common/trace/writer_input.h"

/* Objects of one size from one stack. Counts are scaled up, and cover the program's whole life. */
typedef struct {
	uint32_t number; /* they count from 0 */
	uint64_t size;
	double allocated; /* it never falls */
	double judged;
	double survivors; /* of the judged */
	double share;     /* of the rest, how much is thought to be in use */
	bool is_new;      /* the runtime did not have it yet at the first reading */
} HeapSite;

typedef struct {
	int64_t until_ns; /* monotonic. The next query goes on where this one stops */
	/* For each site that has changed. */
	void (*take)(void *context, const HeapSite *site);
	void *context;
} HeapQuery;

static inline bool heap_query_is_late(const HeapQuery *query)
{
	return monotonic_ns() >= query->until_ns;
}

typedef enum {
	HEAP_READ,
	HEAP_PARTLY_READ,
	HEAP_UNREADABLE, /* for now, or as the process has ended */
	HEAP_GIVEN_UP,   /* and the user has been told why */
} HeapProgress;

/* Reads the profile of one run of one program. */
typedef struct HeapReader {
	HeapProgress (*read)(struct HeapReader *reader, const HeapQuery *query);
	/* Sets the sample's frames, which last until the next call, and their end. */
	bool (*read_stack)(struct HeapReader *reader, const Process *process, uint32_t site,
	                   SampleToWrite *sample);
	/* After the last reading. It may have some advice left. */
	void (*finish)(struct HeapReader *reader);
	void (*free)(struct HeapReader *reader);
} HeapReader;
