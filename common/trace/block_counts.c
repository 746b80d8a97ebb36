#include "common/trace/block_counts.h"

static uint32_t add_count(uint32_t count, uint64_t more)
{
	return more > UINT32_MAX - count ? UINT32_MAX : count + more;
}

/* What is counted as lost if its block is dropped. Sums, wakers and entries are no samples. */
static uint64_t samples_in(const SampleToWrite *sample)
{
	if (sample->inventory || sample->kind >= SAMPLE_FIRST_SHADOW)
		return 0;
	return sample->kind == SAMPLE_CPU
	               ? sample->weight
	               : sample->kind > SAMPLE_CALLS && sample->thread.tid && !sample->woken_tid;
}

void block_count_sample(BlockHeader *header, const SampleToWrite *sample)
{
	header->samples = add_count(header->samples, samples_in(sample));
}

void block_count_loss(BlockHeader *header, const TraceLoss *loss)
{
	header->lost = add_count(header->lost, loss->samples);
}
