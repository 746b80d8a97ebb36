/* A metric's values and their changes, as people read them. web/svg/numbers.js does the same. */
#pragma once

#include "common/base/units.h"
#include "converter/profile/profile.h"

typedef enum { AMOUNT_COUNT, AMOUNT_TIME, AMOUNT_SIZE } AmountKind;

typedef struct {
	AmountKind kind;
	double factor; /* turns a value into nanoseconds or bytes; 1 for a count */
} AmountUnit;

AmountUnit amount_unit(const Profile *profile, MetricId metric);

/* "1.20 ms", "3.50 MiB", "-34". A long double holds any int64_t. */
ShortText format_amount(const Profile *profile, MetricId metric, long double value);

/* The same with "+" before a gain. What rounds to nothing has no sign. */
ShortText format_signed_amount(const Profile *profile, MetricId metric, long double value);

/* As format_amount(), but a count says of what: "1 sample". To be freed; not yet printable. */
char *describe_amount(const Profile *profile, MetricId metric, long double value);

/* The same, with the metric's name unless that is the noun: "4.00 s (wall)". Likewise. */
char *describe_total(const Profile *profile, MetricId metric, long double value);

/* What the metric's numbers count: "samples", "ns", "bytes". Not yet printable. */
const char *amount_noun(const Profile *profile, MetricId id);

/* Whether a trace declares it in a unit that is unknown here, and so is shown as it is. */
bool amount_has_own_unit(const Profile *profile, MetricId id);

/* The noun for one of what the metric counts: "sample", "cache-miss". Likewise. */
char *amount_singular(const Profile *profile, MetricId metric);

/* "+10.0%", "-2.5%", "0.0%", "+1,200%", "new" or "gone" */
ShortText format_growth(double before, double after);
