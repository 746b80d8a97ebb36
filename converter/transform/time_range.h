/* --from, --to and --last, and times as users read them: in this machine's zone. */
#pragma once

#include "converter/transform/time_text.h"

/* Each is NULL if it was not given. */
typedef struct {
	char *from;
	char *to;
	char *last;
} TimeRangeOptions;

typedef struct {
	TimeBound from;
	TimeBound to;
	const char *cut_by; /* the option that made it a part of another; or NULL */
} TimeRange;

/* In Unix time. */
typedef struct {
	int64_t from_ns;
	int64_t to_ns;
} TimeSpan;

bool time_range_parse(const TimeRangeOptions *options, TimeRange *range, GError **error);
/* Cuts it in two at the time that `option` gave. The first part has a start in any case. */
bool time_range_split(const TimeRange *range, const char *option, const char *time,
                      TimeRange parts[2], GError **error);

bool time_range_is_everything(const TimeRange *range);

/* Whether time_range_resolve() needs to know when the input was recorded. */
bool time_range_is_relative(const TimeRange *range);

/* The end of `selected` is exclusive. */
bool time_range_resolve(const TimeRange *range, TimeSpan recorded, TimeSpan *selected,
                        GError **error);

/* New strings: "2025-03-01T14:00:05.250000+01:00" */
char *time_format_rfc3339(int64_t ns);

/* "2025-03-01 14:00:05.250 to 14:00:35.250 CET (+01:00)". An end of 0 is left out. */
char *time_span_describe(TimeSpan span);
