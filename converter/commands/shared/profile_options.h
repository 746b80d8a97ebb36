/* The options of every verb that reads a profile. */
#pragma once

#include "converter/commands/shared/verb.h"
#include "converter/export/exporter.h"
#include "converter/import/importer.h"
#include "converter/symbols/places.h"
#include "converter/symbols/symbolize.h"
#include "converter/transform/sample_filter.h"
#include "converter/transform/time_range.h"
#include "converter/transform/transform.h"

/* What one transform's option received. */
typedef struct {
	gboolean flag;
	char **values;
} TransformRequest;

typedef struct {
	TimeRangeOptions times;
	SampleFilterOptions filter;
	SymbolOptions symbols;
	SourceOptions sources;
	TransformRequest *transforms; /* by row of the table of transforms */
	char *metric;
	char *group_by;
	char *granularity;
	gboolean lines;
	gboolean inverted;
	gboolean annotate;
	gboolean interpreter_frames;
	gboolean embeds_source;
	gboolean strict;

	/* Set by profile_options_check(). */
	TimeRange range;
	Grouping grouping;
	ImportOptions import;
	char *filters; /* see ExportOptions */

	/* Set by the verb. */
	bool needs_timeline;    /* for an output */
	bool needs_all_labels;  /* likewise */
	int64_t least_stall_ns; /* 0 for the default */
	bool is_repeated;       /* one of a series, so there is no progress or advice */
	bool is_moment;   /* its metric counts threads, whose states are to be told as for waits */
	bool is_compared; /* so it needs its hosts' times, and no stalls */
	const SampleFilterOptions *both_sides; /* whose time a range counts from; or NULL */
	bool is_about_time;       /* so memory or an event is not what it shows by default */
	bool wants_all_held;      /* as in Selection */
	struct SliceDraft *draft; /* to fill, for an output that is a trace; or NULL */
	const int *open_input;    /* a descriptor of the only input, or NULL */
} ProfileOptions;

/* Start from all zeros. */
void profile_options_clear(ProfileOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProfileOptions, profile_options_clear)

/* Offers the options that pick samples by time, process, thread and label. */
void profile_options_add_selection(ProfileOptions *options, Invocation *call);

/* Offers all the others. */
void profile_options_add(ProfileOptions *options, Invocation *call);

/* Call it after parsing. It finds every mistake that can be found without the input. */
bool profile_options_check(ProfileOptions *options, GError **error);

/*
 * For a verb that goes back to files or servers after loading, so that a silent server is waited
 * for once. Fills `places`, which the caller clears, unless the options have some.
 */
void profile_options_keep_places(ProfileOptions *options, Places *places);

bool profile_options_have(const ProfileOptions *options, const Transform *transform);

/* Whether its option was given. The pipeline will not apply it. */
bool profile_options_take_flag(ProfileOptions *options, const Transform *transform);

/* How to show a profile that pipeline_load() gave. */
ExportOptions profile_options_for_export(const ProfileOptions *options, Profile *profile);
