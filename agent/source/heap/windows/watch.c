#include "agent/source/heap/windows/watch.h"

#include <errno.h>

#include "agent/capture/sampler.h"
#include "agent/process/procfs.h"
#include "agent/source/heap/books/print.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"

/* Within 5%: a target loses about twice what is counted, in its caches and to the agent. */
static const struct {
	double share;
	double least_share;
} SHARES[WATCH_KINDS] = { [WATCH_MALLOC] = { 0.022, 0.0175 }, [WATCH_MMAP] = { 0.005, 0.0025 } };

#define SETTLING_INTERVAL_NS (100 * NS_PER_MS)
#define LEAST_WAIT_NS (500 * NS_PER_US)
#define LONGEST_EXTENSION_NS (100 * NS_PER_MS)
#define RUNAWAY_COST_NS (10 * NS_PER_MS)
#define RETRY_NS NS_PER_SECOND
#define CLOSING_NS (3 * NS_PER_MS)
/* What no probe can count: copies of the pages of code, and the flushes that come with them. */
#define UNCOUNTED_COST_NS (60 * NS_PER_US)

#define MOST_UNCOVERED 0.02

enum {
	SAMPLES_A_SECOND = 2000,
	FIRST_INTERVAL = 4096,
	ENDLESS_BURST = 512,
	TIME_PER_RENEWAL_TIME = 50,
	MOST_FAILURES = 3
};

/* How many CPUs the process has kept busy since the last time. */
static double read_cpu_use(Watch *watch, int64_t now_ns)
{
	struct timespec used;

	if (clock_gettime(watch->cpu_clock, &used) < 0)
		return 0;
	int64_t cpu_ns = used.tv_sec * NS_PER_SECOND + used.tv_nsec;
	double cpus =
		(double)(cpu_ns - watch->cpu_ns) / (double)MAX(now_ns - watch->cpu_read_ns, 1);

	watch->cpu_ns = cpu_ns;
	watch->cpu_read_ns = now_ns;
	return cpus;
}

Watch *watch_new(struct heap_watch *shared, uint32_t index, pid_t pid, uint32_t heap,
                 ProbePlan *plan, bool is_launched)
{
	Watch *watch = g_new0(Watch, 1);

	*shared = (struct heap_watch){ .heap = heap, .window = shared->window };
	watch->shared = shared;
	watch->probes = (ProbeHolder){ .pid = pid, .index = index, .plan = plan };
	watch->pacing = pacing_new(SHARES[index % WATCH_KINDS].share,
	                           SHARES[index % WATCH_KINDS].least_share, is_launched);
	watch->window = pacing_plan(&watch->pacing, 0);
	watch->error = clock_getcpuclockid(pid, &watch->cpu_clock);
	watch->since_ns = watch->due_ns = watch->settled_ns = monotonic_ns();
	read_cpu_use(watch, watch->settled_ns);
	watch->duty = 1;
	watch->interval = FIRST_INTERVAL;
	return watch;
}

void watch_free(Watch *watch)
{
	probe_plan_unref(watch->probes.plan);
	bpf_link__destroy(watch->visitor);
	g_free(watch);
}

static bool is_endless(const Watch *watch)
{
	return watch->window.span_ns == ENDLESS_SPAN_NS;
}

void watch_follow_fork(Watch *watch)
{
	watch->probes.is_stale |= probe_holder_is_in_bulk(&watch->probes);
}

/* The kernel knows the process by that thread, and may now take the probes out at any time. */
void watch_follow_exit(Watch *watch, pid_t tid)
{
	if (tid == watch->probes.thread && watch_endless_window(watch) &&
	    procfs_live_thread(watch->probes.pid))
		watch->shared->cut_ns = monotonic_ns();
}

uint32_t watch_endless_window(const Watch *watch)
{
	return watch->phase == WATCH_OPEN && is_endless(watch) ? watch->shared->window : 0;
}

double watch_uncovered(const Watch *watch)
{
	int64_t now_ns = monotonic_ns(), cut_ns = (int64_t)watch->shared->cut_ns;

	if (watch->phase == WATCH_OPEN || !watch->opened_ns)
		return 0;
	return (double)(now_ns - MAX(watch->opened_ns, cut_ns)) /
	       (double)(now_ns - watch->since_ns);
}

