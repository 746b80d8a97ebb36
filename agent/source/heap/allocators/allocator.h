/* The allocators of a process: the functions to probe, and how to tell a freed object. */
#pragma once

#include "agent/process/memory.h"
#include "agent/process/process_table.h"
#include "bpf/source/heap/calls.h"

typedef struct {
	uint64_t address; /* as in the file's symbols */
	enum heap_call call;
} HeapFunction;

typedef struct Allocator Allocator;

/* One allocator in one process. */
typedef struct {
	const Allocator *allocator;
	HostModule *module;
	uint64_t bias;     /* of that module */
	GArray *functions; /* of HeapFunction, each address once, the least used first */
	void *state;       /* the allocator's own */
} FoundAllocator;

typedef enum {
	OBJECT_IN_USE, /* by whoever has the address now */
	OBJECT_FREE,
	OBJECT_UNKNOWN, /* this allocator's books cannot be read */
} ObjectState;

/*
 * A new array of FoundAllocator, which may be empty. One that another has replaced is left out. No
 * function is in it that only passes each call on to another that is. The array frees what its
 * elements hold. The modules in it are open, unless their files are gone.
 */
GArray *allocators_find(const Process *process);

/* For messages: "glibc", "jemalloc" and so on. */
const char *allocator_name(const FoundAllocator *found);

/* For an object of `size` bytes, as they were asked for. The process runs on meanwhile. */
ObjectState allocator_look(FoundAllocator *found, ProcessMemory *memory, uint64_t address,
                           uint64_t size);
