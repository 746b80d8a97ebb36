/* Keeps the sampler pointed at a cgroup, which a restarted service makes anew at the same path. */
#pragma once

#include "agent/capture/sampler.h"

typedef struct {
	char *path;
} CgroupWatch;

/* `path` is a folder, or a name as /proc/PID/cgroup shows it. The cgroup must exist. */
bool cgroup_watch_init(CgroupWatch *watch, const char *path, Sampler *sampler, GError **error);
void cgroup_watch_clear(CgroupWatch *watch);

/* Does nothing if the watch was never set up. */
void cgroup_watch_refresh(CgroupWatch *watch, Sampler *sampler);
