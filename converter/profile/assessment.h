/* The figures of the quality report, and the words for each cause and its cure. */
#pragma once

#include "converter/profile/profile.h"

typedef struct {
	ModuleId id;
	uint64_t samples;      /* with the module anywhere on the stack */
	uint64_t self_samples; /* with their leaf in it */
	bool lacks_debug_info; /* and could have it: it is a file */
} ModuleUse;

typedef struct {
	const Profile *profile;
	uint64_t samples;
	bool is_sampled;      /* if not, as for spans, each distinct stack counts as one sample */
	uint64_t user_stacks; /* the samples that are either whole or truncated */
	uint64_t whole;
	uint64_t nameless;   /* the samples whose leaf has no name */
	GArray *modules;     /* of ModuleUse: most self samples first, then most samples */
	GArray *truncations; /* of Truncation: most samples first */
} Assessment;

Assessment *assessment_new(const Profile *profile);
void assessment_free(Assessment *assessment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assessment, assessment_free)

Explanation explain_truncation(const Truncation *cut);
Explanation explain_gap(const Gap *gap);
Explanation explain_names(NameSource names);
