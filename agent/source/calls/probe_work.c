#include "agent/source/calls/probe_work.h"

#include <fcntl.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/base/fd.h"

#define MIN_CLEARING_PAUSE_NS (20 * NS_PER_MS)

/* Their waits overlap. */
enum { MAX_THREADS = 16, CLEARING_PAUSE_PER_CPU_TIME = 50 };

struct ProbeWork {
	GThreadPool *freeing;
	GThreadPool *clearing;
	_Atomic int64_t next_clearing_ns;
	atomic_int clearings; /* that have not ended */
};

typedef struct {
	int file;
	pid_t pid;
	GArray *offsets;
} Clearing;

static void free_group(void *group, G_GNUC_UNUSED void *work)
{
	probe_group_free(group);
}

static void clear_forks(void *job, void *context)
{
	g_autofree Clearing *clearing = job;
	ProbeWork *work = context;
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	probes_clear_inherited(&(ProbeRequest){ .file = clearing->file,
	                                        .pid = clearing->pid,
	                                        .offsets = (uint64_t *)clearing->offsets->data,
	                                        .count = clearing->offsets->len });
	fd_clear(&clearing->file);
	g_array_unref(clearing->offsets);
	work->next_clearing_ns =
		MAX(work->next_clearing_ns, monotonic_ns()) +
		(clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) * CLEARING_PAUSE_PER_CPU_TIME;
	work->clearings--;
}

ProbeWork *probe_work_new(void)
{
	ProbeWork *work = g_new0(ProbeWork, 1);

	work->freeing = g_thread_pool_new(free_group, work, MAX_THREADS, FALSE, NULL);
	work->clearing = g_thread_pool_new(clear_forks, work, 1, FALSE, NULL);
	return work;
}

void probe_work_free(ProbeWork *work)
{
	g_thread_pool_free(work->freeing, FALSE, TRUE);
	g_thread_pool_free(work->clearing, FALSE, TRUE);
	g_free(work);
}

void probe_work_free_group(ProbeWork *work, ProbeGroup *group)
{
	if (group)
		g_thread_pool_push(work->freeing, group, NULL);
}

void probe_work_clear_forks(ProbeWork *work, int file, pid_t pid, GArray *offsets)
{
	Clearing *clearing = g_new(Clearing, 1);

	*clearing = (Clearing){ fcntl(file, F_DUPFD_CLOEXEC, 0), pid, offsets };
	work->clearings++;
	g_thread_pool_push(work->clearing, clearing, NULL);
}

int64_t probe_work_next_clearing_ns(const ProbeWork *work)
{
	return work->clearings ? monotonic_ns() + MIN_CLEARING_PAUSE_NS : work->next_clearing_ns;
}
