/* --merge-non-overlapping-threads-by-name: a program's successive runs on a host become one. */
#include <string.h>

#include "common/base/log.h"
#include "converter/profile/rewrite.h"
#include "converter/profile/thread_spans.h"
#include "converter/transform/transform.h"

#define OPTION "merge-non-overlapping-threads-by-name"

/* A process or a thread. Those with one key may join a bundle. */
typedef struct {
	uint32_t key[3];
	int64_t start_ns;
	int64_t end_ns;
	uint32_t id;
	uint32_t leader; /* the id of its bundle's first */
} Task;

static int compare_tasks(const void *left, const void *right)
{
	const Task *a = left, *b = right;

	return memcmp(a->key, b->key, sizeof a->key)
	               ?: (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* In order of start, each joins the first bundle that has ended, or begins one. */
static void bundle(GArray *tasks)
{
	g_autoptr(GArray) bundles = g_array_new(FALSE, FALSE, sizeof(Task));

	g_array_sort(tasks, compare_tasks);
	for (guint i = 0; i < tasks->len; i++) {
		Task *task = &g_array_index(tasks, Task, i);
		guint at = 0;

		if (i && memcmp(task[-1].key, task->key, sizeof task->key) != 0)
			g_array_set_size(bundles, 0);
		while (at < bundles->len &&
		       g_array_index(bundles, Task, at).end_ns > task->start_ns)
			at++;
		if (at == bundles->len)
			g_array_append_vals(bundles, task, 1);
		g_array_index(bundles, Task, at).end_ns = task->end_ns;
		task->leader = g_array_index(bundles, Task, at).id;
	}
}

/* The threads that have times. The first key is left for the process. */
static GArray *list_threads(const Profile *profile)
{
	g_autofree ThreadSpan *spans = profile_thread_spans(profile);
	g_autofree bool *has_samples = g_new0(bool, profile->threads.count + 1);
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(Task));
	/* An uneven tick can find the next run at any time after the last sample of this one. */
	int64_t sample_ns = profile->has_uneven_ticks ? 1 : profile->period_ns;

	for (SampleId id = 1; id <= profile->samples.count; id++)
		has_samples[profile_sample(profile, id).thread] = true;
	for (ThreadId id = 1; id <= profile->threads.count; id++) {
		Task task = { .key[1] = profile_thread(profile, id).name,
			      .start_ns = spans[id].first_ns,
			      .id = id };

		task.end_ns = add_saturating(spans[id].last_ns, has_samples[id] ? sample_ns : 0);
		if (spans[id].last_ns)
			g_array_append_val(threads, task);
	}
	return threads;
}

/* Gives each thread its process's id as the first key. After an exec, a PID is another process. */
static GArray *list_processes(const Profile *profile, GArray *threads)
{
	GArray *processes = g_array_new(FALSE, FALSE, sizeof(Task));
	g_auto(Interner) ids;

	interner_init(&ids, 3 * sizeof(uint32_t));
	for (guint i = 0; i < threads->len; i++) {
		Task *task = &g_array_index(threads, Task, i);
		Thread thread = profile_thread(profile, task->id);
		bool added;

		task->key[0] = interner_add(
			&ids, (uint32_t[]){ thread.pid, thread.process_name + 1, thread.host },
			&added);
		/* Linux names a process after its main thread, which may have no sample. */
		if (added)
			g_array_append_vals(
				processes,
				&(Task){ { thread.process_name, thread.process_name, thread.host },
			                 task->start_ns,
			                 task->end_ns,
			                 .id = task->key[0] },
				1);
		Task *process = &g_array_index(processes, Task, task->key[0] - 1);
		process->start_ns = MIN(process->start_ns, task->start_ns);
		process->end_ns = MAX(process->end_ns, task->end_ns);
		if (thread.tid == thread.pid && thread.name)
			process->key[1] = thread.name;
	}
	return processes;
}

/* A new array by ThreadId: the thread that it joins, or 0. */
static ThreadId *plan_merges(const Profile *profile, GArray *threads)
{
	g_autoptr(GArray) processes = list_processes(profile, threads);
	g_autofree uint32_t *leaders = g_new0(uint32_t, processes->len + 1);
	g_autofree uint32_t *sizes = g_new0(uint32_t, processes->len + 1);
	ThreadId *targets = g_new0(ThreadId, profile->threads.count + 1);

	bundle(processes);
	for (guint i = 0; i < processes->len; i++) {
		const Task *process = &g_array_index(processes, Task, i);

		leaders[process->id] = process->leader;
		sizes[process->leader]++;
	}
	for (guint i = 0; i < threads->len; i++)
		g_array_index(threads, Task, i).key[0] =
			leaders[g_array_index(threads, Task, i).key[0]];
	bundle(threads);
	for (guint i = 0; i < threads->len; i++) {
		const Task *thread = &g_array_index(threads, Task, i);

		if (sizes[thread->key[0]] > 1)
			targets[thread->id] = thread->leader;
	}
	return targets;
}

static bool move_to_target(G_GNUC_UNUSED Profile *profile, Sample *sample, void *targets)
{
	sample->thread = ((const ThreadId *)targets)[sample->thread] ?: sample->thread;
	return true;
}

static bool merge_threads(Profile *profile, G_GNUC_UNUSED char *const *values,
                          G_GNUC_UNUSED GError **error)
{
	g_autoptr(GArray) threads = list_threads(profile);
	g_autofree ThreadId *targets = plan_merges(profile, threads);
	GArray *markers = profile->timeline->markers;

	if (!threads->len)
		log_warning("--" OPTION " does nothing: the input has no threads with times");
	profile_rewrite_samples(profile, move_to_target, targets);
	for (guint i = 0; i < markers->len; i++) {
		Marker *marker = &g_array_index(markers, Marker, i);

		marker->thread = targets[marker->thread] ?: marker->thread;
	}
	return true;
}

const Transform merge_threads_transform = {
	.section = "Edit",
	.option = OPTION,
	.help = "join runs of one program that follow each other",
	.needs_timeline = true,
	.apply = merge_threads,
};
