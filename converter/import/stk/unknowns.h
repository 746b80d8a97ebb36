/* Counts what a trace holds that this reader cannot make sense of, so that it is never silent. */
#pragma once

#include "converter/profile/profile.h"

/* Start from all zeros. */
typedef struct {
	uint64_t samples; /* of kinds that have no metric */
	SampleKind first_kind;
	bool has_more_kinds;
	uint64_t ends;
	uint64_t frames;
	uint64_t modules;
} StkUnknowns;

void stk_unknowns_add_sample(StkUnknowns *unknowns, SampleKind kind);

/* Gives the reason to show for a stack with an unknown end. */
const Explanation *stk_unknowns_add_end(StkUnknowns *unknowns);

void stk_unknowns_report(const StkUnknowns *unknowns, Profile *profile, const char *input_name);
