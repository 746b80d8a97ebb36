/* What a draft holds, for the files that write the slice from it. */
#pragma once

#include "common/trace/copier.h"
#include "converter/profile/profile.h"

typedef struct SliceDraft SliceDraft;

typedef enum {
	TAG_WAKER = 1 << 0,    /* the rest of the tag is that of the wait which it ended */
	TAG_SIGHTING = 1 << 1, /* of the clock or of a wait, and so it tells of stalls */
	TAG_ACCEPTED = 1 << 2, /* for its thread and labels */
	TAG_SHADOW = 1 << 3,   /* in the input already */
	TAG_TICKS = 1 << 4,    /* its weight counts samples */
	TAG_OTHER_SAMPLE = 1 << 5,
} TagFlags;

/* What one of the draft's samples was to the profile when it was imported. */
typedef struct {
	Sample sample; /* without its waker */
	uint16_t flags;
	uint16_t kind_index;
} Tag;

/* A run as one input has it, since each input by itself is a whole run or a window. */
typedef struct {
	bool has_start;
	bool is_cut; /* by the end of the selected time */
} DraftRun;

typedef struct {
	uint64_t run_id;
	uint64_t number;
} InventoryKey;

typedef struct {
	GArray *entries; /* of Sample: those in the selected time. NULL if it is unfinished */
	bool is_noted;   /* a note says that it counts in place of a later one, or is unfinished */
} DraftInventory;

struct SliceDraft {
	Profile *profile;
	uint64_t id; /* of the slice. Its runs have the IDs after it */
	FILE *trace;
	FILE *tag_ids; /* a uint32_t for each sample of the trace */
	TraceCopier *copier;
	GError *error;

	GHashTable *names; /* of all processes, threads and modules that were read */
	Interner tags;
	Interner run_keys;
	GArray *runs;         /* of DraftRun, by their keys */
	Interner inventories; /* of InventoryKey */
	GArray *fates;        /* of DraftInventory, by those */

	/* As they were before the frames got their names, by their ids. */
	Sample *samples;
	StackNode *stacks;
	uint32_t stack_count;

	/* Of what is being read. */
	uint64_t input;
	const TraceSegment *segment;
	TraceWindow window;
	uint32_t run;
	bool is_at_start;  /* the block is its run's first, and is not cut */
	GHashTable *notes; /* of that run */
};

static inline TraceSlice slice_draft_identity(const SliceDraft *draft)
{
	const Selection *selection = &draft->profile->selection;

	return (TraceSlice){ draft->id, .window = { selection->from_ns, selection->to_ns } };
}
