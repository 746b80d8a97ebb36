#include "agent/target/target.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/process/procfs.h"
#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/log.h"

/* PIDs take far longer than this to come round again. */
#define RECENT_NS (100 * NS_PER_MS)
#define SEARCH_INTERVAL_NS NS_PER_SECOND

enum { TASK_NAME_LENGTH = 15 };

struct Target {
	const TargetOptions *options;
	GArray *pids;
	GArray *pidfds;
	guint running;
	int ends;          /* an epoll set of the pidfds */
	bool needs_search; /* of all processes, since some may have been missed */
	int64_t next_search_ns;
};

static bool watch(Target *target, pid_t pid, GError **error)
{
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		return fail_errno(error, "cannot watch process %d", pid);
	g_array_append_val(target->pids, pid);
	g_array_append_val(target->pidfds, pidfd);
	target->running++;
	struct epoll_event once = { .events = EPOLLIN | EPOLLONESHOT };
	return epoll_ctl(target->ends, EPOLL_CTL_ADD, pidfd, &once) == 0 ||
	       fail_errno(error, "cannot watch process %d", pid);
}

static bool add_process(Target *target, pid_t id, GError **error)
{
	pid_t pid = (pid_t)procfs_status_field(id, "Tgid");

	if (pid <= 0)
		return fail(error, ERROR_ABSENT,
		            "there is no process %d; find its PID with ps or pgrep", id);
	if (pid != id)
		log_line("%d is a thread of process %d, so that process is profiled", id, pid);
	if (!procfs_may_inspect(pid))
		return fail(error, ERROR_FAILED,
		            "not permitted to read the mappings of process %d; run with sudo, or "
		            "grant CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
		            pid);
	return watch(target, pid, error);
}

static bool check_proc(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	if (self && g_ascii_strtoll(self, NULL, 10) == getpid())
		return true;
	return fail(error, ERROR_FAILED,
	            "/proc is not that of the agent's PID namespace; mount one, as unshare "
	            "--mount-proc does");
}

Target *target_new(const TargetOptions *options, pid_t command_pid, GError **error)
{
	g_autoptr(Target) target = g_new0(Target, 1);

	target->options = options;
	target->pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	target->pidfds = g_array_new(FALSE, FALSE, sizeof(int));
	g_array_set_clear_func(target->pidfds, (GDestroyNotify)fd_clear);
	target->ends = epoll_create1(EPOLL_CLOEXEC);
	if (!check_proc(error))
		return NULL;
	if (options->kind == TARGET_COMMAND && !watch(target, command_pid, error))
		return NULL;
	for (guint i = 0; i < options->pids->len; i++)
		if (!add_process(target, g_array_index(options->pids, pid_t, i), error))
			return NULL;
	return g_steal_pointer(&target);
}

void target_free(Target *target)
{
	if (!target)
		return;
	fd_clear(&target->ends);
	g_array_unref(target->pidfds);
	g_array_unref(target->pids);
	g_free(target);
}

/* The kernel keeps 15 bytes of a name. The rest is in the name that the program was started by. */
static bool name_matches(const char *glob, pid_t pid, const char *name)
{
	if (pid == getpid())
		return false;
	if (fnmatch(glob, name, 0) == 0)
		return true;
	if (strlen(name) < TASK_NAME_LENGTH)
		return false;
	g_autofree char *full_name = procfs_full_name(pid, name);
	return full_name && fnmatch(glob, full_name, 0) == 0;
}

static void find_by_name(const char *glob, GArray *pids)
{
	g_autoptr(GArray) all = procfs_list_processes();

	for (guint i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);
		g_autofree char *name = procfs_name(pid);

		if (name && name_matches(glob, pid, name))
			g_array_append_val(pids, pid);
	}
}

/*
 * The kernel follows the forks of those in the set. But a child that is not in it yet can fork
 * meanwhile, so this goes round until it finds no more.
 */
static void add_descendants(const PidSet *set, GArray *pids)
{
	g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);

	for (guint known = G_MAXUINT; pids->len != known;) {
		g_autoptr(GArray) all = procfs_list_processes();

		known = pids->len;
		for (guint i = 0; i < all->len; i++) {
			pid_t pid = g_array_index(all, pid_t, i);
			void *key = GINT_TO_POINTER(pid), *parent;

			if (pid == getpid() || pid_set_has(set, pid))
				continue;
			if (!g_hash_table_lookup_extended(parents, key, NULL, &parent)) {
				parent = GINT_TO_POINTER(procfs_parent(pid));
				g_hash_table_insert(parents, key, parent);
			}
			if (pid_set_has(set, GPOINTER_TO_INT(parent))) {
				pid_set_add(set, pid);
				g_array_append_val(pids, pid);
			}
		}
	}
}

