/*
 * Sorts an emulator's processes into kinds: by where they wait, and by whether they have run
 * lately. A lot that is drawn from each kind then cannot miss one handler among a million that are
 * idle.
 *
 * The invariant: each slot in use is in exactly one kind. So a process in the wrong kind makes an
 * estimate less steady, and no less true on average.
 */
#pragma once

#include "agent/runtime/beam/glance.h"

typedef struct {
	uint32_t slot;
	uint16_t digest;
	uint16_t moved_s; /* the second in which it was last seen to have run; it wraps */
} BeamMember;

typedef struct {
	uint64_t key;
	GArray *members;
	bool has_moved;

	/* For lot.c. */
	bool is_common;
	int64_t left_out_ns;
	int64_t debt_ns;
} BeamKind;

typedef struct {
	BeamKind *unseen;  /* those that were there at first, until they have had a glance */
	BeamKind *started; /* likewise, those that came later */
	GPtrArray *kinds;  /* all, with these two */
	GHashTable *by_key;
	GArray *moves;
	size_t count;
} BeamCensus;

void beam_census_init(BeamCensus *census);
void beam_census_clear(BeamCensus *census);

void beam_census_add(BeamCensus *census, BeamKind *kind, uint32_t slot);

/*
 * Gives the kind that this member now belongs to, or NULL if its slot is empty. It goes there only
 * at beam_census_settle(). Until then, take each kind's members in rising order.
 */
BeamKind *beam_census_judge(BeamCensus *census, BeamKind *kind, guint index,
                            const BeamGlance *glance, int64_t now_ns);
void beam_census_settle(BeamCensus *census);

/* Drops the kinds that are empty, and puts the smallest first. */
void beam_census_tidy(BeamCensus *census);
