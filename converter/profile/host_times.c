#include "converter/profile/host_times.h"

#include "common/base/clock.h"

/* A value is absent, and not just idle, after so many of its usual pauses and so much time. */
enum { PAUSES_TO_BE_ABSENT = 20 };
#define LEAST_ABSENCE_NS (NS_PER_SECOND / 2)

static void host_time_free(void *host)
{
	time_set_clear(&((HostTime *)host)->recorded);
	g_free(host);
}

HostTimes *host_times_new(void)
{
	HostTimes *times = g_new0(HostTimes, 1);

	times->hosts = g_hash_table_new_full(NULL, NULL, NULL, host_time_free);
	times->in_input = g_ptr_array_new();
	return times;
}

void host_times_free(HostTimes *times)
{
	if (!times)
		return;
	g_hash_table_unref(times->hosts);
	g_ptr_array_unref(times->in_input);
	g_free(times);
}

HostTime *host_times_of(HostTimes *times, StringId host)
{
	HostTime *found = g_hash_table_lookup(times->hosts, GUINT_TO_POINTER(host));

	if (!found) {
		found = g_memdup2(&(HostTime){ .host = host }, sizeof *found);
		g_hash_table_insert(times->hosts, GUINT_TO_POINTER(host), found);
	}
	return found;
}

static int64_t length_of(Period period)
{
	return period.to_ns - period.from_ns;
}

static bool lies_within(Period inner, Period outer)
{
	return inner.from_ns > outer.from_ns && inner.to_ns < outer.to_ns;
}

void host_times_see(HostTimes *times, HostTime *host, Period period)
{
	Period pause = { host->seen.to_ns, period.from_ns };

	host->sightings++;
	if (!host->is_in_input)
		g_ptr_array_add(times->in_input, host);
	host->is_in_input = true;
	if (period.from_ns <= 0)
		return;
	if (pause.from_ns && length_of(pause) > length_of(host->silence))
		host->silence = pause;
	else if (lies_within(period, host->silence)) /* from a file that is read later */
		host->silence.from_ns = period.to_ns;
	period_widen(&host->seen, period);
}

void host_times_cover_input(HostTimes *times, Period period)
{
	if (times)
		period_widen(&times->covered, period);
}

void host_times_cover_host(HostTimes *times, StringId host, Period period)
{
	if (!times)
		return;
	times->is_trace = true;
	time_set_add(&host_times_of(times, host)->recorded, period.from_ns, period.to_ns);
}

void host_times_add_whole_run(HostTimes *times, StringId host)
{
	if (times)
		host_times_of(times, host)->whole_runs++;
}

void host_times_end_input(HostTimes *times, unsigned whole_runs)
{
	if (!times)
		return;
	for (guint i = 0; i < times->in_input->len; i++) {
		HostTime *host = times->in_input->pdata[i];

		host->is_in_input = false;
		if (times->is_trace)
			continue;
		time_set_add(&host->recorded, times->covered.from_ns, times->covered.to_ns);
		host->whole_runs += whole_runs - times->earlier_runs;
	}
	g_ptr_array_set_size(times->in_input, 0);
	*times = (HostTimes){ times->hosts, .in_input = times->in_input,
		              .earlier_runs = whole_runs };
}

static int64_t recorded_in(const HostTime *host, Period period)
{
	return time_set_length_within_ns(&host->recorded, period.from_ns, period.to_ns);
}

/* 0 if so long a silence is only one of the host's pauses. */
static int64_t absence_in(const HostTime *host, Period silence)
{
	int64_t pause_ns = recorded_in(host, host->seen) / (int64_t)host->sightings;
	int64_t silent_ns = recorded_in(host, silence);
	bool is_absent = silent_ns > LEAST_ABSENCE_NS && silent_ns / PAUSES_TO_BE_ABSENT > pause_ns;

	return is_absent ? silent_ns - pause_ns : 0;
}

/* A silence that the other value fills is a deploy that was rolled back. */
static bool was_replaced(const HostTime *host, const HostTime *rival)
{
	int64_t half_ns = length_of(rival->seen) / 2, middle_ns = rival->seen.from_ns + half_ns;

	return lies_within((Period){ middle_ns, middle_ns }, host->silence) &&
	       half_ns < length_of(host->silence);
}

int64_t host_time_length_ns(const HostTime *host, const HostTime *rival, bool is_in_fleet)
{
	int64_t length_ns = time_set_length_ns(&host->recorded);

	if (!length_of(host->seen))
		return length_ns;
	int64_t early_ns = absence_in(host, (Period){ 0, host->seen.from_ns });
	int64_t late_ns = absence_in(host, (Period){ host->seen.to_ns, INT64_MAX });

	if (host->has_other_values)
		return length_ns - early_ns - late_ns -
		       (rival && was_replaced(host, rival) ? absence_in(host, host->silence) : 0);
	/* What is absent at both ends is a job, whose length is part of its cost. */
	return is_in_fleet && host->has_other_labels && !(early_ns && late_ns)
	               ? length_ns - early_ns - late_ns
	               : length_ns;
}
