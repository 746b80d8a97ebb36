/* Turns a trace's losses and gaps into a profile's, as far as they are in the selected time. */
#pragma once

#include "common/trace/reader.h"
#include "converter/profile/profile.h"

void stk_add_loss(Profile *profile, const char *input_name, StringId host, const TraceLoss *loss);
void stk_add_gap(Profile *profile, StringId host, const TraceGap *found);
