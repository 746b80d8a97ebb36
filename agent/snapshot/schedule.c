#include "agent/snapshot/schedule.h"

#include "common/base/text.h"
#include "common/base/units.h"

struct Schedule {
	Order *order;       /* NULL if nothing has fired */
	GHashTable *counts; /* of its firings, by kind */
	int64_t earliest_ns;
	int64_t latest_ns; /* when it last heard of one */
	int64_t due_ns;
	int64_t paid_ns; /* when the burst is whole again */
};

void order_free(Order *order)
{
	if (!order)
		return;
	g_ptr_array_unref(order->notes);
	g_free(order);
}

Schedule *schedule_new(void)
{
	Schedule *schedule = g_new0(Schedule, 1);

	schedule->counts = g_hash_table_new(g_str_hash, g_str_equal);
	schedule->due_ns = schedule->earliest_ns = INT64_MAX;
	return schedule;
}

void schedule_free(Schedule *schedule)
{
	if (!schedule)
		return;
	order_free(schedule->order);
	g_hash_table_unref(schedule->counts);
	g_free(schedule);
}

/* The time is one that --from and --to take. */
static char *describe(const Firing *firing)
{
	int64_t unix_ns = firing->time_ns + clock_ns(CLOCK_REALTIME) - monotonic_ns();
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_ns / NS_PER_SECOND);
	g_autofree char *second = g_date_time_format(time, "%FT%T");
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "%s fired at %s.%03dZ", firing->condition, second,
	                (int)(unix_ns % NS_PER_SECOND / NS_PER_MS));
	if (firing->pid)
		g_string_append_printf(line, ": process %d (%s) %s", firing->pid,
		                       firing->process_name ?: "gone", firing->what);
	return text_printable(line->str);
}

const char *schedule_add(Schedule *schedule, const Firing *firing, int64_t now_ns)
{
	size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(schedule->counts, firing->kind)) + 1;
	int64_t due_ns = now_ns + SNAPSHOT_AFTERMATH_NS;

	if (firing->pid)
		due_ns = MAX(due_ns,
		             schedule->paid_ns - (SNAPSHOT_BURST - 1) * SNAPSHOT_INTERVAL_NS);
	schedule->due_ns = MIN(schedule->due_ns, due_ns);
	schedule->earliest_ns = MIN(schedule->earliest_ns, firing->time_ns);
	schedule->latest_ns = now_ns;
	if (!schedule->order) {
		schedule->order = g_new(Order, 1);
		*schedule->order =
			(Order){ firing->kind, 0, g_ptr_array_new_with_free_func(g_free) };
	}
	if (firing->is_precious)
		schedule->order->kind = firing->kind;
	g_hash_table_insert(schedule->counts, (void *)firing->kind, GSIZE_TO_POINTER(count));
	if (count > MAX_NAMED_FIRINGS)
		return NULL;
	char *line = describe(firing);

	g_ptr_array_add(schedule->order->notes, line);
	return line;
}

int64_t schedule_due_ns(const Schedule *schedule)
{
	int64_t lag_ns = schedule->latest_ns + SNAPSHOT_AFTERMATH_NS - schedule->due_ns;

	return schedule->due_ns + CLAMP(lag_ns, 0, SNAPSHOT_POSTPONEMENT_NS);
}

static gboolean note_unnamed(void *kind, void *count, void *notes)
{
	size_t all = GPOINTER_TO_SIZE(count);

	if (all > MAX_NAMED_FIRINGS)
		g_ptr_array_add(notes, g_strdup_printf("%s fired %s", (const char *)kind,
		                                       format_counted(all - MAX_NAMED_FIRINGS,
		                                                      "more time", "more times")
		                                               .text));
	return TRUE;
}

Order *schedule_take(Schedule *schedule, int64_t now_ns)
{
	Order *order = g_steal_pointer(&schedule->order);

	if (!order)
		return NULL;
	g_hash_table_foreach_remove(schedule->counts, note_unnamed, order->notes);
	order->past_ns = now_ns - schedule->earliest_ns + SNAPSHOT_PAST_NS;
	schedule->due_ns = schedule->earliest_ns = INT64_MAX;
	/* Requests run up no debt beyond the burst. */
	schedule->paid_ns = MIN(MAX(schedule->paid_ns, now_ns) + SNAPSHOT_INTERVAL_NS,
	                        now_ns + SNAPSHOT_BURST * SNAPSHOT_INTERVAL_NS);
	return order;
}
