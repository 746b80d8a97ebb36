#include "agent/runtime/task_groups.h"

#include "bpf/base/shared.h"

struct TaskGroups {
	GHashTable *tasks; /* a set, which owns them */
};

static guint hash_task(const void *pointer)
{
	const Task *task = pointer;
	uint64_t hash = task->state;

	for (size_t i = 0; i < task->frame_count; i++)
		hash = mix_hash(hash, task->frames[i].address);
	for (const char *const *label = task->labels; label && *label; label++)
		hash = mix_hash(hash, g_str_hash(*label));
	return hash >> 32;
}

static gboolean tasks_are_equal(const void *left_pointer, const void *right_pointer)
{
	static const char *const none[] = { NULL };
	const Task *left = left_pointer, *right = right_pointer;

	return left->state == right->state && left->is_system == right->is_system &&
	       left->end == right->end && left->frame_count == right->frame_count &&
	       (!left->frame_count || memcmp(left->frames, right->frames,
	                                     left->frame_count * sizeof *left->frames) == 0) &&
	       g_strv_equal(left->labels ?: none, right->labels ?: none);
}

static void task_free(void *pointer)
{
	Task *task = pointer;

	g_free((void *)task->frames);
	g_strfreev((char **)task->labels);
	g_free(task);
}

TaskGroups *task_groups_new(void)
{
	TaskGroups groups = { g_hash_table_new_full(hash_task, tasks_are_equal, task_free, NULL) };

	return g_memdup2(&groups, sizeof groups);
}

void task_groups_free(TaskGroups *groups)
{
	if (!groups)
		return;
	g_hash_table_unref(groups->tasks);
	g_free(groups);
}

void task_groups_add(TaskGroups *groups, const Task *task)
{
	Task *group = g_hash_table_lookup(groups->tasks, task);

	if (group) {
		group->weight += task->weight;
		return;
	}
	group = g_memdup2(task, sizeof *task);
	group->frames = g_memdup2(task->frames, task->frame_count * sizeof *task->frames);
	group->labels = (const char *const *)g_strdupv((char **)task->labels);
	g_hash_table_add(groups->tasks, group);
}

double task_groups_hand_over(TaskGroups *groups, double scale, const TaskQuery *query)
{
	GHashTableIter iterator;
	double sum = 0;
	Task *task;

	g_hash_table_iter_init(&iterator, groups->tasks);
	while (g_hash_table_iter_next(&iterator, (void **)&task, NULL)) {
		task->weight *= scale;
		sum += task->weight;
		query->take(query->context, task);
	}
	g_hash_table_remove_all(groups->tasks);
	return sum;
}
