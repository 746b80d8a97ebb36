/* --group-by: which samples share a root. */
#pragma once

#include "converter/profile/profile.h"

typedef enum {
	GROUP_DEFAULT, /* not given: each format does what its readers expect */
	GROUP_NONE,
	GROUP_PROCESS_NAME, /* the default of folded lines and flame graphs */
	GROUP_PROCESS,
	GROUP_THREAD,
	GROUP_LABEL,
} GroupKind;

typedef struct {
	GroupKind kind;
	const char *label; /* the key, for GROUP_LABEL */
} Grouping;

/* Reads "none", "process", "thread" or "label:KEY". The result points into `text`. */
bool grouping_parse(const char *text, Grouping *grouping, GError **error);

/* The name of the sample's group, to be freed, or NULL if it is in none. */
char *grouping_name(const Profile *profile, Grouping grouping, Sample sample);
