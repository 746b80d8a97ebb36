/* Counts the processes that are recorded, and explains a recording that has no samples. */
#pragma once

#include "agent/target/target.h"

typedef struct Census Census;

/* `targets` is the kernel's set, and `pids` are those that were found at the start. */
Census *census_new(const TargetOptions *options, const PidSet *targets, const GArray *pids);
void census_free(Census *census);

/* For the process of each sample. */
void census_add(Census *census, pid_t pid);

/* Call it after target_observe(). */
void census_observe(Census *census, const ProcessEvent *event);

uint64_t census_count(const Census *census);

/* A new phrase with the cause and the cure. */
char *census_explain_silence(const Census *census, int64_t duration_ns, int64_t period_ns,
                             bool records_waits);
