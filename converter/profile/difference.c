#include "converter/profile/difference.h"

#include <math.h>

/* Of the whole profile. Bursts of interrupts and page faults come and go by less. */
#define SMALLEST_CHANGE 0.005
/* In a virtual machine, one page fault can take this long, and leaves no unrest to measure. */
#define LONGEST_STALL_NS 50e6

void difference_clear(Difference *difference)
{
	g_free(difference->scales);
	g_clear_pointer(&difference->changes, g_array_unref);
}

static double scaled_quantum(const Difference *difference)
{
	return difference->before.quantum * difference->scales[difference->shown];
}

double difference_expected(const Difference *difference, double before, double after)
{
	double coarse_before = scaled_quantum(difference), coarse_after = difference->after.quantum;
	double mean = (before + after) / 2;

	if (coarse_before + coarse_after == 0)
		return mean;
	/* The side with more samples knows best, but small counts have a long upper tail. */
	return fmax(mean, (before * coarse_after + after * coarse_before) /
	                          (coarse_before + coarse_after));
}

double difference_sampling_variance(const Difference *difference, double cost)
{
	return cost * (scaled_quantum(difference) + difference->after.quantum);
}

double difference_least_noise(const Difference *difference)
{
	const DifferenceSide *after = &difference->after;
	double stalled_samples = after->period_ns ? LONGEST_STALL_NS / (double)after->period_ns : 0;

	return fmax(SMALLEST_CHANGE * (double)after->total, stalled_samples * after->quantum);
}

Change difference_weigh(const Difference *difference, double before, double after, double variance)
{
	Change change = { before, after,
		          .noise = fmax(difference->threshold * sqrt(variance),
		                        difference_least_noise(difference)) };

	if (fabs(after - before) > change.noise)
		change.verdict = after > before ? CHANGE_SLOWER : CHANGE_FASTER;
	return change;
}
