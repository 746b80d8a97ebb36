/*
 * --pid, --thread and --where. A sample must pass each option, and passes one that is repeated by
 * matching any of its values. Labels with different keys must all match.
 */
#pragma once

#include "converter/profile/profile.h"

/* Each list is NULL if its option was not given. */
typedef struct {
	char **pids; /* each may be several, with commas */
	char **threads;
	char **labels;
	const char *compared; /* the one of `labels` that `diff --by` gave; or NULL */
} SampleFilterOptions;

/* It remembers its answers by id, so it serves one profile. */
typedef struct SampleFilter SampleFilter;

/* `options` must outlive the filter. */
SampleFilter *sample_filter_new(const SampleFilterOptions *options, GError **error);
void sample_filter_free(SampleFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleFilter, sample_filter_free)

/* For the functions of a Selection with these names. */
bool sample_filter_accepts(const Profile *profile, Sample sample, void *filter);
bool sample_filter_may_accept(const Profile *profile, LabelSetId labels, OpenKeys open,
                              void *context);
void sample_filter_note_refusal(LabelSetId labels, void *context);

/*
 * For Selection.limit_labels. It keeps the first 256 values of each of the first 256 keys, those
 * that --where names, and all of the key that is spared, which must outlive the filter.
 */
void sample_filter_limit_labels(const Profile *profile, Thread thread, const char **labels,
                                void *context);
void sample_filter_spare_key(SampleFilter *filter, const char *key);

/* For a profile that came out empty: fails, with what there was to choose from, if it is why. */
bool sample_filter_check_outcome(const SampleFilter *filter, const Profile *profile,
                                 GError **error);

/*
 * A wait's state is known only once its frames have names, so the functions above pass over
 * `--where state=`. This applies it, and fails if it leaves nothing.
 */
bool sample_filter_select_states(const SampleFilterOptions *options, Profile *profile,
                                 GError **error);
