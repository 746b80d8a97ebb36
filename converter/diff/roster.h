/* The hosts of both sides: who is on which, for how long, and who is compared with whom. */
#pragma once

#include "converter/diff/tree.h"
#include "converter/profile/difference.h"

#define NO_HOST UINT32_MAX

/* What a host's cost grows with. */
typedef enum { EXPOSURE_TIME, EXPOSURE_RUNS, EXPOSURE_PRESENCE, EXPOSURE_COUNT } Exposure;

typedef struct {
	const char *name;
	Pair exposures[EXPOSURE_COUNT]; /* 0 on a side that it is not on */
	bool is_left_out;
	uint32_t kind; /* the index of the first host that has the same main program */
} Host;

typedef struct {
	GArray *hosts;       /* of Host, by name */
	GHashTable *indices; /* by name, plus 1 */
	bool is_paired;
	bool has_repeats; /* a side has several hosts */
} Roster;

/* Both profiles need their `host_times`, and must outlive it. */
Roster *roster_new(const Profile *before, const Profile *after);
void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

static inline const Host *roster_host(const Roster *roster, uint32_t index)
{
	return &g_array_index(roster->hosts, Host, index);
}

static inline bool host_is_compared(const Host *host, Side side)
{
	return !host->is_left_out && host->exposures[EXPOSURE_PRESENCE].of[side] > 0;
}

/* Of the hosts that are compared. */
Pair roster_exposure(const Roster *roster, Exposure exposure);

/* A new array, by LabelSetId: the index of the host that the set names, or NO_HOST. */
uint32_t *roster_index_labels(const Roster *roster, const Profile *profile);

/*
 * A new array, by host, of what its values are multiplied by. Paired hosts get the same say on
 * both sides, or else the hosts that a deploy reached first would pass for the new version.
 */
Pair *roster_weigh(const Roster *roster, Exposure exposure);

/* Fills in what the difference says about hosts, apart from any metric. */
void roster_describe(const Roster *roster, Difference *difference);
