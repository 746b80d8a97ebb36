#include "converter/profile/recordings.h"

void recordings_end_one(Recordings *all)
{
	RecordingTraits one = all->current;

	all->current = (RecordingTraits){ 0 };
	all->some_have_waits |= one.records_waits;
	if (!one.has_samples && !one.has_cpu)
		return;
	all->some_lack_waits |= !one.records_waits;
	all->lacking_topics |= ~one.topics;
	all->some_lack_cpu |= !one.has_cpu;
	all->first_period_ns = all->first_period_ns ?: one.period_ns;
	all->differ_in_rate |= one.period_ns && one.period_ns != all->first_period_ns;
}

void recordings_add_boot(Recordings *all, uint32_t boot)
{
	all->differ_in_boot |= !boot || (all->boot && boot != all->boot);
	all->boot = boot;
}
