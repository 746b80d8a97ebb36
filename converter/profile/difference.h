/*
 * Two profiles in one, as `stacktap diff` hands them to an exporter in ExportOptions.difference.
 *
 * The Profile has the stacks of both. A function that both have is one Function, and threads have
 * names but no numbers, so a call tree has one node for what the two have in common. Its metrics
 * below `metric_count` hold AFTER's values. The others are for the functions below, and are not to
 * be listed. Its times and title are AFTER's, and it has no timeline. Where paired hosts were
 * recorded for uneven times, their values are weighed, as diff/roster.h says.
 */
#pragma once

#include "converter/profile/assessment.h"

typedef struct {
	double before; /* scaled */
	double after;
	double noise; /* how far apart the two may be by chance */
} Change;

/* `more` and `less` claim nothing about speed. What `moved` came or went, but its work stayed. */
typedef enum {
	VERDICT_NOISE,
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_MORE,
	VERDICT_LESS,
	VERDICT_MOVED
} Verdict;

typedef struct {
	FunctionId function; /* for its name and module, as wording/names.h gives them */
	Change self;
	Change total;
	Verdict verdict;
	bool is_about_self; /* the verdict; else it is about the total */
	bool is_cause;      /* else a verdict follows from that of a caller or a callee */
} FunctionChange;

typedef enum {
	RULE_AS_THEY_ARE,
	RULE_PER_RUN,
	RULE_PER_SECOND,
	RULE_PER_HOST,
	RULE_SHARES,
	RULE_STEADY
} ScaleRule;

typedef struct {
	ScaleRule rule;
	const char *reason; /* a constant clause */
	double factor;      /* for BEFORE's values */
} Scale;

/* Beyond it, the other hosts have next to nothing, and the figure would be chance. */
#define MOST_ODD_RATIO 100.0

/* A host that changed unlike the others or, if hosts are not paired, that is unlike its side. */
typedef struct {
	const char *name;    /* not yet printable */
	FunctionId function; /* where it differs most; 0 if only its whole does */
	bool is_before;
	double ratio; /* to the median host, beside its other code */
} OddHost;

/* Of one metric. */
typedef struct {
	Scale scale;
	int64_t before_total; /* as measured */
	int64_t after_total;
	double before_compared; /* scaled, and of the hosts as they are weighed */
	double after_compared;
	double load_ratio; /* of all but the causes, if hosts show that it changed; else 0 */
	bool is_weighed;   /* its hosts are, since their times differ */
	bool is_exact;
	bool is_coarse;  /* it has few samples */
	bool has_doubt;  /* a change of time may be only one of load, and so is `more` or `less` */
	bool is_uniform; /* all of it changed, and no part more than another */
	Verdict of_rise;
	Verdict of_fall;
	GArray *changes;    /* of FunctionChange: causes, other verdicts, then noise */
	guint marked_count; /* how many have a verdict */
	GArray *odd_hosts;  /* of OddHost, the oddest first; NULL unless hosts are used */
} Comparison;

typedef struct {
	const char *name;    /* the input's; not yet printable */
	int64_t duration_ns; /* without gaps; 0 if unknown */
	unsigned hosts;
	double host_ns; /* the recorded times of the hosts that are compared, added up */
	unsigned runs;  /* their whole runs */
	bool is_label;  /* its name is KEY=VALUE, and no path */
	bool is_whole_run;
	bool is_range;          /* what is in use is only that which was allocated in its time */
	bool is_saturated;      /* it used all the CPU that it could get */
	unsigned busy_cpus;     /* how many it used, if that is a whole number; else 0 */
	Assessment *assessment; /* of the side alone */
	char **faults;          /* phrases; not yet printable */
} DifferenceSide;

typedef struct {
	DifferenceSide before;
	DifferenceSide after;
	MetricId metric_count;
	MetricId shown;
	MetricId width_metric;   /* in proportion to AFTER plus scaled BEFORE of `shown` */
	Comparison *comparisons; /* by metric */
	bool uses_hosts;         /* as repeats, to judge noise */
	unsigned paired_hosts;   /* each is compared with itself; 0 if they are independent */
	char **left_out_hosts;   /* which are on one side only; not yet printable */
} Difference;

/* Where BEFORE's values of a metric are. They are as recorded: multiply sums by its factor. */
static inline MetricId difference_before_metric(const Difference *difference, MetricId metric)
{
	return difference->metric_count + metric;
}

void difference_clear(Difference *difference);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Difference, difference_clear)

/* 1 for a rise beyond noise, -1 for such a fall, else 0. */
int change_direction(Change change);

/* The one that the verdict is about. */
static inline Change function_change_judged(const FunctionChange *row)
{
	return row->is_about_self ? row->self : row->total;
}

/*
 * A part of a function's cost, such as one box of a flame graph, with its part of the noise. It
 * shares the verdict only if it changed the same way. The report's verdicts.js does the same.
 */
Change function_change_part(const FunctionChange *row, double before, double after);

const char *verdict_word(Verdict verdict);
