/* Where threads run: a sample at each tick of each CPU's clock. It is always on. */
#include "agent/source/clock/cpu_events.h"
#include "agent/source/clock/demand.h"
#include "agent/source/clock/ticks.h"
#include "agent/source/source.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/trace/metrics.h"

typedef struct {
	const SourceHost *host;
	CpuEvents *cpus;
	int64_t start_ns;
	DemandWatch demand;
	TraceLoss unplaced; /* the samples of processes whose mappings are unknown */
	uint64_t reported_losses;
} Clock;

static void choose_programs(struct sampler_bpf *bpf, bool is_on)
{
	bpf_program__set_autoload(bpf->progs.take_sample, is_on);
	bpf_program__set_autoload(bpf->progs.finish_sample, is_on);
	cpu_events_choose_programs(bpf);
}

static void *start(const SourceHost *host, GError **error)
{
	Clock clock = { .host = host };

	if (!sampler_set_stage(host->sampler, LAST_STAGE,
	                       sampler_programs(host->sampler)->progs.finish_sample)) {
		error_set_from_errno(error, "the kernel refused to chain the BPF programs");
		return NULL;
	}
	clock.cpus =
		cpu_events_new(host->sampler, host->period_ns, host->process_events_poll, error);
	return clock.cpus ? g_memdup2(&clock, sizeof clock) : NULL;
}

static void free_clock(void *state)
{
	cpu_events_free(((Clock *)state)->cpus);
	g_free(state);
}

static bool attach(void *state, G_GNUC_UNUSED GArray *pids, G_GNUC_UNUSED GError **error)
{
	Clock *clock = state;

	clock->start_ns = monotonic_ns();
	cpu_events_tend(clock->cpus, clock->start_ns);
	return true;
}

static int64_t due_ns(const void *state)
{
	return cpu_events_due_ns(((const Clock *)state)->cpus);
}

static void wake(void *state, bool ends_block)
{
	if (!ends_block)
		cpu_events_tend(((Clock *)state)->cpus, monotonic_ns());
}

static void take_sample(void *state, G_GNUC_UNUSED const RawSample *raw, SampleToWrite *sample)
{
	Clock *clock = state;

	sample->kind = SAMPLE_CPU;
	sample->weight = 1;
	sample->demand =
		demand_watch_take(&clock->demand, (pid_t)sample->thread.tid, sample->time_ns);
	census_add(clock->host->census, (pid_t)sample->thread.pid);
	tally_add_sample(clock->host->tally, sample);
}

static void take_unplaced(void *state, const RawSample *raw)
{
	TraceLoss *loss = &((Clock *)state)->unplaced;
	int64_t time_ns = (int64_t)raw->header->time_ns;

	loss->cause = LOSS_MAPPINGS_UNKNOWN;
	loss->from_ns = loss->samples++ ? MIN(loss->from_ns, time_ns) : time_ns;
	loss->to_ns = MAX(loss->to_ns, time_ns);
}

static void read_process_events(void *state, GArray *events)
{
	Clock *clock = state;

	cpu_events_read(clock->cpus, events, clock->host->budget->state == BUDGET_OVERDRAWN);
}

static void count_throttled(void *state, const ProcessEvent *event)
{
	const SourceHost *host = ((Clock *)state)->host;

	if (event->kind != EVENT_THROTTLED || !process_table_find(host->processes, event->pid))
		return;
	uint64_t samples = (event->until_ns - event->time_ns) / host->period_ns / CLOCKS_PER_CPU;

	tally_add_loss(host->tally, &(TraceLoss){ LOSS_THROTTLED, samples, event->time_ns,
	                                          .to_ns = event->until_ns });
}

static void stop(void *state)
{
	cpu_events_stop(((Clock *)state)->cpus);
}

static void count_overflow(Clock *clock)
{
	struct loss_counter *counter = &sampler_programs(clock->host->sampler)->bss->losses;
	uint64_t samples = __atomic_load_n(&counter->samples, __ATOMIC_ACQUIRE);

	if (samples == clock->reported_losses)
		return;
	int64_t last_ns = (int64_t)counter->last_ns;
	int64_t first_ns = (int64_t)__atomic_exchange_n(&counter->first_ns, 0, __ATOMIC_RELAXED);

	tally_add_loss(clock->host->tally,
	               &(TraceLoss){ LOSS_BUFFER_FULL, samples - clock->reported_losses,
	                             first_ns ? MIN(first_ns, last_ns) : last_ns,
	                             .to_ns = last_ns });
	clock->reported_losses = samples;
}

static void explain_silence(const Clock *clock, int64_t end_ns)
{
	const SourceHost *host = clock->host;
	g_autofree char *cause =
		census_explain_silence(host->census, end_ns - clock->start_ns, host->period_ns,
	                               given_options_have(host->options, OPTION_OFF_CPU));
	g_autofree char *text = g_strconcat("no CPU samples: ", cause, NULL);

	tally_advise(host->tally, text);
}

static void end_block(void *state, int64_t now_ns, bool is_last)
{
	Clock *clock = state;
	Tally *tally = clock->host->tally;

	count_overflow(clock);
	tally_add_loss(tally, &clock->unplaced);
	clock->unplaced = (TraceLoss){ 0 };
	if (!is_last)
		cpu_events_refresh(clock->cpus, now_ns);
	else if (!tally->summary.samples && !tally->summary.lost &&
	         !clock->host->target->is_for_a_moment)
		explain_silence(clock, now_ns);
}

static const RecordTaker records[] = {
	{ RAW_CPU, { .is_interrupt = true, .tells_sleeps = true }, take_sample, take_unplaced },
};

const Source clock_source = {
	.option = NO_OPTION,
	.metrics = CLOCK_METRICS,
	.metric_count = G_N_ELEMENTS(CLOCK_METRICS),
	.choose_programs = choose_programs,
	.start = start,
	.free = free_clock,
	.attach = attach,
	.due_ns = due_ns,
	.wake = wake,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.read_process_events = read_process_events,
	.observe = count_throttled,
	.stop = stop,
	.end_block = end_block,
};
