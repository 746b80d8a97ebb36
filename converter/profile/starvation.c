#include "converter/profile/starvation.h"

#include "common/base/clock.h"
#include "converter/profile/wait_state.h"

/* Every thread waits a moment when it is woken, so a small part of a small time is no news. */
#define LEAST_DENIED_NS (100 * NS_PER_MS)
enum { RUNNABLE_PERCENT = 10, THROTTLED_PERCENT = 1, RECORDED_PERCENT = 2 };

typedef struct {
	Interner keys; /* of Thread */
	GArray *rows;  /* by key */
} Processes;

static Starvation *row_of(Processes *processes, const Profile *profile, ThreadId thread)
{
	Thread key = profile_thread(profile, thread);

	key.tid = key.name = 0;
	uint32_t id = interner_add(&processes->keys, &key, NULL);

	g_array_set_size(processes->rows, processes->keys.count + 1);
	g_array_index(processes->rows, Starvation, id).process = key;
	return &g_array_index(processes->rows, Starvation, id);
}

static void add_to(int64_t *sum, int64_t more)
{
	*sum = add_saturating(*sum, MAX(more, 0));
}

static void add_waits(Processes *processes, const Profile *profile, MetricId wait)
{
	MetricId cpu = profile_role_metric(profile, METRIC_CPU);

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Sample sample = profile_sample(profile, id);
		Starvation *row = row_of(processes, profile, sample.thread);
		WaitState state = wait_state_of(profile, sample.labels);
		int64_t wait_ns = profile_value(profile, id, wait);

		add_to(&row->wanted_ns, cpu == NO_METRIC ? 0 : profile_value(profile, id, cpu));
		if (state != STATE_RUNNABLE && state != STATE_THROTTLED)
			continue;
		add_to(&row->wanted_ns, wait_ns);
		add_to(state == STATE_RUNNABLE ? &row->runnable_ns : &row->throttled_ns, wait_ns);
	}
}

static void add_turns(Processes *processes, const Profile *profile)
{
	for (ThreadId id = 1; id < profile->turns->len; id++) {
		Turns turns = g_array_index(profile->turns, Turns, id);
		Starvation *row = row_of(processes, profile, id);

		add_to(&row->wanted_ns, turns.awake_ns);
		row->unexplained_ns =
			add_saturating(row->unexplained_ns, turns.awake_ns - turns.ran_ns);
	}
	/* Any of them may have had the samples that were lost. */
	double lost_ns = (double)profile->quality.lost * (double)profile->period_ns;

	for (guint i = 0; i < processes->rows->len; i++) {
		int64_t *ns = &g_array_index(processes->rows, Starvation, i).unexplained_ns;

		*ns = (double)*ns > lost_ns ? *ns - (int64_t)lost_ns : 0;
	}
}

static bool matters(const Starvation *row, int64_t recorded_ns)
{
	int64_t denied_ns = starvation_denied_ns(row);

	if (denied_ns < LEAST_DENIED_NS)
		return false;
	return share_exceeds(row->throttled_ns, row->wanted_ns, THROTTLED_PERCENT) ||
	       (share_exceeds(denied_ns, row->wanted_ns, RUNNABLE_PERCENT) &&
	        share_exceeds(denied_ns, recorded_ns, RECORDED_PERCENT));
}

static int compare_rows(const void *left, const void *right)
{
	int64_t a = starvation_denied_ns(left), b = starvation_denied_ns(right);

	return (a < b) - (a > b);
}

GArray *starvation_list(const Profile *profile)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, sizeof(Starvation));
	GArray *list = g_array_new(FALSE, FALSE, sizeof(Starvation));
	MetricId wait = profile_role_metric(profile, METRIC_WAIT);
	int64_t recorded_ns = profile_covered_ns(profile);
	Processes processes = { .rows = rows };

	interner_init(&processes.keys, sizeof(Thread));
	if (wait != NO_METRIC)
		add_waits(&processes, profile, wait);
	else
		add_turns(&processes, profile);
	interner_clear(&processes.keys);
	for (guint i = 0; i < rows->len; i++)
		if (matters(&g_array_index(rows, Starvation, i), recorded_ns))
			g_array_append_val(list, g_array_index(rows, Starvation, i));
	g_array_sort(list, compare_rows);
	return list;
}

const char *starvation_cure(const Starvation *starvation)
{
	if (starvation->unexplained_ns)
		return "record with --off-cpu to tell a CPU quota from a busy host";
	if (starvation->throttled_ns > starvation->runnable_ns)
		return "raise its cgroup's CPU quota, or run fewer threads at once";
	return "give it more CPUs, or move other work away";
}
