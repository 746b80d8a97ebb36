/*
 * Where goroutines and Erlang processes are parked. It has no program in the kernel: in rounds, it
 * asks each process's runtime for its tasks, and gives them the time since the round before.
 */
#include <errno.h>
#include <signal.h>

#include "agent/source/kept_sample.h"
#include "agent/source/source.h"
#include "agent/source/tasks/task_ledger.h"
#include "common/base/clock.h"

#define STATE_KEY "state"
#define SHARE_OF_BUDGET 0.25
/* A round may cost what that share earns in this time. A cheaper one comes again sooner. */
#define FULL_ROUND_NS (50 * NS_PER_MS)
#define LEAST_LIMIT_NS (200 * 1000)    /* for one process; below that, rounds get rarer instead */
#define MOST_SPARE_NS (20 * NS_PER_MS) /* in one round, as samples wait meanwhile */
#define MAX_SILENCE_NS (5 * NS_PER_SECOND) /* after that, a process is no target any more */

/* A process that has tasks. */
typedef struct {
	KeptSample who; /* with no stack */
	uint64_t image;
	int64_t heard_ns;
	int64_t paid_until_ns;
} Owner;

typedef struct {
	const SourceHost *host;
	TaskLedger *ledger;
	GHashTable *owners; /* by PID */
	int64_t interval_ns;
	int64_t next_round_ns;
	int64_t spare_ns; /* what this round may still take of the budget's savings */
	GPtrArray *labels;
	SampleToWrite sample; /* of the process that is being asked */
	int64_t elapsed_ns;   /* likewise */
} Tasks;

static const TraceMetric METRICS[] = {
	{ SAMPLE_TASK_WAIT, "task_wait", "nanoseconds", ROLE_NONE, WEIGHT_AMOUNT },
};

static void owner_free(void *pointer)
{
	kept_sample_clear(&((Owner *)pointer)->who);
	g_free(pointer);
}

static void *start(const SourceHost *host, G_GNUC_UNUSED GError **error)
{
	Tasks tasks = {
		.host = host,
		.ledger = task_ledger_new(host->tally->writer, host->modules),
		.owners = g_hash_table_new_full(NULL, NULL, NULL, owner_free),
		.interval_ns = host->period_ns,
		.labels = g_ptr_array_new(),
	};

	return g_memdup2(&tasks, sizeof tasks);
}

static void free_tasks(void *state)
{
	Tasks *tasks = state;

	task_ledger_free(tasks->ledger);
	g_hash_table_unref(tasks->owners);
	g_ptr_array_unref(tasks->labels);
	g_free(tasks);
}

/* Every thread of every target reports its times in each block, however idle it is. */
static void note_owner(void *state, const RawSample *raw, SampleToWrite *sample)
{
	Tasks *tasks = state;
	const TraceThread *thread = &sample->thread;
	Owner *owner = g_hash_table_lookup(tasks->owners, GUINT_TO_POINTER(thread->pid));

	if (!owner || owner->image != raw->header->image) {
		const Process *process =
			process_table_find(tasks->host->processes, (pid_t)thread->pid);

		if (!process || !runtime_set_has_tasks(tasks->host->runtimes, process))
			return;
		owner = g_new0(Owner, 1);
		owner->who.pid = thread->pid;
		owner->image = raw->header->image;
		owner->paid_until_ns = sample->time_ns;
		g_hash_table_insert(tasks->owners, GUINT_TO_POINTER(thread->pid), owner);
	}
	owner->heard_ns = sample->time_ns;
	g_strlcpy(owner->who.process_name, thread->process_name, sizeof owner->who.process_name);
	kept_sample_move(&owner->who, thread);
}

static void take_task(void *context, const Task *task)
{
	Tasks *tasks = context;
	SampleToWrite *sample = &tasks->sample;

	if (task->state == TASK_RUNNING || task->is_system)
		return;
	g_ptr_array_set_size(tasks->labels, 0);
	g_ptr_array_add(tasks->labels, STATE_KEY);
	g_ptr_array_add(tasks->labels, (char *)task_state_name(task->state));
	for (const char *const *label = task->labels; label && *label; label += 2) {
		if (g_str_equal(*label, STATE_KEY))
			continue;
		g_ptr_array_add(tasks->labels, (char *)label[0]);
		g_ptr_array_add(tasks->labels, (char *)label[1]);
	}
	g_ptr_array_add(tasks->labels, NULL);
	sample->thread.labels = (const char *const *)tasks->labels->pdata;
	sample->frames = task->frames;
	sample->frame_count = task->frame_count;
	sample->end = task->end;
	sample->weight = (uint64_t)(task->weight * (double)tasks->elapsed_ns);
	task_ledger_add(tasks->ledger, sample);
}

