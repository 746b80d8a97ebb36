/* Fills in a profile's `host_times` while it is read, for a comparison. */
#pragma once

#include "converter/profile/profile.h"

/* With more hosts, their differences tell all that the course of time would. */
enum { MOST_HOSTS_WITH_TIMELINE = 4 };

typedef struct HostWatch HostWatch;

/*
 * It is the profile's onlooker until it is freed. `compared` is KEY=VALUE or NULL. Unless
 * `keeps_timeline`, a profile of many hosts loses its timeline.
 */
HostWatch *host_watch_new(Profile *profile, const char *compared, bool keeps_timeline);
void host_watch_free(HostWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostWatch, host_watch_free)
