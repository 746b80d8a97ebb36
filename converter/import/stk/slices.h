/* Takes the records that only a slice has. Each context is a StkImport. */
#pragma once

#include "converter/import/stk/samples.h"

/* For every segment, after its owners. */
void stk_slices_begin_segment(StkImport *import);

void stk_slices_take_part(void *context, const TracePart *part);
void stk_slices_take_gap(void *context, const TraceGap *gap);
void stk_slices_take_left_out(void *context, const TraceLeftOut *left_out);
