#include "agent/source/heap/windows/keeper.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "agent/account/budget.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"
#include "common/base/fd.h"

#define LONGEST_WINDING_DOWN_NS (3 * NS_PER_SECOND)

enum { MAX_THREADS = 2 * MOST_BUSY_THREADS, TIMER_SLACK_NS = 5000 };

struct Keeper {
	GMutex lock;
	WatchCommons commons;
	struct heap_watch *shared;
	Watch *watches[MAX_WATCHES];
	size_t end; /* of those that have ever been used */
	struct ring_buffer *bell;
	int nudge;
	bool is_ending;
	GQueue closings; /* only for the thread whose turn it is */
	GThreadPool *threads;
	GAsyncQueue *farewell;
};

/* Gives when to come again, or 0 if there is no watch. */
static int64_t tend_all(Keeper *keeper)
{
	unsigned busy = 0, rivals = 0, samplers = 0;
	int64_t earliest_ns = 0;

	for (size_t i = 0; i < keeper->end; i++) {
		Watch *watch = keeper->watches[i];
		int64_t due_ns = watch ? watch_tend(watch, &keeper->commons) : 0;

		if (!due_ns) {
			g_clear_pointer(&keeper->watches[i], watch_free);
			continue;
		}
		earliest_ns = earliest_ns ? MIN(earliest_ns, due_ns) : due_ns;
		busy += g_atomic_int_get(&watch->probes.closing) +
		        (watch->phase == WATCH_OPEN && !watch_endless_window(watch));
		rivals += !watch->error && !watch_endless_window(watch);
		samplers += watch->is_sampling && i % WATCH_KINDS == WATCH_MALLOC;
	}
	keeper->commons.busy = busy;
	keeper->commons.rivals = rivals;
	keeper->commons.samplers = samplers;
	return earliest_ns;
}

static void wait_until(const Keeper *keeper, int64_t due_ns)
{
	struct pollfd waits[] = { { ring_buffer__epoll_fd(keeper->bell), POLLIN, 0 },
		                  { keeper->nudge, POLLIN, 0 } };
	int64_t wait_ns = MAX(due_ns - monotonic_ns(), 0);
	eventfd_t nudges;

	ppoll(waits, G_N_ELEMENTS(waits),
	      &(struct timespec){ wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND }, NULL);
	ring_buffer__consume(keeper->bell);
	if (waits[1].revents)
		eventfd_read(keeper->nudge, &nudges);
}

/* Until there are probes to take out. NULL at the end. */
static Closing *tend_until_closing(Keeper *keeper)
{
	while (g_queue_is_empty(&keeper->closings)) {
		g_mutex_lock(&keeper->lock);
		bool is_ending = keeper->is_ending;
		int64_t due_ns = tend_all(keeper);

		g_mutex_unlock(&keeper->lock);
		if (is_ending && !due_ns)
			return NULL;
		if (g_queue_is_empty(&keeper->closings))
			wait_until(keeper, due_ns ?: INT64_MAX);
	}
	return g_queue_pop_head(&keeper->closings);
}

/* The thread that finds probes to take out does so itself, and leaves the tending to another. */
static void take_turn(G_GNUC_UNUSED void *job, void *context)
{
	Keeper *keeper = context;

	budget_ask_for_prompt_turns();
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	Closing *closing = tend_until_closing(keeper);

	if (!closing) {
		g_async_queue_push(keeper->farewell, keeper);
		return;
	}
	g_thread_pool_push(keeper->threads, keeper, NULL);
	closing_finish(closing);
}

static int hear_bell(G_GNUC_UNUSED void *context, G_GNUC_UNUSED void *record,
                     G_GNUC_UNUSED size_t size)
{
	return 0;
}

