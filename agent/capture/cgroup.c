#include "agent/capture/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/base/error.h"
#include "common/base/fd.h"

static bool is_cgroup(const char *path)
{
	struct statfs filesystem;

	return statfs(path, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC;
}

static bool point_at(CgroupWatch *watch, Sampler *sampler)
{
	auto_fd int folder = open(watch->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (folder < 0 || fstat(folder, &status) < 0 || !sampler_set_cgroup(sampler, folder))
		return false;
	watch->inode = status.st_ino;
	return true;
}

bool cgroup_watch_init(CgroupWatch *watch, const char *path, Sampler *sampler, GError **error)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };

	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
		g_autofree char *folder = g_build_filename(roots[i], path, NULL);

		if (is_cgroup(folder)) {
			watch->path = g_steal_pointer(&folder);
			return point_at(watch, sampler) ||
			       fail_errno(error, "cannot use the cgroup %s", watch->path);
		}
	}
	return fail(error, ERROR_ABSENT,
	            "there is no version 2 cgroup %s; see the line 0:: in /proc/PID/cgroup", path);
}

void cgroup_watch_clear(CgroupWatch *watch)
{
	g_clear_pointer(&watch->path, g_free);
}

void cgroup_watch_refresh(CgroupWatch *watch, Sampler *sampler)
{
	struct stat status;

	if (watch->path && stat(watch->path, &status) == 0 && status.st_ino != watch->inode)
		point_at(watch, sampler);
}
