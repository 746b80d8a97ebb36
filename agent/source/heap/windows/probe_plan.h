/* The probes for some of a process's functions, ready to be set from any thread. */
#pragma once

#include "agent/source/heap/allocators/allocator.h"

typedef struct ProbePlan ProbePlan;

ProbePlan *probe_plan_new(void);
ProbePlan *probe_plan_ref(ProbePlan *plan);
void probe_plan_unref(ProbePlan *plan);

/* Remembers the places in each function, which many processes share. */
GHashTable *probe_places_new(void);

/*
 * Adds these HeapFunctions of an open module, the least used first. False if some of their calls
 * cannot be followed.
 */
bool probe_plan_add(ProbePlan *plan, GHashTable *places, const HostModule *module,
                    const GArray *functions);

/* Equal plans have equal digests. 0 if it is empty. */
uint64_t probe_plan_digest(const ProbePlan *plan);

typedef struct {
	int program;
	int unprepared_program;
	bool is_in_bulk;
	pid_t pid;
	uint32_t watch;
	uint32_t generation;
} PlanTarget;

/* A new array of ProbeGroups, which frees them; or NULL and errno. */
GPtrArray *probe_plan_set(const ProbePlan *plan, const PlanTarget *target);
