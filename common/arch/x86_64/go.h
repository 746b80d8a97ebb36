/* Reads offsets from the code of Go's runtime. */
#pragma once

#include "common/arch/go_offsets.h"
#include "common/base/cursor.h"

bool x86_64_go_offsets(Cursor system_stack, uint64_t address, Cursor set_labels,
                       GoOffsets *offsets);
