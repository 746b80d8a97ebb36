/* From when to when each thread is on a profile's timeline. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	int64_t first_ns; /* both 0 if the thread has no times */
	int64_t last_ns;
} ThreadSpan;

/* A new array by ThreadId: the extent of each thread's rows or, if it has none, of its markers. */
ThreadSpan *profile_thread_spans(const Profile *profile);