void watch_wind_down(Watch *watch)
{
	watch->wants_last_window = watch_uncovered(watch) > MOST_UNCOVERED;
	watch->is_stopped = true;
}

bool watch_is_winding_down(const Watch *watch)
{
	return !watch->error && !watch->is_dropped &&
	       (watch->wants_last_window || (watch->phase == WATCH_OPEN && !is_endless(watch)));
}

double watch_scale(const Watch *watch, uint32_t window)
{
	const WindowScale *known = &watch->scales[window % REMEMBERED_WINDOWS];

	return known->window == window ? known->scale : -1;
}

/* A timed window's samples must all stay among the recent ones. */
static void set_interval(Watch *watch, uint64_t interval)
{
	watch->shared->interval = watch->interval = interval;
	watch->shared->doubles_at = watch->shared->sampled +
	                            (is_endless(watch) ? ENDLESS_BURST : RECENT_OBJECTS * 3 / 4);
}

static void set_scale(Watch *watch, double scale)
{
	uint32_t window = watch->shared->window;

	watch->scales[window % REMEMBERED_WINDOWS] = (WindowScale){ window, (float)scale };
}

static bool set_probes(Watch *watch, const WatchCommons *commons)
{
	int cause = probe_holder_set(&watch->probes, &commons->probes, watch->shared);

	watch->failures = cause ? watch->failures + 1 : 0;
	if (cause == EPERM || cause == EACCES || watch->failures == MOST_FAILURES)
		watch->error = cause;
	if (cause) {
		watch->phase = WATCH_SHUT;
		watch->due_ns = monotonic_ns() + RETRY_NS;
	}
	return !cause;
}

/* Gives how much of its span the slowest thread has to go. */
static int64_t visit_threads(Watch *watch, const WatchCommons *commons)
{
	union bpf_iter_link_info which = { .task.pid = watch->probes.pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &which,
	            .link_info_len = sizeof which);

	if (!watch->visitor)
		watch->visitor = bpf_program__attach_iter(
			commons->probes.bpf->progs.visit_heap_thread, &options);
	commons->probes.bpf->bss->visited_watch = watch->probes.index;
	watch->shared->span_to_go_ns = 0;
	if (watch->visitor)
		sampler_iterate(watch->visitor);
	return (int64_t)watch->shared->span_to_go_ns;
}

static void open_window(Watch *watch, WatchCommons *commons)
{
	struct heap_watch *shared = watch->shared;
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	shared->opens_ns = shared->cut_ns = shared->seen_at_cut_ns = shared->scheduler_lag_ns = 0;
	shared->span_ns = watch->window.span_ns;
	shared->least_stretch = (uint64_t)(WEIGHT_UNIT / (1 + pacing_cost_rate(&watch->pacing)));
	shared->window++;
	watch->wants_last_window = false;
	watch->cost_before = shared->cost_ns;
	watch->late_before = shared->late_cost_ns;
	watch->sampled_before = shared->sampled;
	set_interval(watch, watch->interval);
	if (!set_probes(watch, commons))
		return;
	watch->outcome.agent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	watch->phase = WATCH_OPEN;
	commons->busy += !is_endless(watch);
	set_scale(watch, is_endless(watch));
	shared->allowance_ns =
		watch->window.allowance_ns + (is_endless(watch) ? shared->cost_ns : 0);
	if (!is_endless(watch))
		visit_threads(watch, commons);
	watch->opened_ns = monotonic_ns();
	__atomic_store_n(&shared->opens_ns, watch->opened_ns, __ATOMIC_RELEASE);
}

/* While no free can yet go unseen, so that each print is surely of the object that was sampled. */
static void take_prints(const Watch *watch, const WatchCommons *commons)
{
	const struct heap_watch *shared = watch->shared;
	uint64_t count = MIN(shared->sampled - watch->sampled_before, RECENT_OBJECTS);
	ProcessMemory memory = process_memory_of(watch->probes.pid);

	for (uint64_t i = shared->sampled - count; count--; i++) {
		struct heap_object *object =
			&commons->objects[shared->recent[i % RECENT_OBJECTS] % HEAP_OBJECT_SLOTS];

		if (object->state == SLOT_LIVE && object->heap == shared->heap &&
		    object->window == shared->window && object->watch_kind == WATCH_MALLOC)
			object->print = print_of_contents(&memory, object->address, object->size);
	}
}

