/*
 * What a metric is to the code that shows it. Code asks for these and never looks at a name: a
 * trace declares each metric's role, and metric_traits.c knows the names that other tools use.
 */
#pragma once

#include <stdbool.h>

typedef enum {
	METRIC_PLAIN,       /* an amount that adds up over time */
	METRIC_SAMPLES,     /* how often a stack was found */
	METRIC_CPU,         /* these three are in nanoseconds */
	METRIC_WAIT,        /* of a thread, off the CPU */
	METRIC_WALL,        /* the two before, added up */
	METRIC_CALLS,       /* of the leaf by its parent, counted exactly */
	METRIC_SPAN_TIME,   /* of spans, which may overlap */
	METRIC_CONTENTIONS, /* how many events the other metrics of a profile of locks add up */
	METRIC_CYCLES,      /* a count that stands for time */
	METRIC_LEVEL, /* what is held at the end, which does not grow with the time recorded */
	METRIC_ROLE_COUNT,
} MetricRole;

/* The units that formats treat apart. wording/amounts.h has those that people do. */
typedef enum { UNIT_OTHER, UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES } UnitKind;

typedef struct {
	const char *name;
	const char *unit;
} MetricName;

/* What stacktap calls the metric of a role. Only those from samples to span time have one. */
MetricName metric_standard_name(MetricRole role);

/* Of the memory that is in use, in bytes or as a count. */
MetricName metric_held_name(UnitKind unit);
bool metric_name_is_standard(const char *name);

/* For a file that declares no roles. */
MetricRole metric_role_by_name(const char *name, const char *unit);

UnitKind metric_unit_kind(const char *unit);

/* What a count of that name counts: the name itself, but for Go's "goroutine". */
const char *metric_plural(const char *name);

/* Of "alloc_space" or "alloc_objects", the one in bytes or the other. A new string. */
char *metric_heap_partner(const char *name, UnitKind unit);
