/* Fills in a profile's `host_times` while it is read, for a comparison. */
#pragma once

#include "converter/transform/sample_filter.h"

/* With more hosts, their differences tell all that the course of time would. */
enum { MOST_HOSTS_WITH_TIMELINE = 4 };

typedef struct HostWatch HostWatch;

/* Before the first input, with or without a watch: says what kind of choice the filter makes. */
void host_watch_note_choice(Fleet *fleet, const SampleFilterOptions *filter);

/*
 * It is the profile's onlooker until it is freed. Unless
 * `keeps_timeline`, a profile of many hosts loses its timeline.
 */
HostWatch *host_watch_new(Profile *profile, const SampleFilterOptions *filter, bool keeps_timeline);
void host_watch_free(HostWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostWatch, host_watch_free)
