/*
 * Reads the buckets of Go's heap profile: one for each stack and size, in a list that grows at its
 * head. Only their counts ever change. They are the same from Go 1.18 to 1.26.
 */
#pragma once

#include "agent/process/memory.h"
#include "agent/runtime/go/variables.h"

enum { GO_MAX_BUCKET_DEPTH = 1024 + 2, GO_MAX_COUNTED = 256 };

typedef struct {
	uint64_t next; /* the one that is older, or 0 */
	uint64_t size;
	uint32_t stack_hash;
	uint32_t depth;
	uint64_t stack[GO_MAX_BUCKET_DEPTH]; /* leaf first */
} GoBucket;

/* False unless that is a bucket of the heap's profile, by its own checksum. */
bool go_bucket_read(ProcessMemory *memory, uint64_t address, GoBucket *bucket);

/* Where its counts are. */
uint64_t go_bucket_counts_address(uint64_t address, uint32_t depth);

/* Sampled objects. Collections cut time into cycles, and their sweeps find what is freed. */
typedef struct {
	uint64_t allocated; /* before the last cycle that has ended */
	uint64_t freed;     /* before the last collection */
	uint32_t last_allocated;
	uint32_t last_freed; /* so far */
	uint32_t young;      /* allocated since the last collection */
	bool is_swept;       /* so `last_freed` is complete */
} GoCounts;

/* A number that was seen in some cycle. */
typedef struct {
	uint64_t value;
	uint32_t cycle;
	bool is_set;
} GoSighting;

typedef struct {
	ProcessMemory memory;
	GoHeapVariables variables; /* in the process */
	bool has_flag_in_cycle;
	GoSighting size_before; /* of the heap when the last marking began, which the next
	                           overwrites */
	GoSighting next_size_before;
} GoProfile;

/* For up to GO_MAX_COUNTED. Leaves alone those that the runtime was moving. */
void go_profile_count(GoProfile *profile, const uint64_t *addresses, size_t count,
                      GoCounts *counts);

/* What was allocated while the last collection was marking. False if that cannot be told now. */
bool go_profile_read_marking(GoProfile *profile, uint64_t *bytes);