Keeper *keeper_new(Sampler *sampler, struct heap_object *objects)
{
	struct sampler_bpf *bpf = sampler_programs(sampler);
	struct heap_watch *shared = sampler_share_array(sampler, bpf->maps.heap_watches);
	auto_fd int nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	struct ring_buffer *bell =
		shared && nudge >= 0
			? ring_buffer__new(bpf_map__fd(bpf->maps.heap_bell), hear_bell, NULL, NULL)
			: NULL;

	if (!bell)
		return NULL;
	Keeper *keeper = g_new0(Keeper, 1);

	keeper->commons = (WatchCommons){
		.probes = { bpf, &keeper->lock, &keeper->closings },
		.objects = objects,
	};
	keeper->shared = shared;
	keeper->bell = bell;
	keeper->nudge = fd_steal(&nudge);
	/* Stopped by its terminal, the agent would leave a target with its probes in. */
	signal(SIGTSTP, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	keeper->farewell = g_async_queue_new();
	keeper->threads = g_thread_pool_new(take_turn, keeper, MAX_THREADS, FALSE, NULL);
	g_thread_pool_push(keeper->threads, keeper, NULL);
	return keeper;
}

static void unlock_and_nudge(Keeper *keeper)
{
	g_mutex_unlock(&keeper->lock);
	eventfd_write(keeper->nudge, 1);
}

void keeper_free(Keeper *keeper)
{
	if (!keeper)
		return;
	g_mutex_lock(&keeper->lock);
	keeper->is_ending = true;
	for (size_t i = 0; i < keeper->end; i++)
		if (keeper->watches[i])
			keeper->watches[i]->is_dropped = true;
	unlock_and_nudge(keeper);
	g_async_queue_pop(keeper->farewell);
	g_thread_pool_free(keeper->threads, FALSE, TRUE);
	g_async_queue_unref(keeper->farewell);
	ring_buffer__free(keeper->bell);
	fd_clear(&keeper->nudge);
	g_free(keeper);
}

Watch *keeper_add(Keeper *keeper, enum watch_kind kind, pid_t pid, uint32_t heap, ProbePlan *plan,
                  bool is_launched)
{
	size_t index = kind;
	Watch *watch = NULL;

	g_mutex_lock(&keeper->lock);
	while (index < MAX_WATCHES && keeper->watches[index])
		index += WATCH_KINDS;
	if (index < MAX_WATCHES) {
		watch = keeper->watches[index] =
			watch_new(&keeper->shared[index], index, pid, heap, plan, is_launched);
		keeper->end = MAX(keeper->end, index + 1);
	} else {
		probe_plan_unref(plan);
	}
	unlock_and_nudge(keeper);
	return watch;
}

void keeper_replace_plan(Keeper *keeper, Watch *watch, ProbePlan *plan)
{
	g_mutex_lock(&keeper->lock);
	watch->probes.is_stale |= probe_plan_digest(plan) != probe_plan_digest(watch->probes.plan);
	probe_plan_unref(watch->probes.plan);
	watch->probes.plan = plan;
	unlock_and_nudge(keeper);
}

void keeper_follow_fork(Keeper *keeper, Watch *watch)
{
	g_mutex_lock(&keeper->lock);
	watch_follow_fork(watch);
	unlock_and_nudge(keeper);
}

void keeper_follow_exit(Keeper *keeper, Watch *watch, pid_t tid)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);

	watch_follow_exit(watch, tid);
}

void keeper_drop(Keeper *keeper, Watch *watch)
{
	g_mutex_lock(&keeper->lock);
	watch->is_dropped = true;
	unlock_and_nudge(keeper);
}

static bool is_any_winding_down(Keeper *keeper)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);

	for (size_t i = 0; i < keeper->end; i++)
		if (keeper->watches[i] && watch_is_winding_down(keeper->watches[i]))
			return true;
	return false;
}

void keeper_wind_down(Keeper *keeper)
{
	int64_t end_ns = monotonic_ns() + LONGEST_WINDING_DOWN_NS;

	g_mutex_lock(&keeper->lock);
	for (size_t i = 0; i < keeper->end; i++)
		if (keeper->watches[i])
			watch_wind_down(keeper->watches[i]);
	unlock_and_nudge(keeper);
	while (is_any_winding_down(keeper) && monotonic_ns() < end_ns)
		g_usleep(G_TIME_SPAN_MILLISECOND);
}

WatchReport keeper_report(Keeper *keeper, const Watch *watch)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);

	return (WatchReport){ watch->shared->cut_ns ? 0 : watch_endless_window(watch),
		              watch->duty,
		              watch_uncovered(watch),
		              watch->has_gaps,
		              pacing_is_dense(&watch->pacing),
		              watch->error };
}

double keeper_scale(Keeper *keeper, const Watch *watch, uint32_t window)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper->lock);

	return watch_scale(watch, window);
}
