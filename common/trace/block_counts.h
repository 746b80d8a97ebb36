/* The counts of samples and of lost samples in a block's header. */
#pragma once

#include "common/trace/block.h"
#include "common/trace/encoder.h"

/* These add to the two counts of the block's header. */
void block_count_sample(BlockHeader *header, const SampleToWrite *sample);
void block_count_loss(BlockHeader *header, const TraceLoss *loss);