/* False if it is gone, or has tasks no more. */
static bool ask_owner(Tasks *tasks, Owner *owner, int64_t limit_ns)
{
	const SourceHost *host = tasks->host;
	const KeptSample *who = &owner->who;
	pid_t pid = (pid_t)who->pid;
	int64_t now_ns = monotonic_ns();

	if (now_ns - owner->heard_ns > MAX_SILENCE_NS ||
	    (host->target->kind != TARGET_CGROUP &&
	     !pid_set_has(&sampler_tables(host->sampler)->targets, pid)))
		return false;
	/* The table forgets all when events are lost, and no sample brings an idle process back. */
	const Process *process = process_table_track(host->processes, pid, 0);

	if (!process)
		return kill(pid, 0) == 0 || errno != ESRCH;
	if (process->is_gone || !runtime_set_has_tasks(host->runtimes, process))
		return false;
	/* No thread has the ID 0. */
	tasks->sample = (SampleToWrite){
		.time_ns = now_ns,
		.thread = { who->pid, 0, who->process_name, "", who->unit, who->container, NULL,
		            false },
	};
	tasks->elapsed_ns = MAX(now_ns - owner->paid_until_ns, 0);
	owner->paid_until_ns = now_ns;
	runtime_set_list_tasks(host->runtimes,
	                       &(TaskQuery){ .process = process,
	                                     .limit_ns = limit_ns,
	                                     .is_repeated = true,
	                                     .elapsed_ns = tasks->elapsed_ns,
	                                     .spare_ns = &tasks->spare_ns,
	                                     .gap_key = frame_names_gap_key(host->names),
	                                     .take = take_task,
	                                     .context = tasks });
	return true;
}

/* True if it has needed all of its spare time. */
static bool make_round(Tasks *tasks)
{
	double share = tasks->host->budget->share * SHARE_OF_BUDGET;
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t limit_ns = (int64_t)(share * FULL_ROUND_NS / g_hash_table_size(tasks->owners));
	int64_t spare_ns = MIN(budget_spare_ns(tasks->host->budget), MOST_SPARE_NS);
	GHashTableIter iterator;
	void *owner;

	tasks->spare_ns = spare_ns;
	g_hash_table_iter_init(&iterator, tasks->owners);
	while (g_hash_table_iter_next(&iterator, NULL, &owner))
		if (!ask_owner(tasks, owner, MAX(limit_ns, LEAST_LIMIT_NS)))
			g_hash_table_iter_remove(&iterator);
	int64_t cost_ns =
		clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns - (spare_ns - tasks->spare_ns);
	int64_t wanted_ns = (int64_t)((double)cost_ns / share);

	/* It follows slowly, or what comes after a costly round would be seen more rarely. */
	tasks->interval_ns += (MAX(wanted_ns, tasks->host->period_ns) - tasks->interval_ns) / 16;
	return spare_ns == MOST_SPARE_NS && !tasks->spare_ns;
}

static int64_t due_ns(const void *state)
{
	const Tasks *tasks = state;

	return g_hash_table_size(tasks->owners) ? tasks->next_round_ns : INT64_MAX;
}

static void wake(void *state, G_GNUC_UNUSED bool ends_block)
{
	Tasks *tasks = state;

	if (monotonic_ns() < due_ns(tasks))
		return;
	/* Else the time is paid in a later round. */
	bool is_behind = tasks->host->budget->state != BUDGET_OVERDRAWN && make_round(tasks);
	/* Until a runtime has had its first look at all tasks, it can miss the rare ones. */
	int64_t pause_ns = is_behind ? NS_PER_MS : tasks->interval_ns;

	/* At random, so that it cannot fall into step with a timer. */
	tasks->next_round_ns =
		monotonic_ns() + (int64_t)((double)pause_ns * g_random_double_range(0.5, 1.5));
}

static void end_block(void *state, G_GNUC_UNUSED int64_t now_ns, bool is_last)
{
	Tasks *tasks = state;

	if (is_last && g_hash_table_size(tasks->owners))
		make_round(tasks);
	task_ledger_write(tasks->ledger);
}

static const RecordTaker records[] = {
	{ RAW_TIMES, { .is_absent = true }, note_owner, NULL },
};

const Source task_source = {
	.option = OPTION_OFF_CPU,
	.metrics = METRICS,
	.metric_count = G_N_ELEMENTS(METRICS),
	.start = start,
	.free = free_tasks,
	.due_ns = due_ns,
	.wake = wake,
	.records = records,
	.record_count = G_N_ELEMENTS(records),
	.end_block = end_block,
};
