#include "converter/import/chrome/v8_events.h"

#include "converter/import/shared/interval.h"

enum { MAX_V8_EVENTS = 1000 * 1000 };

static void clear_event(void *event)
{
	v8_profile_free(((V8Event *)event)->data);
}

void v8_events_init(V8Events *events, JsonReader *json, Profile *profile)
{
	*events = (V8Events){ { json, .profile = profile },
		              .list = g_array_new(FALSE, FALSE, sizeof(V8Event)) };
	g_array_set_clear_func(events->list, clear_event);
}

void v8_events_clear(V8Events *events)
{
	g_array_unref(events->list);
}

V8EventKind v8_event_kind(const char *name, char phase)
{
	if (g_str_equal(name, "CpuProfile"))
		return V8_EVENT_WHOLE;
	if (phase == 'P' && g_str_equal(name, "Profile"))
		return V8_EVENT_HEAD;
	return g_str_equal(name, "ProfileChunk") ? V8_EVENT_CHUNK : V8_EVENT_NONE;
}

V8Profile *v8_events_read_data(V8Events *events)
{
	const char *const keys[] = { "cpuProfile", "timeDeltas", "lines", NULL };
	V8Profile *data = NULL;

	json_for_each_key (events->reader.json, key) {
		if (!g_strv_contains(keys, key))
			continue;
		data = data ?: v8_profile_new();
		v8_profile_read_member(data, &events->reader, key);
	}
	return data;
}

void v8_events_add(V8Events *events, V8Event event)
{
	if (event.data)
		events->samples += event.data->samples->len ?: v8_profile_hits(event.data);
	json_has_room(events->reader.json, events->list->len, MAX_V8_EVENTS, "profile events");
	g_array_append_val(events->list, event);
}

static int compare_profiles(const V8Event *a, const V8Event *b)
{
	return COMPARE(a->kind == V8_EVENT_WHOLE, b->kind == V8_EVENT_WHOLE) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->id, b->id);
}

static int compare_parts(const void *left, const void *right)
{
	const V8Event *a = left, *b = right;

	return compare_profiles(a, b) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->kind, b->kind);
}

/*
 * Leaves each profile's data with its first event. That event's own time starts the deltas, since
 * `startTime` may be on another clock than the trace.
 */
static void join_chunks(V8Events *events, V8Target *target)
{
	V8Event *head = NULL;

	g_array_sort(events->list, compare_parts);
	for (guint i = 0; i < events->list->len; i++) {
		V8Event *event = &g_array_index(events->list, V8Event, i);

		if (event->kind == V8_EVENT_WHOLE)
			continue;
		g_autoptr(V8Profile) chunk = g_steal_pointer(&event->data);

		if (!head || event->kind == V8_EVENT_HEAD || compare_profiles(head, event)) {
			head = event;
			head->data = v8_profile_new();
			head->data->start_ns = head->time_ns;
		}
		if (!chunk)
			continue;
		v8_profile_append(head->data, chunk);
		target->unplaced += chunk->samples->len - chunk->timed_samples;
	}
}

static int compare_starts(const void *left, const void *right)
{
	const V8Event *a = left, *b = right;

	return COMPARE(a->task, b->task)
	               ?: COMPARE(a->data ? a->data->start_ns : 0, b->data ? b->data->start_ns : 0);
}

bool v8_events_observe(V8Events *events, const ThreadId *threads, const Input *input,
                       GError **error)
{
	V8Target target = { input, .profile = events->reader.profile };

	join_chunks(events, &target);
	g_array_sort(events->list, compare_starts);
	for (guint i = 0; i < events->list->len; i++) {
		const V8Event *event = &g_array_index(events->list, V8Event, i);
		V8Profile *v8 = event->data;

		if (!v8 || (!v8->samples->len && !v8_profile_hits(v8)))
			continue;
		/* A trace whose buffer wrapped around may have lost all of them. */
		if (!v8->nodes->len) {
			target.unplaced += v8->samples->len;
			continue;
		}
		/* Two profilers can watch one thread, as --cpu-prof does while tracing is on. */
		if (threads[event->task] != target.thread)
			target.from_ns = 0;
		target.thread = threads[event->task];
		if (!v8_samples_observe(v8, &target, error))
			return false;
		target.from_ns = MAX(target.from_ns, v8->end_ns);
	}
	v8_samples_remark(&target);
	return true;
}
