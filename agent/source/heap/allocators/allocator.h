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
	bool is_linked_in;         /* that module has the code of its callers too */
	uint64_t bias;             /* of that module */
	GArray *functions;         /* of HeapFunction, each address once, the least used first */
	GHashTable *own_functions; /* for allocator_has_code(), which fills it */
	void *state;               /* the allocator's own */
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

/*
 * Whether a stack with a frame at this address, as in the file's symbols, is at work for the
 * allocator. In a library of its own, or the C library, any is. Where it is linked into other code,
 * those in its probed functions are, and in the functions that they end by jumping to. The loader
 * of glibc maps memory by system calls of its own, and that of musl is in the C library.
 */
bool allocator_has_code(FoundAllocator *found, uint64_t address);

/*
 * An object that was freed is OBJECT_IN_USE again once the address is handed out for a size that is
 * alike. What is read of thread caches serves for a moment, so call it in rounds, and only for
 * objects that are older than the round.
 *
 * For an object of `size` bytes, as they were asked for. The process runs on meanwhile.
 */
ObjectState allocator_look(FoundAllocator *found, ProcessMemory *memory, uint64_t address,
                           uint64_t size);
