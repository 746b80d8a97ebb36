/* Crashes of the target's processes: a sample for each, and the firing of the trigger. */
#include "agent/snapshot/options.h"
#include "agent/source/crashes/last_stacks.h"
#include "agent/source/crashes/readiness.h"
#include "agent/source/crashes/verdict.h"
#include "agent/source/source.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"

enum { REMEMBERED_CRASHES = 16 };

typedef struct {
	const SourceHost *host;
	LastStacks *stacks;
	/* Two threads can each find that they are the last. */
	uint64_t reported[REMEMBERED_CRASHES];
	size_t report_count;
	int64_t next_renewal_ns;
} Crashes;

enum { CHEAP_RENEWAL_NS = 200000, REST_PER_RENEWAL = 50 };

static bool is_wanted(const GivenOptions *options)
{
	return snapshot_options_want(options, CRASH_TRIGGER);
}

static void choose_programs(struct sampler_bpf *bpf, bool is_on)
{
	bpf_program__set_autoload(bpf->progs.take_signal, is_on);
	bpf_program__set_autoload(bpf->progs.note_sender, is_on);
	bpf_program__set_autoload(bpf->progs.report_crash, is_on);
	bpf_program__set_autoload(bpf->progs.identify_process, is_on);
	bpf_map__set_autocreate(bpf->maps.thread_faults, is_on);
	bpf_map__set_autocreate(bpf->maps.exit_states, is_on);
	bpf_map__set_autocreate(bpf->maps.fates, is_on);
	bpf_map__set_autocreate(bpf->maps.gatherings, is_on);
}

static void *start(const SourceHost *host, G_GNUC_UNUSED GError **error)
{
	Crashes crashes = { .host = host, .stacks = last_stacks_new(host->modules) };

	return g_memdup2(&crashes, sizeof crashes);
}

static void free_crashes(void *state)
{
	last_stacks_free(((Crashes *)state)->stacks);
	g_free(state);
}

static void make_ready(void *state)
{
	const SourceHost *host = ((Crashes *)state)->host;

	if (!budget_is_spent(host->budget))
		readiness_renew(host->sampler, host->processes, host->mapping_tables);
}

static void take_stack(void *state, const RawSample *raw, SampleToWrite *sample)
{
	last_stacks_add(((Crashes *)state)->stacks, raw->header, sample);
}

static void take_remains(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Process *process =
		process_table_find(((Crashes *)state)->host->processes, (pid_t)sample->thread.pid);
	Cursor payload = raw->payload;
	uint64_t address = cursor_u64(&payload);
	size_t size = cursor_remaining(&payload);

	if (process && size)
		remains_add(&process->remains, sample->time_ns, address,
		            cursor_bytes(&payload, size), size);
}

static bool is_news(Crashes *crashes, const struct raw_sample *header)
{
	uint64_t key = mix_hash(header->image, header->pid);

	for (size_t i = 0; i < REMEMBERED_CRASHES; i++)
		if (crashes->reported[i] == key)
			return false;
	crashes->reported[crashes->report_count++ % REMEMBERED_CRASHES] = key;
	return true;
}

static void take_report(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Crashes *crashes = state;
	const SourceHost *host = crashes->host;
	Cursor payload = raw->payload;
	const struct crash_report *report = cursor_bytes(&payload, sizeof *report);
	pid_t pid = (pid_t)sample->thread.pid;

	if (!report || !crash_is_real(report, process_table_find(host->processes, pid)) ||
	    !is_news(crashes, raw->header))
		return;
	const LastStack *stack = last_stacks_choose(crashes->stacks, raw->header, report);
	int64_t time_ns = stack ? stack->time_ns : sample->time_ns;
	g_autofree char *what = crash_describe(report);

	sample->kind = SAMPLE_CRASH;
	sample->weight = 1;
	sample->end = STACK_NO_USER_PART;
	if (stack)
		kept_sample_write(&stack->kept, host->tally->writer, SAMPLE_CRASH, time_ns, 1);
	else
		trace_writer_add_sample(host->tally->writer, sample);
	alarm_fire(host->alarm, &(Firing){ CRASH_TRIGGER, CRASH_TRIGGER, time_ns, pid,
	                                   sample->thread.process_name, what, true });
}

/* It looks at every process, so among very many it leaves some for the end of the block. */
static void follow_new_code(void *state)
{
	Crashes *crashes = state;
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (monotonic_ns() < crashes->next_renewal_ns)
		return;
	make_ready(state);
	int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;

	if (cost_ns > CHEAP_RENEWAL_NS)
		crashes->next_renewal_ns = monotonic_ns() + cost_ns * REST_PER_RENEWAL;
}

static void end_block(void *state, int64_t now_ns, bool is_last)
{
	last_stacks_sweep(((Crashes *)state)->stacks, now_ns);
	if (!is_last)
		make_ready(state);
}

static const TraceMetric metrics[] = {
	{ SAMPLE_CRASH, "crashes", "count", ROLE_NONE, WEIGHT_AMOUNT },
};

/* The kernel rations the stacks, and so what they cost. */
static const RecordTaker records[] = {
	{ RAW_FAULT, { .is_kept = true, .is_told_once = true }, take_stack, NULL },
	{ RAW_DEATH, { .is_kept = true, .is_told_once = true }, take_stack, NULL },
	{ RAW_REMAINS, { .is_absent = true }, take_remains, NULL },
	{ RAW_CRASH, { .is_absent = true }, take_report, NULL },
};

const Source crash_source = {
	.option = OPTION_TRIGGER,
	.is_wanted = is_wanted,
	.metrics = metrics,
	.metric_count = G_N_ELEMENTS(metrics),
	.choose_programs = choose_programs,
	.start = start,
	.free = free_crashes,
	.prepare = make_ready,
	.follow_new_code = follow_new_code,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.end_block = end_block,
};
