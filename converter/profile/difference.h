/*
 * Two profiles in one, as `stacktap diff` hands them to an exporter in ExportOptions.difference.
 *
 * The Profile has the stacks of both. A function that both have is one Function, and threads have
 * names but no numbers, so a call tree has one node for what the two have in common. Its metrics
 * below `metric_count` hold AFTER's values. The others are for the functions below, and are not to
 * be listed. Its times, quality and title are AFTER's, and it has no timeline.
 */
#pragma once

#include "converter/profile/profile.h"

typedef enum { CHANGE_FASTER = -1, CHANGE_NOISE, CHANGE_SLOWER } Verdict;

typedef struct {
	double before; /* scaled */
	double after;
	double noise; /* how far apart the two may be by chance */
	Verdict verdict;
} Change;

/* A row of the table, in the metric that is shown. */
typedef struct {
	FunctionId function; /* for its name and module, as export/names.h gives them */
	Change self;
	Change total;
} FunctionChange;

typedef struct {
	const char *name; /* the input's; not yet printable */
	int64_t total;    /* of the metric that is shown, not scaled */
	int64_t duration_ns;
	double quantum;    /* what one sample adds to that metric; 0 if it is not sampled */
	int64_t period_ns; /* 0 if unknown */
} DifferenceSide;

typedef struct {
	DifferenceSide before;
	DifferenceSide after;
	MetricId metric_count;
	MetricId shown;
	MetricId width_metric; /* in proportion to AFTER plus scaled BEFORE of `shown` */
	double *scales;        /* by metric: the factor that brings BEFORE to AFTER's length */
	GArray *changes;       /* of FunctionChange, ranked; those beyond noise come first */
	guint changed_count;   /* how many those are */
	double spread;         /* by which share a cost varies from run to run */
	double threshold;      /* in standard deviations */
} Difference;

/* Where BEFORE's values of a metric are. They are as recorded: multiply sums by scales[metric]. */
static inline MetricId difference_before_metric(const Difference *difference, MetricId metric)
{
	return difference->metric_count + metric;
}

void difference_clear(Difference *difference);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Difference, difference_clear)

/* What both sides would cost if nothing had changed. `before` is scaled, here and below. */
double difference_expected(const Difference *difference, double before, double after);

/* The variance that sampling alone gives the change of a cost. */
double difference_sampling_variance(const Difference *difference, double cost);

/* No smaller change is beyond noise. */
double difference_least_noise(const Difference *difference);

/* A change with its verdict, given its variance. */
Change difference_weigh(const Difference *difference, double before, double after, double variance);
