/* Where threads wait: it visits them all at the sampling rate, and the ledger keeps the books. */
#include "agent/source/source.h"
#include "agent/source/stepped_programs.h"
#include "agent/source/waits/wait_ledger.h"
#include "agent/source/waits/wakers.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"
#include "common/trace/metrics.h"

#define MAX_SILENCE_NS (5 * NS_PER_SECOND)
#define WAKING_NS (100 * 1000)

enum { REST_PER_VISIT = 50 }; /* visits take at most this fraction of a CPU */

typedef struct {
	const SourceHost *host;
	WaitLedger *ledger;
	int64_t interval_ns;
	int64_t next_visit_ns;
	bool has_cut_stacks; /* for want of budget, and those waits may last for ever */
	uint64_t epoch;
	SteppedPrograms *programs;
	Interrupts *interrupts;
} Waits;

static void choose_programs(struct sampler_bpf *bpf, bool is_on)
{
	bpf_program__set_autoload(bpf->progs.visit_thread, is_on);
	bpf_program__set_autoload(bpf->progs.catch_short_wait, is_on);
	bpf_program__set_autoload(bpf->progs.end_thread, is_on);
	bpf_program__set_autoload(bpf->progs.catch_waker, is_on);
	bpf_map__set_autocreate(bpf->maps.waker_rations, is_on);
	bpf_map__set_autocreate(bpf->maps.visits, is_on);
	bpf_map__set_autocreate(bpf->maps.visit_walk, is_on);
}

static void choose_walkers(G_GNUC_UNUSED void *context, struct sampler_bpf *copy)
{
	bpf_program__set_autoload(copy->progs.visit_thread, true);
	bpf_program__set_autoload(copy->progs.catch_short_wait, true);
	bpf_program__set_autoload(copy->progs.catch_waker, true);
}

static void change_over(G_GNUC_UNUSED void *context, struct sampler_bpf *old,
                        G_GNUC_UNUSED struct sampler_bpf *copy)
{
	g_clear_pointer(&old->links.catch_short_wait, bpf_link__destroy);
	g_clear_pointer(&old->links.catch_waker, bpf_link__destroy);
}

static void *start(const SourceHost *host, G_GNUC_UNUSED GError **error)
{
	Waits *waits = g_new0(Waits, 1);

	waits->host = host;
	waits->programs = stepped_programs_new(&(SteppedProgramsConfig){
		host->sampler, host->tally, "waits", choose_walkers, change_over, NULL });
	waits->interrupts = interrupts_new(host->sampler);
	waits->interval_ns = host->period_ns;
	waits->ledger = wait_ledger_new(&(WaitLedgerConfig){
		.writer = host->tally->writer,
		.modules = host->modules,
		.unsampled = frame_names_unsampled_key(host->names),
		.start_ns = monotonic_ns(),
	});
	return waits;
}

static void free_waits(void *state)
{
	stepped_programs_free(((Waits *)state)->programs);
	interrupts_free(((Waits *)state)->interrupts);
	wait_ledger_free(((Waits *)state)->ledger);
	g_free(state);
}

static int64_t due_ns(const void *state)
{
	return ((const Waits *)state)->next_visit_ns;
}

static void prepare(void *state)
{
	stepped_programs_follow_runtimes(((Waits *)state)->programs, true);
}

/* Has the threads that have moved since the last visit, or all, report their times and waits. */
static void visit_threads(Waits *waits, bool reports_all)
{
	struct sampler_bpf *bpf = sampler_programs(waits->host->sampler);

	if (waits->has_cut_stacks && !budget_is_spent(waits->host->budget)) {
		waits->has_cut_stacks = false;
		waits->epoch++;
	}
	bpf->bss->wait_control = (struct wait_control){ .visit_ns = monotonic_ns(),
		                                        .reports_all = reports_all,
		                                        .epoch = waits->epoch };
	sampler_iterate(stepped_programs_current(waits->programs)->links.visit_thread);
}

