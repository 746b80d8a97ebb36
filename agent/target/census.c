#include "agent/target/census.h"

#include <unistd.h>

#include "agent/process/procfs.h"
#include "bpf/base/shared.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/near_names.h"
#include "common/base/units.h"

/* A thread that runs for this many periods is all but sure of a sample. */
enum { ENOUGH_PERIODS = 10 };

struct Census {
	const TargetOptions *options;
	const PidSet *targets;
	PidSet counted; /* a PID leaves it when it is used again */
	uint64_t count;
	pid_t first_pid;
	int64_t listed_ns; /* those born before are in the first list */
};

static char *explain_no_match(const char *glob)
{
	g_autoptr(GArray) all = procfs_list_processes();
	g_auto(NearNames) near;

	near_names_init(&near, glob);
	for (guint i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);
		g_autofree char *name = pid == getpid() ? NULL : procfs_name(pid);

		if (name)
			near_names_consider(&near, name);
	}
	/* The kernel may have cut the name short. */
	size_t length = strlen(near.stem), kept = MIN(length, TASK_NAME_SIZE - 1);
	g_autofree char *names = near_names_list(&near, length - kept + (kept + 1) / 3, "'");

	return g_strdup_printf("no process matched --name '%s'; %s", glob,
	                       names ?: "'ps -e' lists the names");
}

Census *census_new(const TargetOptions *options, const PidSet *targets, const GArray *pids)
{
	Census *census = g_new0(Census, 1);

	census->options = options;
	census->targets = targets;
	census->counted.words = g_new0(uint64_t, PID_LIMIT / 64);
	census->listed_ns = monotonic_ns();
	census->first_pid = pids->len ? g_array_index(pids, pid_t, 0) : 0;
	for (guint i = 0; i < pids->len; i++)
		census_add(census, g_array_index(pids, pid_t, i));
	if (options->kind == TARGET_NAME && !pids->len && !options->is_for_a_moment) {
		g_autofree char *cause = explain_no_match(options->name);

		log_line("waiting, because so far %s", cause);
	}
	return census;
}

void census_free(Census *census)
{
	if (!census)
		return;
	g_free(census->counted.words);
	g_free(census);
}

void census_add(Census *census, pid_t pid)
{
	if (pid_set_has(&census->counted, pid))
		return;
	pid_set_add(&census->counted, pid);
	census->count++;
}

void census_observe(Census *census, const ProcessEvent *event)
{
	bool is_birth = event->kind == EVENT_FORK;

	if (event->tid != event->pid ||
	    !(is_birth || event->kind == EVENT_EXEC || event->kind == EVENT_RENAME))
		return;
	if (is_birth && event->time_ns > census->listed_ns)
		pid_set_remove(&census->counted, event->pid);
	if (pid_set_has(census->targets, event->pid))
		census_add(census, event->pid);
}

uint64_t census_count(const Census *census)
{
	return census->count;
}

static bool has_children(pid_t pid)
{
	g_autoptr(GArray) all = procfs_list_processes();

	for (guint i = 0; pid && i < all->len; i++)
		if (procfs_parent(g_array_index(all, pid_t, i)) == pid)
			return true;
	return false;
}

char *census_explain_silence(const Census *census, int64_t duration_ns, int64_t period_ns,
                             bool records_waits)
{
	const TargetOptions *options = census->options;

	if (!census->count && options->kind == TARGET_NAME)
		return explain_no_match(options->name);
	if (!census->count && options->kind == TARGET_CGROUP)
		return g_strdup_printf("nothing ran in the cgroup %s", options->cgroup);
	if (duration_ns < ENOUGH_PERIODS * period_ns)
		return g_strdup_printf(
			"the recording was too short for a sample every %s; raise -F, "
			"or record for longer",
			format_duration(period_ns).text);
	if (options->no_children && has_children(census->first_pid))
		return g_strdup("the target only waited, and --no-children left out its children");
	return g_strdup_printf("the target only waited, or ran too briefly for a sample every %s%s",
	                       format_duration(period_ns).text,
	                       records_waits ? "" : "; --off-cpu shows where it waits");
}