static int64_t cost_in_span(const Watch *watch)
{
	return (int64_t)(watch->shared->cost_ns - watch->cost_before -
	                 (watch->shared->late_cost_ns - watch->late_before));
}

static double samples_wanted(const WatchCommons *commons, int64_t time_ns)
{
	return (double)time_ns / NS_PER_SECOND * SAMPLES_A_SECOND / MAX(commons->samplers, 1);
}

static void close_window(Watch *watch, const WatchCommons *commons, int64_t now_ns)
{
	struct heap_watch *shared = watch->shared;
	WindowOutcome *outcome = &watch->outcome;

	take_prints(watch, commons);
	__atomic_store_n(&watch->probes.closing_ns, 0, __ATOMIC_RELAXED);
	probe_holder_release(&watch->probes, &commons->probes);
	watch->phase = WATCH_CLOSING;
	watch->due_ns = now_ns + CLOSING_NS;
	watch->has_gaps |= shared->seen_at_cut_ns != 0;
	outcome->was_cut = shared->cut_ns || shared->seen_at_cut_ns;
	outcome->cost_ns = cost_in_span(watch);
	outcome->seen_ns = (int64_t)shared->seen_at_cut_ns ?: watch->window.span_ns;
	if (is_endless(watch)) {
		outcome->cost_ns = shared->seen_at_cut_ns ? RECENT_COST_NS : 0;
		outcome->seen_ns = (int64_t)shared->seen_at_cut_ns;
		return;
	}
	int64_t period_ns = MAX(watch->opened_ns - watch->covered_ns, 0) + watch->window.span_ns;
	double scale = (double)period_ns / (double)watch->window.span_ns;

	set_scale(watch, scale);
	watch->duty += (1 / scale - watch->duty) / (watch->duty < 1 ? 8 : 1);
	watch->interval =
		pacing_interval(watch->interval, shared->sampled - watch->sampled_before,
	                        MIN(samples_wanted(commons, period_ns), RECENT_OBJECTS / 2.0));
}

static void settle(Watch *watch, const WatchCommons *commons, int64_t now_ns)
{
	struct heap_watch *shared = watch->shared;
	uint64_t cost_ns = shared->cost_ns, sampled = shared->sampled - watch->settled_samples;
	int64_t time_ns = MAX(now_ns - watch->settled_ns, 1);
	/* Most processes are idle, and their clocks need not be read. */
	bool is_idle = cost_ns == watch->settled_cost_ns && watch_endless_window(watch);
	double cpus = is_idle ? 0 : read_cpu_use(watch, now_ns);

	pacing_settle(&watch->pacing, time_ns, (int64_t)(cpus * (double)time_ns),
	              (int64_t)(cost_ns - watch->settled_cost_ns), commons->rivals);
	watch->settled_ns = now_ns;
	watch->settled_cost_ns = cost_ns;
	watch->settled_samples += sampled;
	watch->is_sampling = sampled;
	if (!watch_endless_window(watch))
		return;
	/* The program cuts it far sooner. This is in case it cannot. */
	if (cost_ns > shared->allowance_ns + RUNAWAY_COST_NS && !shared->cut_ns)
		shared->cut_ns = now_ns;
	shared->allowance_ns = cost_ns + (uint64_t)MAX(watch->pacing.credit_ns, 0);
	if (sampled)
		set_interval(watch, pacing_interval(watch->interval, sampled,
		                                    samples_wanted(commons, time_ns)));
}

