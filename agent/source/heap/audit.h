/* Looks into a process's memory, for the sampled objects whose frees may have gone unseen. */
#pragma once

#include "agent/source/heap/journal.h"

/* What a process has grown from, in KiB. Start from all zeros. */
typedef struct {
	int64_t resident; /* the least so far */
	int64_t mapped;   /* these two at first */
	int64_t threads;
} LowWater;

typedef struct {
	double growth;      /* of the process, since its low water */
	double unexplained; /* of that, what no holding accounts for */
} AuditOutcome;

/* False if the process is gone. */
bool low_water_follow(LowWater *low, pid_t pid, double *growth);

/*
 * Appends the Holdings of a process's journals. False if they cannot be known, as when it has ended
 * with frees unseen.
 */
bool audit_heap(pid_t pid, Journal journals[WATCH_KINDS], GArray *allocators, LowWater *low,
                GArray *holdings, AuditOutcome *outcome);
