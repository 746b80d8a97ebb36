/*
 * Finds the samples in which the program's own functions are missing: a runtime that stacktap
 * cannot read ran them, or they are generated code with no names. Such a stack can be whole, and
 * its leaf can have a name, so no other figure shows this.
 */
#pragma once

#include "converter/profile/profile.h"
#include "converter/runtime/runtime.h"

typedef struct {
	const KnownRuntime *runtime;
	uint64_t samples;
} UnreadCode;

/* A new array of UnreadCode, with no empty entry. `weights` is by SampleId. */
GArray *unread_code_find(const Profile *profile, const int64_t *weights);

bool unread_runtime_has_file(const KnownRuntime *runtime, const char *file_name);
