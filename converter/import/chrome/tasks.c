#include "converter/import/chrome/tasks.h"

void tasks_init(Tasks *tasks, Profile *profile)
{
	*tasks = (Tasks){ profile, .names = g_hash_table_new(NULL, NULL) };
	interner_init(&tasks->ids, sizeof(Task));
}

void tasks_clear(Tasks *tasks)
{
	interner_clear(&tasks->ids);
	g_hash_table_unref(tasks->names);
}

uint32_t tasks_add(Tasks *tasks, Task task)
{
	return interner_add(&tasks->ids, &task, NULL);
}

void tasks_take_metadata(Tasks *tasks, Task task, const char *what, StringId name)
{
	if (g_str_equal(what, "process_name"))
		task.tid = 0;
	else if (!g_str_equal(what, "thread_name"))
		return;
	g_hash_table_insert(tasks->names, GUINT_TO_POINTER(tasks_add(tasks, task)),
	                    GUINT_TO_POINTER(name));
}

/* Gives the task's number, and its name: from metadata, or else an ID that is no number. */
static uint32_t describe_task(const Tasks *tasks, Task task, StringId id, StringId *name)
{
	void *key = GUINT_TO_POINTER(interner_find(&tasks->ids, &task));
	guint64 number = 0;

	*name = GPOINTER_TO_UINT(g_hash_table_lookup(tasks->names, key));
	if (!g_ascii_string_to_unsigned(profile_string(tasks->profile, id), 10, 0, UINT32_MAX,
	                                &number, NULL))
		*name = *name ?: id;
	return number;
}

/* The list `samples` gives no PID, so a TID alone may do. */
ThreadId *tasks_resolve(const Tasks *tasks)
{
	ThreadId *threads = g_new(ThreadId, tasks->ids.count + 1);
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);

	for (uint32_t id = 0; id <= tasks->ids.count; id++) {
		const Task *task = interner_key(&tasks->ids, id);

		if (task->pid && task->tid)
			g_hash_table_insert(pids, GUINT_TO_POINTER(task->tid),
			                    GUINT_TO_POINTER(task->pid));
	}
	for (uint32_t id = 0; id <= tasks->ids.count; id++) {
		Task task = *(const Task *)interner_key(&tasks->ids, id);
		Thread thread = { 0 };

		if (!task.pid)
			task.pid = GPOINTER_TO_UINT(
				g_hash_table_lookup(pids, GUINT_TO_POINTER(task.tid)));
		thread.pid =
			describe_task(tasks, (Task){ task.pid, 0 }, task.pid, &thread.process_name);
		thread.tid = describe_task(tasks, task, task.tid, &thread.name);
		threads[id] = profile_add_thread(tasks->profile, thread);
	}
	return threads;
}
