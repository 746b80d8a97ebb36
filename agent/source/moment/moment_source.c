/* What every thread and task is doing now. It takes each once, and then ends the recording. */
#include "agent/capture/program_copy.h"
#include "agent/source/moment/parked.h"
#include "bpf/skeleton.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/trace/moment.h"

#define PAUSE_NS NS_PER_MS            /* between passes, for the clock to find those that run */
#define PATIENCE_NS (250 * NS_PER_MS) /* since a wanted stack last came */
#define LONGEST_NS (10 * NS_PER_SECOND)

typedef enum { FINDING_RUNTIMES, CALLING_ROLL, TAKING_STACKS, FINISHED } Phase;

typedef struct {
	const SourceHost *host;
	Roll *roll;
	Phase phase;
	bool has_passed; /* over the threads, in this phase */
	int64_t due_ns;
	int64_t last_stack_ns;
	int64_t end_ns;
	struct sampler_bpf *walker; /* a copy of the programs, with the runtimes' steps */
	uint32_t runtimes;
	const char *cause; /* of any lack of stacks, unless that is the thread's own */
} Moment;

static const TraceMetric METRICS[] = {
	{ SAMPLE_MOMENT, MOMENT_METRIC, "count", ROLE_LEVEL, WEIGHT_AMOUNT },
};

static bool check_options(const GivenOptions *options, GError **error)
{
	static const AgentOptionId lasting[] = { OPTION_DURATION, OPTION_OFF_CPU, OPTION_CALLS,
		                                 OPTION_RING };

	for (size_t i = 0; i < G_N_ELEMENTS(lasting); i++)
		if (given_options_have(options, lasting[i]))
			return fail(error, ERROR_USAGE, "--moment ends at once; leave out --%s",
			            AGENT_OPTIONS[lasting[i]].name);
	return true;
}

static void choose_programs(struct sampler_bpf *bpf, bool is_on)
{
	bpf_program__set_autoload(bpf->progs.call_thread, is_on);
	bpf_map__set_autocreate(bpf->maps.wanted_threads, is_on);
	if (is_on)
		bpf_map__set_autocreate(bpf->maps.visit_walk, true);
}

static void *start(const SourceHost *host, GError **error)
{
	PidSet wanted = { .words = sampler_share_array(
				  host->sampler,
				  sampler_programs(host->sampler)->maps.wanted_threads) };

	if (!wanted.words) {
		error_set_from_errno(error, "cannot share the set of threads with the kernel");
		return NULL;
	}
	Moment moment = { host, .roll = roll_new(host->modules, wanted),
		          .cause = "the agent was stopped, or its target ended" };

	return g_memdup2(&moment, sizeof moment);
}

static void free_moment(void *state)
{
	sampler_bpf__destroy(((Moment *)state)->walker);
	roll_free(((Moment *)state)->roll);
	g_free(state);
}

static void choose_walker(void *moment, struct sampler_bpf *copy)
{
	bpf_program__set_autoload(copy->progs.show_thread, true);
	copy->rodata->loaded_runtimes = ((const Moment *)moment)->runtimes;
}

static bool load_walker(Moment *moment)
{
	g_autoptr(GError) error = NULL;

	moment->runtimes = sampler_runtimes(moment->host->sampler);
	moment->walker = program_copy_load(moment->host->sampler, choose_walker, moment, &error);
	if (moment->walker)
		return true;
	g_autofree char *text = g_strconcat(
		"the kernel refused the BPF program that reads waiting threads: ", error->message,
		NULL);

	tally_advise(moment->host->tally, text);
	moment->cause = "the kernel refused the program that reads it";
	return false;
}

static void begin_phase(Moment *moment, Phase phase)
{
	moment->phase = phase;
	moment->has_passed = false;
	moment->last_stack_ns = monotonic_ns();
	moment->end_ns = moment->last_stack_ns + LONGEST_NS;
}

