#include "converter/profile/time_set.h"

void time_set_clear(TimeSet *set)
{
	g_clear_pointer(&set->stretches, g_array_unref);
}

void time_set_add(TimeSet *set, int64_t from_ns, int64_t to_ns)
{
	if (from_ns >= to_ns)
		return;
	if (!set->stretches) {
		set->stretches = g_array_new(FALSE, FALSE, sizeof(Period));
	} else {
		Period *last = &g_array_index(set->stretches, Period, set->stretches->len - 1);

		if (from_ns <= last->to_ns && to_ns >= last->from_ns) {
			*last = (Period){ MIN(last->from_ns, from_ns), MAX(last->to_ns, to_ns) };
			return;
		}
	}
	g_array_append_vals(set->stretches, &(Period){ from_ns, to_ns }, 1);
}

static int compare_starts(const void *left, const void *right)
{
	const Period *a = left, *b = right;

	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

int64_t time_set_length_ns(const TimeSet *set)
{
	return time_set_length_within_ns(set, 0, INT64_MAX);
}

int64_t time_set_length_within_ns(const TimeSet *set, int64_t from_ns, int64_t to_ns)
{
	int64_t length_ns = 0, counted_to_ns = from_ns;

	if (!set->stretches)
		return 0;
	g_array_sort(set->stretches, compare_starts);
	for (guint i = 0; i < set->stretches->len; i++) {
		Period next = g_array_index(set->stretches, Period, i);

		next.to_ns = MIN(next.to_ns, to_ns);
		if (next.to_ns > MAX(next.from_ns, counted_to_ns))
			length_ns += next.to_ns - MAX(next.from_ns, counted_to_ns);
		counted_to_ns = MAX(counted_to_ns, next.to_ns);
	}
	return length_ns;
}

void period_widen(Period *period, Period more)
{
	if (more.to_ns <= 0)
		return;
	period->from_ns = period->to_ns ? MIN(period->from_ns, more.from_ns) : more.from_ns;
	period->to_ns = MAX(period->to_ns, more.to_ns);
}
