/* Times and durations are signed nanoseconds everywhere. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* A file can have any time. It stays between 1970 and 2116, so that sums cannot overflow. */
static inline int64_t file_time_ns(struct timespec time)
{
	const int64_t latest = INT64_MAX / NS_PER_SECOND / 2;

	if (time.tv_sec < 0)
		return 0;
	return (time.tv_sec < latest ? time.tv_sec : latest) * NS_PER_SECOND + time.tv_nsec;
}

static inline int64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}
