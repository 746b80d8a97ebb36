/* Gives up detail in time first, and the lightest stacks only if that is not enough. */
#pragma once

#include "converter/export/shared/steps.h"

#define STEP_UNTIMED INT64_MAX

/* Merges steps and prunes stacks until both budgets are kept. */
void sequence_fit(Sequence *sequence, const SequenceRules *rules);
