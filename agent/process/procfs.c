#include "agent/process/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/base/clock.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static FILE *open_entry(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);

	return fopen(path, "re");
}

static bool parse_range(char *line, bool takes_data, MappedRange *range)
{
	const char *permissions = strchr(line, ' ');
	unsigned major, minor;
	int path_position = 0;

	if (!permissions || strnlen(permissions, 4) < 4 || (permissions[3] != 'x' && !takes_data))
		return false;
	range->is_writable = permissions[2] == 'w';
	range->is_executable = permissions[3] == 'x';
	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %lu %n", &range->start,
	           &range->end, &range->offset, &major, &minor, &range->inode, &path_position) < 6)
		return false;
	range->device = makedev(major, minor);
	range->path = line + path_position;
	return true;
}

static bool read_mappings(pid_t tid, bool takes_data, RangeVisitor visit, void *context)
{
	g_autoptr(FILE) maps = open_entry(tid, "maps");
	g_autofree char *line = NULL;
	size_t capacity = 0;
	MappedRange range;

	if (!maps)
		return false;
	while (getline(&line, &capacity, maps) > 0)
		if (parse_range(line, takes_data, &range))
			visit(context, &range);
	return true;
}

bool procfs_read_mappings(pid_t tid, RangeVisitor visit, void *context)
{
	return read_mappings(tid, false, visit, context);
}

bool procfs_read_all_mappings(pid_t tid, RangeVisitor visit, void *context)
{
	return read_mappings(tid, true, visit, context);
}

char *procfs_executable(pid_t tid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);

	return g_file_read_link(link, NULL);
}

static GArray *list_ids(const char *path)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		pid_t id = (pid_t)g_ascii_strtoll(name, NULL, 10);

		if (id > 0)
			g_array_append_val(ids, id);
	}
	return ids;
}

GArray *procfs_list_processes(void)
{
	return list_ids("/proc");
}

pid_t procfs_live_thread(pid_t pid)
{
	if (procfs_status_field(pid, "VmSize") > 0)
		return pid;

	g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GArray) tids = list_ids(folder);
	for (guint i = 0; i < tids->len; i++)
		if (procfs_status_field(g_array_index(tids, pid_t, i), "VmSize") > 0)
			return g_array_index(tids, pid_t, i);
	return 0;
}

int64_t procfs_status_field(pid_t pid, const char *name)
{
	g_autoptr(FILE) status = open_entry(pid, "status");
	g_autofree char *line = NULL;
	size_t capacity = 0, length = strlen(name);

	while (status && getline(&line, &capacity, status) > 0)
		if (g_str_has_prefix(line, name) && line[length] == ':')
			return g_ascii_strtoll(line + length + 1, NULL, 10);
	return -1;
}

bool procfs_may_inspect(pid_t pid)
{
	g_autoptr(FILE) maps = open_entry(pid, "maps");

	return maps || (errno != EACCES && errno != EPERM);
}

static char *read_entry(pid_t pid, const char *name, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	char *text = NULL;

	g_file_get_contents(path, &text, size, NULL);
	return text;
}

static uint64_t resident_pages(pid_t tid)
{
	g_autoptr(FILE) sizes = open_entry(tid, "statm");
	uint64_t pages;

	return sizes && fscanf(sizes, "%*u %" SCNu64, &pages) == 1 ? pages : 0;
}

uint64_t procfs_resident_kib(pid_t pid)
{
	return (resident_pages(pid) ?: resident_pages(procfs_live_thread(pid))) *
	       (getpagesize() >> 10);
}

char *procfs_name(pid_t pid)
{
	size_t size;
	char *name = read_entry(pid, "comm", &size);

	if (name && size)
		name[size - 1] = '\0';
	return name;
}

static char *file_name_if_begins(const char *path, const char *start)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_str_has_prefix(name, start) ? g_steal_pointer(&name) : NULL;
}

