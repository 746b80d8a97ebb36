/* What of a draft goes into the slice: that which the finished profile still has. */
#pragma once

#include "converter/slice/draft_state.h"

typedef struct {
	const SliceDraft *draft;
	Interner samples; /* of Sample, as they were imported and without their wakers */
	Interner threads; /* of Thread with no names. With the TID 0 it stands for its process */
	GArray *first_threads;   /* of ThreadId by those: the first that has a sample */
	Interner sized;          /* of ResidentKey, in the order of the profile's processes */
	GArray *entry_counts;    /* of uint32_t, by the draft's inventories */
	GHashTable *named_hosts; /* the StringIds of those with a sample, a gap or a note */
	GHashTable *mixed_hosts; /* and of those that had samples which were refused */
} SliceChoice;

void slice_choice_init(SliceChoice *choice, const SliceDraft *draft);
void slice_choice_clear(SliceChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SliceChoice, slice_choice_clear)

/* Whether the slice may tell the host's name and labels. */
bool slice_choice_names_host(const SliceChoice *choice, StringId host);

/* As in a HostTime, which cannot learn it from a slice's samples. */
bool slice_choice_has_other_labels(const SliceChoice *choice, StringId host);

bool slice_choice_has_sample(const SliceChoice *choice, const Tag *tag);

/* The same thread under a name that the slice has, or 0 if it has no sample there. */
ThreadId slice_choice_find_thread(const SliceChoice *choice, ThreadId id);

bool slice_choice_has_size(const SliceChoice *choice, ResidentKey key, SizePoint point);

/* False if it is left out. Else it gets the number of entries that it has in the slice. */
bool slice_choice_fit_inventory(const SliceChoice *choice, StringId host, uint64_t run_id,
                                TraceInventory *inventory, bool *has_entries);
