/* The processes that wanted a CPU and did not get one. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	Thread process; /* with no TID and no name of a thread */
	int64_t wanted_ns;
	int64_t throttled_ns;
	int64_t runnable_ns;
	/* Without waits: at least this, for either cause. Then `wanted_ns` is a part of the time.
	 */
	int64_t unexplained_ns;
} Starvation;

/* A new array of those for which it matters, the worst first. */
GArray *starvation_list(const Profile *profile);

static inline int64_t starvation_denied_ns(const Starvation *starvation)
{
	return add_saturating(starvation->throttled_ns,
	                      add_saturating(starvation->runnable_ns, starvation->unexplained_ns));
}

/* What would help. */
const char *starvation_cure(const Starvation *starvation);