static void plan_next_visit(Waits *waits, int64_t cost_ns)
{
	int64_t wanted_ns = MAX(waits->host->period_ns, cost_ns * REST_PER_VISIT);

	/* It follows slowly, or a costly visit would make the waits just after it rarely seen. */
	waits->interval_ns += (wanted_ns - waits->interval_ns) / 16;
	/* At random, so that it cannot fall into step with a thread's timer. */
	waits->next_visit_ns = monotonic_ns() + (int64_t)((double)waits->interval_ns *
	                                                  g_random_double_range(0.5, 1.5));
}

static void wake(void *state, bool ends_block)
{
	Waits *waits = state;

	if (!ends_block && monotonic_ns() < waits->next_visit_ns)
		return;
	/* Meanwhile its stacks would lack that runtime's frames. The time is paid at the next
	 * visit. */
	bool is_ready = stepped_programs_follow_runtimes(waits->programs, false);

	if (!is_ready && !ends_block) {
		plan_next_visit(waits, 0);
		return;
	}
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	visit_threads(waits, ends_block);
	int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;

	waits->epoch += !is_ready;
	plan_next_visit(waits, cost_ns);
	/* Visits are how waits are sampled, and keep to a limit of their own. */
	budget_excuse(waits->host->budget, cost_ns + WAKING_NS);
}

static void take_times(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Waits *waits = state;
	Cursor payload = raw->payload;
	const struct thread_times *times = cursor_bytes(&payload, sizeof *times);

	if (times)
		wait_ledger_add_times(waits->ledger, sample, times, waits->interval_ns);
}

static void take_stack(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Waits *waits = state;

	if (sample->end == STACK_OVER_BUDGET && !waits->has_cut_stacks) {
		waits->has_cut_stacks = true;
		tally_warn_of_budget(waits->host->tally);
	}
	sample->kind = raw->header->kind == RAW_BLOCKED ? SAMPLE_BLOCKED : SAMPLE_RUNNABLE;
	sample->cause = raw->header->is_throttled         ? CAUSE_THROTTLED
	                : raw->header->is_uninterruptible ? CAUSE_UNINTERRUPTIBLE
	                                                  : CAUSE_UNTOLD;
	wait_ledger_add_stack(waits->ledger, sample);
}

static void take_waker(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Waits *waits = state;
	int64_t seen_ns = sample->time_ns - (int64_t)raw->header->woken.unseen_us * NS_PER_US;
	int64_t since_ns = wait_ledger_end_wait(waits->ledger, raw->header->woken.tid, seen_ns);

	/* Without the kernel's frames, an interrupt cannot be told from the task that it hit. */
	if (!since_ns || !raw->header->kernel_count ||
	    (!wakers_identify(waits->interrupts, raw, sample) &&
	     sample->time_ns - since_ns < LONG_WAIT_NS))
		return;
	sample->kind = SAMPLE_WAKER;
	sample->weight = 1;
	sample->woken_tid = raw->header->woken.tid;
	trace_writer_add_sample(waits->host->tally->writer, sample);
}

static void end_block(void *state, int64_t now_ns, bool is_last)
{
	Waits *waits = state;

	wait_ledger_settle(waits->ledger, is_last ? INT64_MAX : now_ns - MAX_SILENCE_NS,
	                   waits->interval_ns);
}

static const RecordTaker records[] = {
	{ RAW_TIMES, { .is_absent = true }, take_times, NULL },
	{ RAW_BLOCKED, { .is_kept = true, .tells_sleeps = true }, take_stack, NULL },
	{ RAW_RUNNABLE, { .is_kept = true, .tells_sleeps = true }, take_stack, NULL },
	{ RAW_WAKER, { .restores_tail_calls = true }, take_waker, NULL },
};

const Source wait_source = {
	.option = OPTION_OFF_CPU,
	.metrics = WAIT_METRICS,
	.metric_count = G_N_ELEMENTS(WAIT_METRICS),
	.choose_programs = choose_programs,
	.start = start,
	.free = free_waits,
	.prepare = prepare,
	.due_ns = due_ns,
	.wake = wake,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.end_block = end_block,
};
