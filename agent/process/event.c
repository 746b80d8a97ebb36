#include "agent/process/event.h"

#include "common/base/clock.h"

void process_event_clear(ProcessEvent *event)
{
	g_clear_pointer(&event->range.path, g_free);
}

void event_queue_init(EventQueue *queue, EventReader read, void *context)
{
	*queue = (EventQueue){
		.read = read,
		.context = context,
		.events = g_array_new(FALSE, FALSE, sizeof(ProcessEvent)),
	};
	g_array_set_clear_func(queue->events, (GDestroyNotify)process_event_clear);
}

void event_queue_clear(EventQueue *queue)
{
	g_clear_pointer(&queue->events, g_array_unref);
}

static int compare_times(const void *left, const void *right)
{
	const ProcessEvent *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

void event_queue_refill(EventQueue *queue)
{
	guint known = queue->events->len;

	queue->complete_until_ns = monotonic_ns();
	queue->read(queue->context, queue->events);
	if (queue->events->len == known)
		return;
	g_array_remove_range(queue->events, 0, queue->next);
	queue->next = 0;
	g_array_sort(queue->events, compare_times);
}

bool event_queue_take(EventQueue *queue, int64_t time_ns, ProcessEvent *event)
{
	if (time_ns > queue->complete_until_ns)
		event_queue_refill(queue);
	if (queue->next == queue->events->len)
		return false;

	ProcessEvent *oldest = &g_array_index(queue->events, ProcessEvent, queue->next);
	if (oldest->time_ns > time_ns)
		return false;
	*event = *oldest;
	oldest->range.path = NULL;
	queue->next++;
	return true;
}
