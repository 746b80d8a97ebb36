#include "agent/target/cgroup_watch.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/base/error.h"

static bool is_cgroup(const char *path)
{
	struct statfs filesystem;

	return statfs(path, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC;
}

bool cgroup_watch_init(CgroupWatch *watch, const char *path, Sampler *sampler, GError **error)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };

	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
		g_autofree char *folder = g_build_filename(roots[i], path, NULL);

		if (is_cgroup(folder)) {
			watch->path = g_steal_pointer(&folder);
			cgroup_watch_refresh(watch, sampler);
			return true;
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

	if (watch->path && stat(watch->path, &status) == 0)
		sampler_set_cgroup(sampler, status.st_ino);
}
