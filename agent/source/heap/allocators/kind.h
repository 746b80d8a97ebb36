/* What each kind of allocator provides. A new one is a file here, and a row in allocators.c. */
#pragma once

#include "agent/source/heap/allocators/allocator.h"

/* When a function that a library exports is called. */
typedef enum {
	USE_BASIC,    /* whenever that library serves the process's malloc() */
	USE_STANDARD, /* if it does, and some file imports this name */
	USE_OWN,      /* if some file imports this name, which no other allocator has */
} FunctionUse;

typedef struct {
	const char *name;
	enum heap_call call;
	FunctionUse use;
} FunctionName;

struct Allocator {
	const char *name;
	/* A new copy of what the names of its functions begin with, or NULL if it is not there. */
	char *(*recognize)(const HostModule *module);
	/* Lists that end with a NULL name, and each have the most used first. The last is NULL. */
	const FunctionName *const *functions;
	size_t state_size; /* of what it learns of a process, which begins as zeros */
	void (*clear_state)(void *state); /* may be NULL */
	/* NULL if its books are not known. Memory that cannot be read has been given back. */
	ObjectState (*look)(FoundAllocator *found, ProcessMemory *memory, uint64_t address,
	                    uint64_t size);
};

extern const Allocator glibc_allocator, musl_allocator, jemalloc_allocator, tcmalloc_allocator,
	mimalloc_allocator;