char *procfs_full_name(pid_t pid, const char *name)
{
	g_autofree char *executable = procfs_executable(pid);
	char *found = executable ? file_name_if_begins(executable, name) : NULL;
	size_t size = 0;
	g_autofree char *words = found ? NULL : read_entry(pid, "cmdline", &size);

	for (size_t at = 0; !found && at < size; at += strlen(words + at) + 1)
		found = file_name_if_begins(words + at, name);
	return found;
}

/* A field of /proc/PID/stat, by its number in proc(5), or 0. */
static uint64_t stat_field(pid_t pid, unsigned number)
{
	enum { NAME_FIELD = 2 };
	g_autofree char *status = read_entry(pid, "stat", NULL);
	const char *space = status ? strrchr(status, ')') : NULL;

	for (unsigned field = NAME_FIELD; space && field < number; field++)
		space = strchr(space + 1, ' ');
	return space ? g_ascii_strtoull(space, NULL, 10) : 0;
}

pid_t procfs_parent(pid_t pid)
{
	enum { PARENT_FIELD = 4 };

	return (pid_t)stat_field(pid, PARENT_FIELD);
}

void procfs_program_code(pid_t tid, uint64_t *start, uint64_t *end)
{
	enum { CODE_START_FIELD = 26, CODE_END_FIELD = 27 };

	*start = stat_field(tid, CODE_START_FIELD);
	*end = stat_field(tid, CODE_END_FIELD);
}

bool procfs_add_children(pid_t pid, GArray *pids)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GArray) tids = list_ids(folder);

	for (guint i = 0; i < tids->len; i++) {
		g_autofree char *name =
			g_strdup_printf("task/%d/children", g_array_index(tids, pid_t, i));
		g_autofree char *text = read_entry(pid, name, NULL);

		for (char *at = text; at && g_ascii_isdigit(*at); at += *at == ' ') {
			pid_t child = (pid_t)g_ascii_strtoll(at, &at, 10);

			g_array_append_val(pids, child);
		}
	}
	return access("/proc/thread-self/children", F_OK) == 0;
}

static bool entry_holds_any(pid_t pid, const char *name, const char *const *texts)
{
	size_t size = 0;
	g_autofree char *words = read_entry(pid, name, &size);

	for (; words && *texts; texts++)
		if (memmem(words, size, *texts, strlen(*texts)))
			return true;
	return false;
}

bool procfs_was_given_any(pid_t pid, const char *const *texts)
{
	return entry_holds_any(pid, "cmdline", texts) || entry_holds_any(pid, "environ", texts);
}

bool procfs_may_have_shadow_stack(pid_t pid)
{
	return entry_holds_any(pid, "status", (const char *[]){ "features:\tshstk", NULL }) ||
	       entry_holds_any(pid, "environ", (const char *[]){ "SHSTK", "_shstk=", NULL });
}

bool procfs_started_before(pid_t pid, int64_t time_ns)
{
	enum { START_TIME_FIELD = 22 };
	uint64_t ticks = stat_field(pid, START_TIME_FIELD);
	/* In a time namespace whose clock is behind, it can be negative and has wrapped. */
	int64_t started_ns = (int64_t)(ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)));

	return ticks && clock_ns(CLOCK_BOOTTIME) - started_ns >= monotonic_ns() - time_ns;
}

int64_t procfs_clock_offset_ns(pid_t pid)
{
	g_autofree char *offsets = read_entry(pid, "timens_offsets", NULL);
	char *at = offsets ? strstr(offsets, "monotonic") : NULL;
	int64_t seconds = at ? g_ascii_strtoll(at + strlen("monotonic"), &at, 10) : 0;

	return at ? seconds * NS_PER_SECOND + g_ascii_strtoll(at, NULL, 10) : 0;
}

int64_t procfs_runnable_ns(pid_t tid)
{
	g_autoptr(FILE) file = open_entry(tid, "schedstat");
	int64_t running_ns, waiting_ns;

	if (!file || fscanf(file, "%" SCNd64 " %" SCNd64, &running_ns, &waiting_ns) != 2)
		return -1;
	return running_ns + waiting_ns;
}