static bool phase_is_over(const Moment *moment, struct moment_pass last)
{
	int64_t now_ns = monotonic_ns();

	if (!moment->has_passed)
		return false;
	if (moment->phase != TAKING_STACKS)
		return !last.skipped || now_ns > moment->end_ns;
	return !roll_count_wanted(moment->roll) || !last.visited ||
	       now_ns > MIN(moment->last_stack_ns + PATIENCE_NS, moment->end_ns);
}

/* The records of one pass are taken before the next. */
static void wake(void *state, bool ends_block)
{
	Moment *moment = state;
	struct sampler_bpf *bpf = sampler_programs(moment->host->sampler);
	struct moment_pass *pass = &bpf->bss->moment_pass;

	if (ends_block || moment->phase == FINISHED || monotonic_ns() < moment->due_ns)
		return;
	if (phase_is_over(moment, *pass)) {
		bool is_last = moment->phase == TAKING_STACKS || !roll_count(moment->roll) ||
		               (moment->phase == FINDING_RUNTIMES && !load_walker(moment));

		if (moment->phase == TAKING_STACKS)
			moment->cause = monotonic_ns() > moment->end_ns
			                        ? "its turn did not come within the time limit"
			                        : NULL;
		/* Loading has taken long, so the roll is called anew. */
		if (!is_last && moment->phase == FINDING_RUNTIMES)
			roll_forget_all(moment->roll);
		begin_phase(moment, is_last ? FINISHED : moment->phase + 1);
		if (is_last)
			return;
	}
	*pass = (struct moment_pass){ 0 };
	sampler_iterate(moment->phase == TAKING_STACKS ? moment->walker->links.show_thread
	                                               : bpf->links.call_thread);
	moment->has_passed = true;
	moment->due_ns = moment->phase == TAKING_STACKS ? monotonic_ns() + PAUSE_NS : 0;
}

static int64_t due_ns(const void *state)
{
	return ((const Moment *)state)->due_ns;
}

static bool has_finished(const void *state)
{
	return ((const Moment *)state)->phase == FINISHED;
}

static void take_thread(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Moment *moment = state;
	Cursor payload = raw->payload;
	const struct thread_times *times = cursor_bytes(&payload, sizeof *times);
	pid_t pid = (pid_t)raw->header->pid;

	if (!times)
		return;
	/* This reads its mappings, and so finds its runtime. */
	if (times->state != THREAD_GONE)
		process_table_track(moment->host->processes, pid, raw->header->image);
	census_add(moment->host->census, pid);
	roll_add(moment->roll, sample, times->state);
}

static void take_stack(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Moment *moment = state;

	if (moment->phase == TAKING_STACKS && roll_offer(moment->roll, raw->header, sample))
		moment->last_stack_ns = monotonic_ns();
}

static void end_block(void *state, G_GNUC_UNUSED int64_t now_ns, bool is_last)
{
	const Moment *moment = state;
	const SourceHost *host = moment->host;

	if (!is_last)
		return;
	parked_write(host, moment->roll);
	roll_write(moment->roll, host->tally->writer, moment->cause);
	if (census_count(host->census))
		return;
	g_autofree char *cause = census_explain_silence(host->census, 0, host->period_ns, true);

	tally_advise(host->tally, cause);
}

static const RecordTaker records[] = {
	{ RAW_TIMES, { .is_absent = true }, take_thread, NULL },
	{ RAW_CPU, { .is_interrupt = true, .is_kept = true }, take_stack, NULL },
	{ RAW_BLOCKED, { .is_kept = true }, take_stack, NULL },
	{ RAW_RUNNABLE, { .is_kept = true }, take_stack, NULL },
};

const Source moment_source = {
	.option = OPTION_MOMENT,
	.check_options = check_options,
	.metrics = METRICS,
	.metric_count = G_N_ELEMENTS(METRICS),
	.choose_programs = choose_programs,
	.start = start,
	.free = free_moment,
	.due_ns = due_ns,
	.wake = wake,
	.has_finished = has_finished,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.end_block = end_block,
};
