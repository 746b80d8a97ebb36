#include "agent/runtime/go/buckets.h"

enum { OF_HEAP = 1, FUTURES = 3, MAX_TRIES = 3 };
#define SWEEP_DONE (UINT32_C(1) << 31)

typedef struct {
	uint64_t next_in_table, next, type, hash, size, depth;
} Header;

typedef struct {
	uint64_t allocated, freed, allocated_bytes, freed_bytes;
} Cycle;

/*
 * In cycle C, allocations go to future C + 2, and frees to C + 1. Future C is added to what is
 * published soon after the cycle begins, and runtime.GC() does the same with C + 1.
 */
typedef struct {
	Cycle published;
	Cycle future[FUTURES];
} Record;

/* The runtime's hash is Jenkins's one-at-a-time, by words. */
static uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash += word;
	hash += hash << 10;
	return hash ^ hash >> 6;
}

bool go_bucket_read(ProcessMemory *memory, uint64_t address, GoBucket *bucket)
{
	Header header;
	uint64_t hash = 0;

	if (!process_memory_read(memory, address, &header, sizeof header) ||
	    header.type != OF_HEAP || header.depth > GO_MAX_BUCKET_DEPTH ||
	    !process_memory_read(memory, address + sizeof header, bucket->stack,
	                         header.depth * sizeof *bucket->stack))
		return false;
	for (size_t i = 0; i < header.depth; i++)
		hash = hash_word(hash, bucket->stack[i]);
	bucket->next = header.next;
	bucket->size = header.size;
	bucket->depth = header.depth;
	bucket->stack_hash = hash ^ hash >> 32;
	hash = hash_word(hash, header.size);
	hash += hash << 3;
	return header.hash == (hash ^ hash >> 11);
}

uint64_t go_bucket_counts_address(uint64_t address, uint32_t depth)
{
	return address + sizeof(Header) + depth * sizeof(uint64_t);
}

static uint32_t read_state(GoProfile *profile, uint64_t address)
{
	return process_memory_number(&profile->memory, address, sizeof(uint32_t));
}

static uint32_t read_cycle(GoProfile *profile)
{
	return read_state(profile, profile->variables.cycle) >> profile->has_flag_in_cycle;
}

static GoCounts counts_of(const Record *record, uint32_t cycle, bool is_swept)
{
	const Cycle *last = &record->future[(cycle + 1) % FUTURES];

	return (GoCounts){
		.allocated = record->published.allocated,
		.freed = record->published.freed,
		.last_allocated = MIN(last->allocated, UINT32_MAX),
		.last_freed = MIN(last->freed, UINT32_MAX),
		.young = MIN(record->future[(cycle + 2) % FUTURES].allocated, UINT32_MAX),
		.is_swept = is_swept,
	};
}

/* While a cycle is published, a copy can have its counts twice or not at all. */
static bool is_steady(GoProfile *profile, uint64_t address, const Record *record, uint32_t cycle,
                      const GoCounts *before)
{
	const Cycle *due = &record->future[cycle % FUTURES];
	const Cycle *last = &record->future[(cycle + 1) % FUTURES];
	Cycle again;

	if (due->allocated || due->freed)
		return false;
	if (record->published.allocated == before->allocated &&
	    record->published.freed == before->freed)
		return last->allocated >= before->last_allocated &&
		       last->freed >= before->last_freed;
	return process_memory_read(&profile->memory, address, &again, sizeof again) &&
	       memcmp(&again, &record->published, sizeof again) == 0;
}

void go_profile_count(GoProfile *profile, const uint64_t *addresses, size_t count, GoCounts *counts)
{
	struct iovec pieces[GO_MAX_COUNTED];
	Record records[GO_MAX_COUNTED];
	uint64_t sweepers = profile->variables.sweepers;

	for (size_t i = 0; i < count; i++)
		pieces[i] = (struct iovec){ (void *)addresses[i], sizeof(Record) };
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		/* In this order: a collection starts its sweep before it starts a cycle. */
		uint32_t cycle = read_cycle(profile);
		bool is_swept = sweepers && read_state(profile, sweepers) == SWEEP_DONE;

		process_memory_gather(&profile->memory, pieces, count, records);
		if (read_cycle(profile) != cycle)
			continue;
		for (size_t i = 0; i < count && !profile->memory.failed; i++)
			if (is_steady(profile, addresses[i], &records[i], cycle, &counts[i]))
				counts[i] = counts_of(&records[i], cycle, is_swept);
		return;
	}
}

bool go_profile_read_marking(GoProfile *profile, uint64_t *bytes)
{
	const GoHeapVariables *variables = &profile->variables;
	uint64_t sizes[2];

	if (!variables->sizes || !variables->phase)
		return false;
	uint32_t cycle = read_cycle(profile);
	bool is_marking = read_state(profile, variables->phase);

	if (!process_memory_read(&profile->memory, variables->sizes, sizes, sizeof sizes) ||
	    is_marking != (bool)read_state(profile, variables->phase) ||
	    read_cycle(profile) != cycle)
		return false;
	if (profile->next_size_before.is_set && profile->next_size_before.cycle == cycle)
		profile->size_before = profile->next_size_before;
	if (is_marking)
		profile->next_size_before = (GoSighting){ sizes[0], cycle + 1, true };
	/* A collection notes its size a moment before it marks. */
	else if (!profile->size_before.is_set || profile->size_before.cycle != cycle)
		profile->size_before = (GoSighting){ sizes[0], cycle, true };
	*bytes = sizes[1] - MIN(profile->size_before.value, sizes[1]);
	return profile->size_before.is_set && profile->size_before.cycle == cycle;
}
