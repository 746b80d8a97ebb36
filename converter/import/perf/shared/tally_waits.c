#include "converter/import/perf/shared/tally_waits.h"
#include "converter/import/perf/shared/tally_state.h"
#include "converter/profile/markers.h"
#include "converter/profile/wait_state.h"

typedef struct {
	ThreadId thread;
	TaskChange state;
	int64_t since_ns;
	StackId switch_stack; /* from a sample that was taken as it left the CPU */
} Task;

typedef struct {
	ThreadId thread;
	StackId stack;
	bool is_blocked;
	int64_t end_ns; /* 0 for a sum of waits */
	int64_t duration_ns;
	uint32_t event; /* 0 between switch records */
} Wait;

static void *key_of(const PerfTally *tally, ThreadId thread)
{
	return GUINT_TO_POINTER(profile_thread(tally->profile, thread).tid);
}

static Task *task_of(PerfTally *tally, ThreadId thread, TaskChange first_state)
{
	Task *task = g_hash_table_lookup(tally->tasks, key_of(tally, thread));

	if (!task) {
		task = g_new(Task, 1);
		*task = (Task){ .state = first_state, .since_ns = tally->first_ns };
		g_hash_table_insert(tally->tasks, key_of(tally, thread), task);
	}
	task->thread = thread;
	return task;
}

void tally_note_running(PerfTally *tally, const TallySample *sample)
{
	Task *task = task_of(tally, sample->thread, TASK_RUNS);

	if (task->state == TASK_RUNS)
		task->switch_stack =
			tally_event(tally, sample->event)->fires_at_switch ? sample->stack : 0;
}

static void add_wait_metrics(PerfTally *tally)
{
	if (tally->wait != NO_METRIC)
		return;
	tally->wait = profile_add_standard_metric(tally->profile, METRIC_WAIT);
	/* Text names its events only with their samples, so a clock may be yet to come. */
	tally->cpu = profile_add_standard_metric(tally->profile, METRIC_CPU);
	tally->wall = profile_add_standard_metric(tally->profile, METRIC_WALL);
}

/* Keeps the part that is in the selected time. False if there is none. */
static bool select_time(const PerfTally *tally, Wait *wait)
{
	const Selection *selection = &tally->profile->selection;

	if (wait->end_ns) {
		int64_t from_ns = MAX(wait->end_ns - wait->duration_ns, selection->from_ns);

		wait->end_ns = MIN(wait->end_ns, selection->to_ns);
		wait->duration_ns = from_ns < wait->end_ns ? wait->end_ns - from_ns : 0;
	} else if (selection->from_ns != INT64_MIN || selection->to_ns != INT64_MAX) {
		quality_add_note(&tally->profile->quality,
		                 "the waits that perf record --off-cpu added up have no times, so "
		                 "--from, --to and --last leave them out");
		return false;
	}
	return wait->duration_ns > 0;
}

static int64_t add_wait(PerfTally *tally, Wait wait)
{
	Profile *profile = tally->profile;
	MetricValue values[2];
	size_t count = 0;

	if (!select_time(tally, &wait))
		return 0;
	bool is_wall_time = !wait.event || tally->block_source == BLOCKS_FROM_OFF_CPU;
	if (is_wall_time) {
		add_wait_metrics(tally);
		values[count++] = (MetricValue){ tally->wait, wait.duration_ns };
	}
	if (wait.event)
		values[count++] =
			(MetricValue){ tally_event(tally, wait.event)->metric, wait.duration_ns };
	FrameId leaf = profile_add_synthetic_frame(profile, wait.is_blocked ? BLOCKED_FRAME_NAME
	                                                                    : RUNNABLE_FRAME_NAME);
	Observation observation = {
		.sample = { profile_add_stack(profile, wait.stack, leaf), wait.thread,
		            wait_state_add(profile, tally_labels(tally, wait.event, wait.thread),
		                           wait.is_blocked ? STATE_SLEEP : STATE_RUNNABLE),
		            0 },
		.time_ns = MIN(wait.end_ns, profile->selection.to_ns - 1),
		.duration_ns = wait.end_ns ? wait.duration_ns : 0,
		.values = values,
		.value_count = count,
	};

	if (!profile_observe(profile, &observation))
		return 0;
	if (wait.end_ns && is_wall_time)
		profile_add_marker(profile, &(NewMarker){ wait.thread,
		                                          wait.is_blocked ? "Blocked" : "Runnable",
		                                          wait.end_ns - wait.duration_ns,
		                                          .end_ns = wait.end_ns });
	return wait.duration_ns;
}

int64_t tally_add_off_cpu(PerfTally *tally, const TallySample *sample)
{
	Wait wait = { sample->thread,
		      sample->stack,
		      true,
		      sample->time_ns,
		      (int64_t)MIN(sample->period, INT64_MAX),
		      sample->event };

	if (wait.end_ns) {
		wait.duration_ns = MIN(wait.duration_ns, wait.end_ns - 1);
		tally_note_time(tally, wait.end_ns - wait.duration_ns);
		tally_note_time(tally, wait.end_ns);
	}
	return add_wait(tally, wait);
}

static void end_wait(PerfTally *tally, const Task *task, int64_t time_ns)
{
	bool is_blocked = task->state == TASK_BLOCKS;

	if (task->state == TASK_RUNS || task->state == TASK_EXITS ||
	    (is_blocked && tally->block_source == BLOCKS_FROM_OFF_CPU))
		return;
	if (is_blocked)
		tally->block_source = BLOCKS_FROM_SWITCHES;
	add_wait(tally, (Wait){ task->thread, task->switch_stack, is_blocked, time_ns,
	                        .duration_ns = time_ns - task->since_ns });
}

void perf_tally_change(PerfTally *tally, ThreadId thread, TaskChange change, int64_t time_ns)
{
	uint32_t tid = profile_thread(tally->profile, thread).tid;

	/* An idle CPU waits for nothing, and a task that has been reaped has no number. */
	if (!tid || tid == UINT32_MAX || !time_ns)
		return;
	tally_note_time(tally, time_ns);
	Task *task = task_of(tally, thread, change == TASK_RUNS ? TASK_BLOCKS : TASK_RUNS);

	if (task->state == TASK_EXITS && change != TASK_STARTS)
		return;
	if (change == TASK_RUNS)
		end_wait(tally, task, time_ns);
	if (change == TASK_RUNS || change == TASK_STARTS)
		task->switch_stack = 0;
	task->state = change;
	task->since_ns = time_ns;
}

void tally_end_waits(PerfTally *tally)
{
	GHashTableIter iterator;
	Task *task;

	g_hash_table_iter_init(&iterator, tally->tasks);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&task))
		if (task->state != TASK_STARTS)
			end_wait(tally, task, tally->last_ns);
}
