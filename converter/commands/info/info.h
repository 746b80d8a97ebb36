/* The two forms of `stacktap info`. Both go to standard output. */
#pragma once

#include "converter/profile/assessment.h"

void info_print_text(const Assessment *assessment);
void info_print_json(const Assessment *assessment);

/* A thread that has samples, and their value in the default metric. */
typedef struct {
	Thread thread;
	int64_t value;
} ThreadUse;

/* A new array of ThreadUse, the largest first. */
GArray *info_list_threads(const Profile *profile);

/* A new array of each distinct Label that a sample has. */
GArray *info_list_labels(const Profile *profile);
