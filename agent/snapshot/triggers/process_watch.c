#include "agent/snapshot/triggers/process_watch.h"

#include "agent/process/procfs.h"
#include "agent/snapshot/triggers/latch.h"

#define LOOK_INTERVAL_NS (250 * NS_PER_MS)

enum { REST_PER_LOOK = 400 }; /* with very many processes, it takes this fraction of a CPU */

typedef struct {
	int64_t seen_ns;
	int64_t cpu_ns;
	Latch latch;
	uint64_t memory[];
} Watched;

typedef struct {
	const TriggerHost *host;
	const Gauge *gauge;
	GHashTable *watched; /* by PID */
} ProcessWatch;

void *process_watch_new(const TriggerHost *host, const Gauge *gauge)
{
	ProcessWatch watch = { host, gauge, g_hash_table_new_full(NULL, NULL, NULL, g_free) };

	return g_memdup2(&watch, sizeof watch);
}

void process_watch_free(void *state)
{
	g_hash_table_unref(((ProcessWatch *)state)->watched);
	g_free(state);
}

static int64_t cpu_time_of(pid_t pid)
{
	clockid_t clock;
	struct timespec used;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
		return -1;
	return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
}

static Watched *add_process(ProcessWatch *watch, const Process *process)
{
	Watched *watched = g_malloc0(sizeof *watched + watch->gauge->memory_size);
	const Watched *parent =
		g_hash_table_lookup(watch->watched, GINT_TO_POINTER(process->parent_pid));

	if (parent && process->is_fork && watch->gauge->is_inherited)
		watched->latch = parent->latch;
	g_hash_table_insert(watch->watched, GINT_TO_POINTER(process->pid), watched);
	return watched;
}

static void look_at(ProcessWatch *watch, const Process *process, int64_t round_ns)
{
	pid_t pid = process->pid;
	Watched *watched = g_hash_table_lookup(watch->watched, GINT_TO_POINTER(pid));
	Reading reading = { .pid = pid, .cpu_ns = cpu_time_of(pid), .now_ns = monotonic_ns() };

	if (reading.cpu_ns < 0)
		return;
	/* With less CPU time than before, it is another process. */
	if (!watched || reading.cpu_ns < watched->cpu_ns)
		watched = add_process(watch, process);
	watched->seen_ns = round_ns;
	watched->cpu_ns = reading.cpu_ns;
	reading.memory = watched->memory;
	double level = watch->gauge->measure(&reading);

	if (!latch_fires(&watched->latch, level, watch->host->condition.limit, reading.now_ns))
		return;
	g_autofree char *name = procfs_name(pid);

	trigger_fire(watch->host, reading.now_ns, pid, name, watch->gauge->describe(level).text);
}

static gboolean is_unseen(G_GNUC_UNUSED void *pid, void *watched, void *round_ns)
{
	return ((const Watched *)watched)->seen_ns != *(const int64_t *)round_ns;
}

int64_t process_watch_look(void *state, int64_t now_ns)
{
	ProcessWatch *watch = state;
	int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	g_autoptr(GList) processes = process_table_list(watch->host->processes);

	for (const GList *link = processes; link; link = link->next) {
		const Process *process = link->data;

		if (!process->is_gone && !process->is_launcher)
			look_at(watch, process, now_ns);
	}
	g_hash_table_foreach_remove(watch->watched, is_unseen, &now_ns);
	int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;

	return now_ns + MAX(LOOK_INTERVAL_NS, cost_ns * REST_PER_LOOK);
}
