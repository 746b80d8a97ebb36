/*
 * Tells whether a function has its frame from what it will do next, at far less cost than a rule.
 */
#pragma once

#include "common/arch/arch.h"
#include "common/elf/image.h"

/* For the instruction that begins at `address`, in a function that keeps a frame pointer. Never
 * FRAME_PRESENT_IF_KEPT. */
FrameSign look_ahead_for_frame(const Arch *arch, const ElfImage *image, uint64_t address);
