/* Turns a trace's losses and gaps into a profile's, as far as they are in the selected time. */
#pragma once

#include "common/trace/reader.h"
#include "converter/profile/profile.h"

/* Leaves the share of the loss that is in the window. False if there is none. */
bool stk_narrow_loss(TraceLoss *loss, TraceWindow window);

void stk_add_loss(Profile *profile, StringId host, const TraceLoss *loss);
void stk_add_gap(Profile *profile, StringId host, const TraceGap *found);
