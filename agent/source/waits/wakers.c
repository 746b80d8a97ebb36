#include "agent/source/waits/wakers.h"

bool wakers_identify(Interrupts *interrupts, const RawSample *raw, SampleToWrite *sample)
{
	const char *interrupt = interrupts_find(interrupts, raw).name;

	if (interrupt || !sample->thread.pid) {
		sample->thread = (TraceThread){ .process_name = "",
			                        .name = interrupt ?: sample->thread.name };
		sample->frame_count = 0;
		sample->end = STACK_NO_USER_PART;
	}
	sample->thread.labels = NULL;
	return !interrupt;
}
