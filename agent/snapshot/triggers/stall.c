/* stall=DURATION: a thread has a stall of that length, as `stacktap stalls` finds them. */
#include "agent/snapshot/trigger.h"
#include "agent/snapshot/triggers/sightings.h"
#include "common/base/units.h"

enum { REMEMBERED_STALLS = 16 };

typedef struct {
	uint32_t pid;
	int64_t start_ns;
	int64_t end_ns;
} Told;

typedef struct {
	const TriggerHost *host;
	Sightings *sightings;
	/* Read after the flush, since writing is not charged to the budget and this is. */
	GPtrArray *blocks;
	Told told[REMEMBERED_STALLS];
	size_t told_count;
} StallWatch;

static bool parse(const char *text, double *limit)
{
	int64_t least_ns = 0;

	parse_duration("", text, &least_ns, NULL);
	*limit = (double)least_ns;
	return least_ns;
}

/* The threads of a process that stall together are one event. */
static bool joins_another(const StallWatch *watch, const Told *stall)
{
	for (const Told *told = watch->told; told < watch->told + REMEMBERED_STALLS; told++)
		if (told->pid == stall->pid && stall->start_ns < told->end_ns &&
		    told->start_ns < stall->end_ns)
			return true;
	return false;
}

static void take_stall(void *context, const FoundStall *stall)
{
	StallWatch *watch = context;
	SeenThread *thread = sightings_thread(watch->sightings, stall->thread);

	if (!thread)
		return;
	Told told = { thread->pid, stall->start_ns, stall->end_ns };
	/* One that goes on is reported in each round. */
	bool is_known = stall->start_ns < thread->told_until_ns;

	thread->told_until_ns = stall->is_open ? stall->end_ns : 0;
	if (is_known || joins_another(watch, &told))
		return;
	watch->told[watch->told_count++ % REMEMBERED_STALLS] = told;
	g_autofree char *what = g_strdup_printf(
		"stalled for %s%s in thread %u (%s)", stall->is_open ? "at least " : "",
		format_duration(stall->end_ns - stall->start_ns).text, (unsigned)stall->thread,
		thread->name);

	trigger_fire(watch->host, sightings_monotonic_ns(watch->sightings, stall->start_ns),
	             (pid_t)thread->pid, thread->process_name, what);
}

static void *start(const TriggerHost *host)
{
	StallWatch *watch = g_new0(StallWatch, 1);

	watch->host = host;
	watch->blocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	watch->sightings =
		sightings_new(&(StallFinderConfig){ .least_ns = (int64_t)host->condition.limit,
	                                            .found = take_stall,
	                                            .context = watch });
	return watch;
}

static void free_watch(void *state)
{
	StallWatch *watch = state;

	sightings_free(watch->sightings);
	g_ptr_array_unref(watch->blocks);
	g_free(watch);
}

static void take_block(void *state, GBytes *block)
{
	g_ptr_array_add(((StallWatch *)state)->blocks, g_bytes_ref(block));
}

static void follow_flush(void *state)
{
	StallWatch *watch = state;

	for (guint i = 0; i < watch->blocks->len; i++)
		sightings_add_block(watch->sightings, watch->blocks->pdata[i]);
	g_ptr_array_set_size(watch->blocks, 0);
	sightings_judge(watch->sightings);
}

const Trigger stall_trigger = {
	.name = STALL_TRIGGER,
	.form = "stall=DURATION",
	.parse = parse,
	.start = start,
	.free = free_watch,
	.take_block = take_block,
	.follow_flush = follow_flush,
};
