#include "agent/intake.h"

#include "common/base/clock.h"

/* A sample that takes longer to write than this has needed something more, such as new names. */
enum { PLAIN_SAMPLE_NS = 50000, PLAIN_FRAME_NS = 1000 };

#define SETTLING_INTERVAL_NS NS_PER_MS

void intake_settle_budget(Intake *intake)
{
	budget_settle(intake->budget, monotonic_ns(), clock_ns(CLOCK_THREAD_CPUTIME_ID));
	sampler_set_frugal(intake->sampler, budget_is_spent(intake->budget));
	process_table_set_frugal(intake->code->processes, budget_is_spent(intake->budget));
}

static void hand_to_sources(Intake *intake, const RawSample *raw)
{
	const struct raw_sample *header = raw->header;
	pid_t pid = (pid_t)header->pid;
	const StackUse *use = source_set_use_of(intake->sources, header->kind);
	SampleToWrite sample = {
		.time_ns = (int64_t)header->time_ns,
		.thread = { header->pid, header->tid, header->process_name, header->thread_name,
		            raw->labels.unit, raw->labels.container, NULL, false },
	};

	if (!use || target_has_left(intake->target, &sampler_tables(intake->sampler)->targets, pid,
	                            header->process_name))
		return;
	bool is_frugal = budget_is_spent(intake->budget) && !use->is_told_once;
	const Process *process =
		header->user_count
			? process_table_track(intake->code->processes, pid, header->image)
			: process_table_find(intake->code->processes, pid);

	if (process && process->is_launcher)
		return;
	if (!process && header->user_count && !is_frugal) {
		source_set_take(intake->sources, raw, NULL);
		return;
	}
	if (is_frugal && intake->budget->state == BUDGET_OVERDRAWN)
		process = NULL;
	if (!use->is_absent)
		stack_builder_build(intake->code->stacks, raw, process, use, is_frugal, &sample);
	if (use->tells_sleeps)
		sample.sleeps = sleep_counts_take(&intake->sleeps, header);
	source_set_take(intake->sources, raw, &sample);
}

void intake_take(Intake *intake, const RawSample *raw)
{
	const struct raw_sample *header = raw->header;

	intake->has_new_code |=
		process_table_advance(intake->code->processes, (int64_t)header->time_ns);
	int64_t start_ns = monotonic_ns();

	hand_to_sources(intake, raw);
	int64_t end_ns = monotonic_ns();
	int64_t most_ns =
		PLAIN_SAMPLE_NS + PLAIN_FRAME_NS * (header->kernel_count + header->user_count +
	                                            header->runtime_count);

	if (header->end != WALK_MISSED)
		budget_excuse(intake->budget, MIN(end_ns - start_ns, most_ns));
	if (end_ns - intake->budget->settled_ns > SETTLING_INTERVAL_NS)
		intake_settle_budget(intake);
}

void intake_drain(Intake *intake)
{
	int64_t now_ns = monotonic_ns();

	/* Every name that a sample up to now needs has been written by now. */
	if (!budget_is_spent(intake->budget))
		runtime_set_catch_up(intake->code->runtimes);
	sampler_drain(intake->sampler, now_ns);
	intake->has_new_code |= process_table_advance(intake->code->processes, now_ns);
}
