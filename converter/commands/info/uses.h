/* The threads and labels that a profile's samples have. */
#pragma once

#include "converter/profile/profile.h"

/* A thread that has samples, and their value in the default metric. */
typedef struct {
	Thread thread;
	int64_t value;
} ThreadUse;

/* A new array of ThreadUse, the largest first. */
GArray *info_list_threads(const Profile *profile);

/* A new array of each distinct Label that a sample has. */
GArray *info_list_labels(const Profile *profile);
