/*
 * The first step to a slice. The importer hands over each record as it has judged it, and the draft
 * keeps it in a trace in TMPDIR. Which samples stay is known only when the profile has its names
 * and has been filtered, so slice_write() then copies from the draft. No input is read again.
 */
#pragma once

#include "common/trace/copier.h"
#include "converter/profile/profile.h"

typedef struct SliceDraft SliceDraft;

SliceDraft *slice_draft_new(GError **error);
void slice_draft_free(SliceDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SliceDraft, slice_draft_free)

/* Before the first input. From here on the draft takes the profile's gaps by itself. */
void slice_draft_attach(SliceDraft *draft, Profile *profile);

/* After each input, be it a file or a folder, and after all. */
void slice_draft_end_input(SliceDraft *draft);
void slice_draft_end_import(SliceDraft *draft);

void slice_draft_begin_segment(SliceDraft *draft, const TraceSegment *segment, TraceWindow window);
void slice_draft_begin_block(SliceDraft *draft, const BlockHeader *header, const TracePart *part,
                             int64_t from_ns);

/* `is_shared` if another input has had some of the block. */
void slice_draft_end_block(SliceDraft *draft, bool has_command_end, bool is_shared);

/* For the records that need no more than copying. */
TraceCopier *slice_draft_copier(const SliceDraft *draft);

/* As in a RecordVisitor. It learns the names that notes may mention. */
void slice_draft_see_row(SliceDraft *draft, RecordKind kind, uint32_t id);
void slice_draft_add_resident(SliceDraft *draft, const TraceResident *resident);
void slice_draft_add_note(SliceDraft *draft, const char *text);

/* One in the selected time, and cut to it. `kind_index` is as in a TraceLeftOut. */
void slice_draft_add_sample(SliceDraft *draft, const StoredSample *sample, uint64_t row,
                            unsigned kind_index, const Observation *observation);
void slice_draft_add_waker(SliceDraft *draft, const StoredSample *sample, uint64_t row,
                           const Observation *wait);

/*
 * For a heap's last complete one, whose entries' Samples the caller adds to the array, and for
 * later ones. `is_noted` if there are any of those.
 */
GArray *slice_draft_keep_inventory(SliceDraft *draft, uint64_t run_id,
                                   const TraceInventory *inventory, bool is_complete,
                                   bool is_noted);
