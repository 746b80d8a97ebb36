#include "agent/process/procfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static FILE *open_entry(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);

	return fopen(path, "re");
}

static bool parse_executable_range(char *line, MappedRange *range)
{
	const char *permissions = strchr(line, ' ');
	unsigned major, minor;
	int path_position = 0;

	if (!permissions || strnlen(permissions, 4) < 4 || permissions[3] != 'x')
		return false;
	line[strcspn(line, "\n")] = '\0';
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %lu %n", &range->start,
		   &range->end, &range->offset, &major, &minor, &range->inode, &path_position) < 6)
		return false;
	range->device = makedev(major, minor);
	range->path = line + path_position;
	return true;
}

bool procfs_read_mappings(pid_t tid, RangeVisitor visit, void *context)
{
	g_autoptr(FILE) maps = open_entry(tid, "maps");
	g_autofree char *line = NULL;
	size_t capacity = 0;
	MappedRange range;

	if (!maps)
		return false;
	while (getline(&line, &capacity, maps) > 0)
		if (parse_executable_range(line, &range))
			visit(context, &range);
	return true;
}

char *procfs_executable(pid_t tid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);

	return g_file_read_link(link, NULL);
}

pid_t procfs_live_thread(pid_t pid)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);

	for (const char *name; threads && (name = g_dir_read_name(threads));) {
		pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 10);

		if (procfs_status_field(tid, "VmSize") > 0)
			return tid;
	}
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