static void plan_window(Watch *watch, const WatchCommons *commons, int64_t now_ns)
{
	const struct heap_watch *shared = watch->shared;
	WindowOutcome *outcome = &watch->outcome;
	double threads = MAX(watch->pacing.cpus, 1);

	outcome->late_ns = (int64_t)(shared->late_cost_ns - watch->late_before);
	outcome->agent_ns += __atomic_exchange_n(&watch->probes.closing_ns, 0, __ATOMIC_RELAXED);
	watch->covered_ns =
		is_endless(watch)
			? (int64_t)shared->cut_ns + (int64_t)((double)outcome->late_ns / threads)
			: watch->opened_ns + watch->window.span_ns +
				  (int64_t)((double)(outcome->cost_ns + outcome->late_ns) /
	                                    threads);
	outcome->late_ns += UNCOUNTED_COST_NS;
	watch->pacing.credit_ns -= UNCOUNTED_COST_NS;
	pacing_learn(&watch->pacing, outcome);
	settle(watch, commons, now_ns);
	watch->window = pacing_plan(&watch->pacing, commons->rivals);
	watch->phase = WATCH_SHUT;
	watch->due_ns = now_ns + watch->window.pause_ns;
}

/* It stays open a little past its span, to see the frees of what was allocated last. */
static int64_t tend_open_window(Watch *watch, WatchCommons *commons, int64_t now_ns)
{
	const struct heap_watch *shared = watch->shared;

	if (is_endless(watch) && !shared->cut_ns) {
		if (watch->probes.is_stale && now_ns >= commons->renewal_due_ns) {
			set_probes(watch, commons);
			commons->renewal_due_ns =
				now_ns + TIME_PER_RENEWAL_TIME * (monotonic_ns() - now_ns);
		}
		return watch->phase == WATCH_OPEN ? INT64_MAX : watch->due_ns;
	}
	int64_t span_ns = watch->window.span_ns, end_ns = watch->opened_ns + span_ns + span_ns / 8;

	if (!is_endless(watch) && !shared->seen_at_cut_ns && now_ns < end_ns)
		return end_ns;
	/* A thread that cannot get a CPU must not keep the others slow for long. */
	if (!is_endless(watch) && now_ns < end_ns + LONGEST_EXTENSION_NS &&
	    shared->late_cost_ns - watch->late_before < (uint64_t)watch->window.allowance_ns) {
		int64_t to_go_ns = visit_threads(watch, commons);

		if (to_go_ns)
			return now_ns + CLAMP(to_go_ns, LEAST_WAIT_NS, CLOSING_NS);
	}
	close_window(watch, commons, now_ns);
	return watch->due_ns;
}

int64_t watch_tend(Watch *watch, WatchCommons *commons)
{
	int64_t now_ns = monotonic_ns(), due_ns = INT64_MAX;
	bool is_closing = g_atomic_int_get(&watch->probes.closing);

	if (watch->is_dropped) {
		probe_holder_release(&watch->probes, &commons->probes);
		return g_atomic_int_get(&watch->probes.closing) ? now_ns + CLOSING_NS : 0;
	}
	if (watch->error)
		return INT64_MAX;
	if (watch->phase == WATCH_CLOSING && now_ns >= watch->due_ns) {
		/* In bulk they are out at once, and the closers only wait. */
		if (is_closing && !probe_holder_is_in_bulk(&watch->probes))
			watch->due_ns = now_ns + SETTLING_INTERVAL_NS;
		else
			plan_window(watch, commons, now_ns);
	}
	if (watch->phase == WATCH_SHUT &&
	    (watch->is_stopped ? watch->wants_last_window : now_ns >= watch->due_ns)) {
		/* Taking probes out comes first, and must always find a thread. */
		if (!g_queue_is_empty(commons->probes.closings) ||
		    commons->busy >= MOST_BUSY_THREADS)
			return now_ns + CLOSING_NS;
		open_window(watch, commons);
	}
	if (watch->phase == WATCH_OPEN)
		due_ns = tend_open_window(watch, commons, now_ns);
	else if (!watch->is_stopped || watch->phase == WATCH_CLOSING)
		due_ns = watch->due_ns;
	if (!watch_endless_window(watch))
		return due_ns;
	if (now_ns - watch->settled_ns >= SETTLING_INTERVAL_NS / 2)
		settle(watch, commons, now_ns);
	/* All at the same moments, so that many idle processes wake this thread no more than one.
	 */
	return (now_ns / SETTLING_INTERVAL_NS + 1) * SETTLING_INTERVAL_NS;
}
