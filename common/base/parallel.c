/*
 * Threads are kept and used again. libdw numbers each thread that it ever sees, and gives every
 * handle a table as long as the highest number, so new threads would make a collector grow for
 * ever.
 */
#include "common/base/parallel.h"

#include <glib.h>
#include <stdatomic.h>

typedef struct {
	atomic_size_t next;
	size_t count;
	ParallelJob job;
	void *context;
} Queue;

static void work(void *data, G_GNUC_UNUSED void *unused)
{
	Queue *queue = data;

	for (size_t index; (index = queue->next++) < queue->count;)
		queue->job(index, queue->context);
}

/* Only once, since it wakes them, and a thread that is awake is not taken. */
static void keep_idle_threads(void)
{
	if (g_thread_pool_get_max_idle_time() == 0)
		return;
	g_thread_pool_set_max_unused_threads(-1);
	g_thread_pool_set_max_idle_time(0);
}

void parallel_for(size_t count, unsigned max_threads, ParallelJob job, void *context)
{
	Queue queue = { .count = count, .job = job, .context = context };
	size_t threads = MIN(count, MIN(max_threads, g_get_num_processors()));
	GThreadPool *others =
		threads > 1 ? g_thread_pool_new(work, NULL, (int)threads - 1, FALSE, NULL) : NULL;

	keep_idle_threads();
	/* With no room for another thread, those that there are do its share. */
	for (size_t i = 1; others && i < threads; i++)
		g_thread_pool_push(others, &queue, NULL);
	work(&queue, NULL);
	if (others)
		g_thread_pool_free(others, TRUE, TRUE);
}
