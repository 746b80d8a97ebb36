/* How many series the labels of a runtime may make of one process's name on one host. */
#pragma once

#include "converter/profile/profile.h"

enum { PUSH_MAX_RUNTIME_KEYS = 16, PUSH_MAX_RUNTIME_VALUES = 32, PUSH_MAX_RUNTIME_SETS = 100 };

typedef struct PushQuota PushQuota;

PushQuota *push_quota_new(void);
void push_quota_free(PushQuota *quota);

/* For a Selection whose context is a PushQuota. */
void push_quota_limit_labels(const Profile *profile, Thread thread, const char **labels,
                             void *context);

/* Call it now and then. What has had no sample for an hour or two gives up its place. */
void push_quota_age(PushQuota *quota, int64_t now_ns);
