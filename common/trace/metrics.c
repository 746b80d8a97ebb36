#include "common/trace/metrics.h"

const TraceMetric CLOCK_METRICS[] = {
	{ SAMPLE_CPU, "samples", "count", ROLE_SAMPLES, WEIGHT_AMOUNT },
	{ SAMPLE_CPU, "cpu", "nanoseconds", ROLE_CPU, WEIGHT_PERIODS },
};

const TraceMetric WAIT_METRICS[] = {
	{ SAMPLE_BLOCKED, "wait", "nanoseconds", ROLE_WAIT, WEIGHT_DURATION },
	{ SAMPLE_RUNNABLE, "wait", "nanoseconds", ROLE_WAIT, WEIGHT_DURATION },
	{ SAMPLE_WAKER, "wakeups", "count", ROLE_WAKER, WEIGHT_AMOUNT },
};

const TraceMetric CALL_METRICS[] = {
	{ SAMPLE_CALLS, "calls", "count", ROLE_CALLS, WEIGHT_AMOUNT },
};
