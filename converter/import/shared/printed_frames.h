/* Makes frames of the names that another profiler has printed. They have no addresses. */
#pragma once

#include "converter/import/shared/lines.h"

/* What is unknown is empty, or 0. */
typedef struct {
	uint64_t address; /* as printed */
	Text symbol;
	Text module;
} PrintedFrame;

static inline bool address_is_kernels(uint64_t address)
{
	return address >> 48 == 0xffff;
}

/* `is_kernel` is for what neither the module nor the address shows. */
FrameId printed_frame_add(Profile *profile, const PrintedFrame *printed, bool is_kernel);
