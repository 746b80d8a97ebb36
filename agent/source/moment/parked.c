#include "agent/source/moment/parked.h"

#include "agent/source/moment/labels.h"
#include "common/base/clock.h"

/* CPU time. With less than a process needs, its runtime draws some tasks by lot. */
#define LIMIT_OF_ALL_NS (3 * NS_PER_SECOND)
#define LEAST_LIMIT_NS (10 * NS_PER_MS)

typedef struct {
	const SourceHost *host;
	int64_t until_ns;
	SampleToWrite sample;
	double listed; /* of its tasks */
	bool is_estimated;
} Listing;

static void take_task(void *context, const Task *task)
{
	Listing *listing = context;
	SampleToWrite *sample = &listing->sample;

	listing->listed += task->weight;
	/* Its thread has its stack. */
	if (task->state == TASK_RUNNING)
		return;
	g_autoptr(GPtrArray) labels =
		moment_labels_new(task_state_name(task->state),
	                          task->is_system     ? "the runtime's own"
	                          : task->frame_count ? NULL
	                                              : "it moved while its stack was read",
	                          task->labels);

	sample->thread.labels = (const char *const *)labels->pdata;
	sample->frames = task->frames;
	sample->frame_count = task->frame_count;
	sample->end = task->end;
	sample->weight = (uint64_t)(task->weight + g_random_double());
	listing->is_estimated |= task->is_drawn || (double)sample->weight != task->weight;
	trace_writer_add_sample(listing->host->tally->writer, sample);
}

static void write_unread(Listing *listing, uint64_t count)
{
	g_autoptr(GPtrArray) labels =
		moment_labels_new("unknown", "they have ended, or could not be read", NULL);
	SampleToWrite sample = listing->sample;

	sample.thread.labels = (const char *const *)labels->pdata;
	sample.frame_count = 0;
	sample.end = STACK_NO_USER_PART;
	sample.weight = count;
	trace_writer_add_sample(listing->host->tally->writer, &sample);
}

static void list_process(void *context, const TraceThread *thread)
{
	Listing *listing = context;
	const SourceHost *host = listing->host;
	const Process *process = process_table_find(host->processes, (pid_t)thread->pid);
	int64_t left_ns = listing->until_ns - clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (!process || process->is_gone || !runtime_set_has_tasks(host->runtimes, process))
		return;
	listing->sample = (SampleToWrite){ .kind = SAMPLE_MOMENT,
		                           .time_ns = monotonic_ns(),
		                           .thread = *thread };
	listing->sample.thread.tid = 0;
	listing->sample.thread.name = "";
	listing->listed = 0;
	double count = (double)runtime_set_list_tasks(
		host->runtimes, &(TaskQuery){ .process = process,
	                                      .limit_ns = MAX(left_ns / 2, LEAST_LIMIT_NS),
	                                      .gap_key = frame_names_gap_key(host->names),
	                                      .take = take_task,
	                                      .context = listing });

	if (count >= listing->listed + 1)
		write_unread(listing, (uint64_t)(count - listing->listed));
}

void parked_write(const SourceHost *host, const Roll *roll)
{
	Listing listing = { host, .until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + LIMIT_OF_ALL_NS };

	roll_visit_processes(roll, list_process, &listing);
	if (listing.is_estimated)
		tally_advise(host->tally,
		             "there are too many tasks to read all, so their counts are "
		             "estimates from those that were drawn by lot");
}
