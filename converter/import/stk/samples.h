/* Carries the samples of a trace into a profile. stk.c does the rest, with the same state. */
#pragma once

#include "common/trace/reader.h"
#include "converter/import/stk/claims.h"
#include "converter/import/stk/held_waits.h"
#include "converter/import/stk/inventories.h"
#include "converter/import/stk/metrics.h"
#include "converter/import/stk/owners.h"
#include "converter/import/stk/stacks.h"
#include "converter/slice/draft.h"

typedef struct {
	Profile *profile;
	const char *name;
	bool is_revisit; /* an index has accounted for its time already */
	StkUnknowns unknowns;
	StkHeldWaits *held_waits; /* NULL unless wakers are wanted */

	/* Of the current segment. */
	const TraceSegment *segment;
	StkMetrics metrics;
	StkStacks *stacks;
	StkOwners owners;
	TraceWindow window; /* the selected time, within that of a slice */
	bool is_described;
	bool is_ruled_out; /* by its labels, so neither its time nor its faults count */

	BlockHeader block; /* the current one */
	BlockFate fate;
	int64_t block_from_ns;
	TracePart part; /* a recording's own block is all of itself */
	StkClaims claims;
	uint64_t next_row;      /* in that part's block */
	int64_t drafted_end_ns; /* -1 until the draft has heard of it */
	bool has_command_end;
	uint64_t described_run;
	GHashTable *hosts; /* of a slice, by StringId: whether any segment was not ruled out */
	guint earlier_stretches; /* of other files */
} StkImport;

/* Only the segments that are selected have a say in what the profile is. */
void stk_describe_segment(StkImport *import);

/* NULL unless a slice is being made, and may have something of the current block. */
SliceDraft *stk_draft_of(StkImport *import);

/* For an inventory's record. As stk_inventories_find(). */
StkInventory *stk_meet_inventory(StkImport *import, const TraceInventory *record);

/* For a RecordVisitor whose context is a StkImport. */
void stk_add_row(void *context, RecordKind kind, uint32_t id);
void stk_add_sample(void *context, const StoredSample *stored);
