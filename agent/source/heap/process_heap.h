/* The heap of one process, from one exec to the next. */
#pragma once

#include "agent/account/tally.h"
#include "agent/source/heap/audit.h"

/* What the source lends to each. */
typedef struct {
	JournalHost journals;
	Tally *tally;
	ModuleTable *modules;
	GHashTable *places;
	GHashTable *mapping_calls;
	GHashTable *warnings; /* the texts so far */
} HeapHost;

typedef struct {
	HeapHost *host;
	pid_t pid;
	uint32_t number;
	char *name;
	uint32_t space_version; /* for which its probes were planned */
	GArray *allocators;
	Journal journals[WATCH_KINDS];
	LowWater low_water;
	AuditOutcome audited;
	int64_t since_ns;
	int64_t inventory_due_ns;
	bool has_holdings; /* in its last inventory */
	bool has_runtime_heap;
	bool is_launched; /* by the agent */
	uint8_t warned;   /* a bit for each kind of warning */
} ProcessHeap;

ProcessHeap *process_heap_new(HeapHost *host, pid_t pid, uint32_t number);
void process_heap_free(ProcessHeap *heap);

/* Finds what to probe, if the process has mapped code since. */
void process_heap_follow(ProcessHeap *heap, const Process *process, bool has_runtime_heap);

void process_heap_follow_fork(ProcessHeap *heap);
void process_heap_follow_exit(ProcessHeap *heap, pid_t tid);

/* It takes over the slot, which has been claimed. */
void process_heap_add(ProcessHeap *heap, uint32_t slot, const SampleToWrite *sample);

/* Writes its allocations, and an inventory if one is due. */
void process_heap_write(ProcessHeap *heap, int64_t now_ns, bool is_last);

/* For when its memory is gone. */
void process_heap_write_empty(ProcessHeap *heap, int64_t now_ns);
