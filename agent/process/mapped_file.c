#include "agent/process/mapped_file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/process/procfs.h"
#include "common/base/clock.h"
#include "common/base/fd.h"

static void take_identity(void *probe, const MappedRange *range)
{
	MappedRange *wanted = probe;

	if (range->start == wanted->start) {
		wanted->device = range->device;
		wanted->inode = range->inode;
	}
}

/* On overlayfs and btrfs, stat gives other numbers than a mapping does. So map it and compare
 * those. */
static bool maps_as(int fd, const MappedRange *range)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	MappedRange probe = { .start = (uintptr_t)page };

	if (page == MAP_FAILED)
		return false;
	procfs_read_mappings(getpid(), take_identity, &probe);
	munmap(page, 1);
	return probe.device == range->device && probe.inode == range->inode;
}

/* Writing over a file keeps its inode number, and a new file may get a deleted one's. */
static bool written_since(const struct stat *status, int64_t mapped_ns)
{
	int64_t now_ns = clock_ns(CLOCK_REALTIME);
	int64_t mapped_wall_ns = now_ns - (monotonic_ns() - mapped_ns);
	int64_t written_ns = MIN(file_time_ns(status->st_mtim), file_time_ns(status->st_ctim));

	/* A time in the future comes from another machine's clock, and tells nothing. */
	return mapped_ns && written_ns > mapped_wall_ns && written_ns <= now_ns;
}

static int open_if_same(const MappedFile *file, struct stat *status, const char *path)
{
	auto_fd int fd = fd_open_regular(path);

	if (fd < 0)
		return -1;
	if (fstat(fd, status) == 0 && !written_since(status, file->mapped_ns) &&
	    ((status->st_dev == file->range->device && status->st_ino == file->range->inode) ||
	     maps_as(fd, file->range)))
		return fd_steal(&fd);
	errno = ENOENT;
	return -1;
}

int mapped_file_open(const MappedFile *file, struct stat *status)
{
	const MappedRange *range = file->range;
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	int reason = ENOENT;

	/* map_files needs a capability, and goes with the process. */
	g_ptr_array_add(paths, g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, file->tid,
	                                       range->start, range->end));
	g_ptr_array_add(paths, g_strdup_printf("/proc/%d/root%s", file->tid, range->path));
	g_ptr_array_add(paths, g_strdup_printf("/proc/%d/exe", file->tid));
	if (file->parent_pid)
		g_ptr_array_add(paths,
		                g_strdup_printf("/proc/%d/root%s", file->parent_pid, range->path));
	g_ptr_array_add(paths, g_strdup(range->path));
	for (guint i = 0; i < paths->len; i++) {
		int fd = open_if_same(file, status, paths->pdata[i]);

		if (fd >= 0)
			return fd;
		if (errno == EACCES || errno == EPERM)
			reason = EACCES;
	}
	errno = reason;
	return -1;
}
