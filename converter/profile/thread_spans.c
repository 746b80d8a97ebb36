#include "converter/profile/thread_spans.h"

static void widen(ThreadSpan *span, int64_t start_ns, int64_t end_ns)
{
	span->first_ns = span->last_ns ? MIN(span->first_ns, start_ns) : start_ns;
	span->last_ns = MAX(span->last_ns, end_ns);
}

ThreadSpan *profile_thread_spans(const Profile *profile)
{
	const Timeline *timeline = profile->timeline;
	ThreadSpan *spans = g_new0(ThreadSpan, profile->threads.count + 1);
	g_autofree bool *has_rows = g_new0(bool, profile->threads.count + 1);

	for (guint i = 0; timeline && i < timeline->rows->len; i++) {
		TimelineRow row = timeline_row(timeline, i);
		ThreadId thread = profile_sample(profile, row.sample).thread;

		widen(&spans[thread], row.start_ns, row.end_ns);
		has_rows[thread] = true;
	}
	for (guint i = 0; timeline && i < timeline->markers->len; i++) {
		const Marker *marker = &g_array_index(timeline->markers, Marker, i);

		if (!has_rows[marker->thread])
			widen(&spans[marker->thread], marker->start_ns, marker->end_ns);
	}
	return spans;
}