GArray *target_list(const Target *target, const PidSet *set)
{
	GArray *pids = g_array_copy(target->pids);

	if (target->options->kind == TARGET_NAME)
		find_by_name(target->options->name, pids);
	for (guint i = 0; i < pids->len; i++)
		pid_set_add(set, g_array_index(pids, pid_t, i));
	if (pids->len && target->options->kind != TARGET_COMMAND && !target->options->no_children)
		add_descendants(set, pids);
	return pids;
}

/* An old event's PID may be another process's by now. */
static bool still_names_its_process(const ProcessEvent *event)
{
	return monotonic_ns() - event->time_ns < RECENT_NS ||
	       procfs_started_before(event->pid, event->time_ns);
}

static bool joins_by_name(const TargetOptions *options, const PidSet *set,
                          const ProcessEvent *event)
{
	if (event->kind == EVENT_EXEC || event->kind == EVENT_RENAME)
		return name_matches(options->name, event->pid, event->name);
	if (event->kind != EVENT_FORK || !pid_set_has(set, event->parent_pid))
		return false;
	/* A daemon can fork before the agent has seen a name that is too long for the kernel. */
	g_autofree char *name = options->no_children ? procfs_name(event->pid) : NULL;

	return !options->no_children || (name && name_matches(options->name, event->pid, name));
}

/* A master may take its name only after it has started its workers. */
static void add_earlier_children(Target *target, const PidSet *set, pid_t pid)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(pid_t));

	target->needs_search |= !procfs_add_children(pid, found);
	for (guint i = 0; i < found->len; i++) {
		pid_t child = g_array_index(found, pid_t, i);

		if (child != getpid() && !pid_set_has(set, child)) {
			pid_set_add(set, child);
			procfs_add_children(child, found);
		}
	}
}

void target_observe(Target *target, const PidSet *set, const ProcessEvent *event)
{
	const TargetOptions *options = target->options;

	if (options->kind != TARGET_NAME)
		return;
	target->needs_search |= event->kind == EVENT_GAP;
	if (!event->pid || event->tid != event->pid)
		return;
	if (pid_set_has(set, event->pid)) {
		/* A shell's child has the shell's name only until its exec. */
		if (options->no_children && event->kind == EVENT_EXEC &&
		    !name_matches(options->name, event->pid, event->name))
			pid_set_remove(set, event->pid);
		return;
	}
	if (!joins_by_name(options, set, event) || !still_names_its_process(event))
		return;
	pid_set_add(set, event->pid);
	if (event->kind != EVENT_FORK && !options->no_children)
		add_earlier_children(target, set, event->pid);
}

void target_catch_up(Target *target, const PidSet *set)
{
	if (!target->needs_search || monotonic_ns() < target->next_search_ns)
		return;
	g_array_unref(target_list(target, set));
	target->needs_search = false;
	target->next_search_ns = monotonic_ns() + SEARCH_INTERVAL_NS;
}

bool target_has_left(const Target *target, const PidSet *set, pid_t pid, const char *name)
{
	const TargetOptions *options = target->options;

	return pid && options->kind == TARGET_NAME && options->no_children &&
	       !pid_set_has(set, pid) && fnmatch(options->name, name, 0) != 0;
}

char *target_explain_end(const Target *target, const PidSet *set)
{
	if (target->options->kind != TARGET_PIDS || target->running)
		return NULL;
	g_autoptr(GArray) all = procfs_list_processes();

	for (guint i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);

		if (pid != getpid() && pid_set_has(set, pid) && procfs_live_thread(pid))
			return g_strdup_printf("the recording ended with the processes of -p, but "
			                       "their descendant %d runs on; to follow a service "
			                       "across restarts, use --name or --cgroup",
			                       pid);
	}
	return NULL;
}

int target_fd(const Target *target)
{
	return target->ends;
}

bool target_has_ended(Target *target)
{
	struct epoll_event ended;

	while (epoll_wait(target->ends, &ended, 1, 0) == 1)
		target->running--;
	return target->pids->len && !target->running;
}
