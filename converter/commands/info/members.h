/* The hosts and services of a profile, and when each was there. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	const char *key; /* with `name`, the label that selects it */
	const char *name;
	Period presence;
	int64_t value;    /* in the default metric */
	GPtrArray *hosts; /* the names of a service's, in order; NULL for a host */
} Member;

/*
 * New arrays of Member, the largest first. A host's time is that of its recordings, and a service's
 * that of its samples.
 */
GArray *info_list_hosts(const Profile *profile);
GArray *info_list_services(const Profile *profile);

/* Whether one of these lists has the labels with that key. */
bool info_key_names_members(const char *key);
