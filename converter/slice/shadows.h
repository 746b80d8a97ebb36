/*
 * A stall shows only against all else that its thread did. So where a slice has some of a thread's
 * samples, the others stay as shadows, with a mask for each function that the slice does not name.
 */
#pragma once

#include "converter/slice/draft_state.h"

typedef struct SliceShadows SliceShadows;

SliceShadows *slice_shadows_new(const SliceDraft *draft);
void slice_shadows_free(SliceShadows *shadows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SliceShadows, slice_shadows_free)

/* Turns the sample into its shadow, of that thread. Its frames last until the next call. */
void slice_shadows_cast(SliceShadows *shadows, CopiedSample *sample, const Tag *tag, ThreadId id);

/* For trace_copier_new(), with the shadows as its context. */
TraceFunction slice_shadows_name_frame(void *context, const FrameKey *key);
