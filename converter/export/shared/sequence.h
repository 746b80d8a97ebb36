/* One metric's samples by track and time, cut down to what a timeline viewer can load. */
#pragma once

#include "converter/export/shared/steps.h"

/* The metric's sums must have been checked. What was merged or left out is also logged. */
Sequence *sequence_new(const Profile *profile, const ExportOptions *options,
                       const SequenceRules *rules);
void sequence_free(Sequence *sequence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sequence, sequence_free)
