#include "agent/source/events/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/fd.h"

#define USUAL_FOLDER "/sys/kernel/tracing/events"

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

/* The mount is in no namespace, and goes with its last descriptor. */
static int open_in_own_mount(void)
{
	auto_fd int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	auto_fd int root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	return root < 0 ? -1 : openat(root, "events", FOLDER_FLAGS);
}

int tracepoints_open(GError **error)
{
	int folder = open(USUAL_FOLDER, FOLDER_FLAGS);
	bool is_mounted = errno != ENOENT;

	if (folder < 0)
		folder = open_in_own_mount();
	if (folder >= 0)
		return folder;
	g_set_error_literal(error, STACKTAP_ERROR, ERROR_FAILED,
	                    errno == ENODEV ? "this kernel has no tracepoints"
	                    : is_mounted
	                            ? "not permitted to read " USUAL_FOLDER
	                              "; run with sudo, or grant CAP_DAC_READ_SEARCH"
	                            : "tracefs is not mounted at /sys/kernel/tracing; mount it, "
	                              "run with sudo, or grant CAP_SYS_ADMIN");
	return -1;
}

static bool read_id(int folder, const char *group, const char *name, uint64_t *id)
{
	g_autofree char *path = g_build_filename(fd_path(folder).text, group, name, "id", NULL);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) &&
	       g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, UINT32_MAX, id, NULL);
}

bool tracepoints_find(int folder, const char *name, Event *event)
{
	g_auto(GStrv) parts = g_strsplit(name, ":", 2);
	EventCode code = { .type = PERF_TYPE_TRACEPOINT };

	if (g_strv_length(parts) < 2 || strchr(name, '/') ||
	    !read_id(folder, parts[0], parts[1], &code.config[0]))
		return false;
	event->kind = g_str_equal(parts[0], "syscalls") ? SYSTEM_CALL_EVENT : TRACEPOINT_EVENT;
	event_add_code(event, code);
	return true;
}

void tracepoints_list(int folder, GPtrArray *names)
{
	g_autoptr(GDir) groups = g_dir_open(fd_path(folder).text, 0, NULL);

	for (const char *group; groups && (group = g_dir_read_name(groups));) {
		g_autofree char *path = g_build_filename(fd_path(folder).text, group, NULL);
		g_autoptr(GDir) members = g_dir_open(path, 0, NULL);

		for (const char *name; members && (name = g_dir_read_name(members));)
			if (!g_str_equal(name, "enable") && !g_str_equal(name, "filter"))
				g_ptr_array_add(names, g_strconcat(group, ":", name, NULL));
	}
}

/*
 * These fire inside the code of spinlocks, and so while another of our programs holds the buffer's.
 * A sample would wait for that for ever. Contention begins before the lock is taken.
 */
bool tracepoint_is_unsafe(const char *name)
{
	return (g_str_has_prefix(name, "lock:") && !g_str_equal(name, "lock:contention_begin")) ||
	       g_str_has_prefix(name, "preemptirq:") || g_str_has_prefix(name, "ftrace:");
}
