#include "converter/import/perf/shared/tally_state.h"

#include "common/trace/records.h"

LabelSetId tally_labels(PerfTally *tally, uint32_t event_number, ThreadId thread)
{
	TalliedEvent *event = tally_event(tally, event_number);
	StringId host = profile_thread(tally->profile, thread).host;

	if (!host)
		return event->labels;
	if (host != event->last_host)
		event->labels_on_host = profile_add_label(tally->profile, event->labels, HOST_LABEL,
		                                          profile_string(tally->profile, host));
	event->last_host = host;
	return event->labels_on_host;
}
