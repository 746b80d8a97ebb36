/* Whose a segment's samples are: their threads, and their labels. */
#pragma once

#include "common/trace/segment.h"
#include "converter/import/stk/thread_names.h"
#include "converter/profile/wait_state.h"

typedef struct {
	Profile *profile;
	const TraceSegment *segment;
	StringId host;
	LabelSetId labels;     /* those of the whole segment */
	GArray *known;         /* by the segment's thread */
	StkThreadNames *names; /* they outlast the segment */
} StkOwners;

/* Start from all zeros. It may be called again, for the next segment. */
void stk_owners_begin(StkOwners *owners, Profile *profile, const TraceSegment *segment);
void stk_owners_clear(StkOwners *owners);

/* False if the selection's labels rule out the whole segment. */
bool stk_owners_may_be_selected(const StkOwners *owners);

/* Likewise for all that a host has. */
bool stk_host_may_be_selected(Profile *profile, const char *host);

/* The keys that a runtime may give to samples of the thread. */
OpenKeys stk_thread_open_keys(const TraceSegment *segment, const TraceThread *thread);

/* The segment's labels, and those two if they are not empty. */
LabelSetId stk_owners_labels_of_unit(const StkOwners *owners, const char *unit,
                                     const char *container);

/*
 * Whether the selection's labels rule the thread out, whatever its runtime says it works for. Ask
 * for a sample in the selected time, since the selection hears of it.
 */
bool stk_owners_refuse(StkOwners *owners, uint32_t thread);

/* A sample with no stack. */
Sample stk_owners_find(StkOwners *owners, uint32_t thread, WaitState state);
