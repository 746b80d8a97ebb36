/* What a trace's records hold, for the writer and the reader alike. Strings are never NULL. */
#pragma once

#include "common/elf/image.h"
#include "common/trace/format.h"

typedef struct {
	const char *key;
	const char *value;
} TraceLabel;

/* Says that the samples of a kind add to a metric. A kind may feed several, and the reverse. */
typedef struct {
	SampleKind kind;
	const char *name;
	const char *unit; /* as in pprof: "count", "nanoseconds", "bytes", or any other */
	TraceRole role;
	WeightRule weight;
} TraceMetric;

/* Where and how a recording was made. Every segment repeats it. */
typedef struct {
	const char *host;
	const char *boot_id;
	const char *architecture;
	const char *kernel;
	const char *agent_version;
	const TraceLabel *labels;
	size_t label_count;
	uint32_t frequency; /* samples a second on each CPU */
	int64_t period_ns;
	const TraceMetric *metrics; /* of the sources that are on; see metrics.h */
	size_t metric_count;
} TraceOrigin;

static inline bool trace_origin_has_role(const TraceOrigin *origin, TraceRole role)
{
	for (size_t i = 0; i < origin->metric_count; i++)
		if (origin->metrics[i].role == role)
			return true;
	return false;
}

static inline bool weight_is_held(WeightRule rule)
{
	return rule == WEIGHT_HELD || rule == WEIGHT_HELD_OBJECTS;
}

static inline bool trace_origin_has_inventories(const TraceOrigin *origin)
{
	for (size_t i = 0; i < origin->metric_count; i++)
		if (weight_is_held(origin->metrics[i].weight))
			return true;
	return false;
}

#define HOST_LABEL "host"
#define TASK_LABEL "task"

/* What the host is known as: the agent's own label, or else its name. */
static inline const char *trace_origin_host(const TraceOrigin *origin)
{
	for (size_t i = 0; i < origin->label_count; i++)
		if (g_str_equal(origin->labels[i].key, HOST_LABEL) && *origin->labels[i].value)
			return origin->labels[i].value;
	return origin->host;
}

typedef struct {
	const char *path;
	BuildId build_id; /* size 0 if unknown */
	const LoadSegment *load_segments;
	size_t load_segment_count;
	ModuleKind kind;
	bool is_executable; /* a process's main program */
	ModuleProblem problem;
} TraceModule;

typedef struct {
	uint32_t pid;
	uint32_t tid;
	const char *process_name;
	const char *name;
	const char *unit; /* the writer also takes NULL for these two */
	const char *container;
	/*
	 * What it works for, as its runtime says: a key, its value, and so on up to NULL. Or NULL.
	 */
	const char *const *labels;
	/* Then readers also give that name to the thread's samples that have only the kernel's. */
	bool is_named_by_runtime;
} TraceThread;

typedef struct {
	uint64_t start; /* a file offset in MODULE_FILE and MODULE_VDSO */
	uint64_t size;  /* 0 if the function's extent is unknown, and `start` is just an address in
	                   it */
	const char *name; /* as the host has it, mangled; may be empty */
	const char *file; /* its source file, if the host knows that */
	uint32_t line;    /* where it begins in that file */
} TraceFunction;

typedef struct {
	LossCause cause;
	uint64_t samples;
	int64_t from_ns; /* monotonic for the writer, Unix time from the reader */
	int64_t to_ns;
	const char *input; /* in a slice, the name of the file that reported it; else NULL */
} TraceLoss;

typedef struct {
	TraceGapKind kind;
	int64_t from_ns; /* Unix time; 0 if unknown */
	int64_t to_ns;
	const char *description; /* names the input and the cause */
	bool is_between_hosts;   /* so it may be of either; else it is of the last segment's */

	/* Of one that a slice has kept. */
	const char *host; /* empty if unknown */
	uint64_t samples;
} TraceGap;

/* All that one heap of one process holds at one moment. Its entries are samples. */
typedef struct {
	uint64_t number; /* rises within a run */
	uint32_t pid;
	uint32_t heap;
	int64_t time_ns; /* as in a TraceLoss */
	uint32_t entries;
} TraceInventory;

/* A process's resident size at the end of a block. */
typedef struct {
	uint32_t pid;
	uint64_t kib; /* 0 if it has ended, or lost that name */
	const char *name;
} TraceResident;

/* In Unix time. The end is outside. */
typedef struct {
	int64_t from_ns;
	int64_t to_ns;
} TraceWindow;

static inline bool trace_window_has(TraceWindow window, int64_t time_ns)
{
	return time_ns >= window.from_ns && time_ns < window.to_ns;
}

/* What a segment that was copied from another trace says of itself. */
typedef struct {
	uint64_t id;         /* the same in all of one slice; 0 for a recording's own segment */
	TraceWindow window;  /* that was selected */
	const char *options; /* that selected it, for people; or NULL */
	bool is_chosen;      /* by threads or labels, so a host with no samples is no part of it */
	bool has_other_labels; /* its host may have run what --where has refused */
	const char *metric; /* the default, if what decided that is no longer all there; or NULL */
} TraceSlice;

/* The recording's block that a slice's block has a part of. */
typedef struct {
	uint64_t run_id;
	uint64_t sequence; /* as block_set_number() gives it */
	bool is_untimed;   /* it lies outside the window, and so accounts for no time */
} TracePart;

/* What the selection has refused of a block, in the selected time. */
typedef struct {
	uint64_t samples;       /* as they count for the share that was lost */
	uint64_t kinds;         /* bit n: some were of the nth kind that the segment declares */
	uint64_t dropped_kinds; /* likewise, and were refused for their stacks or states alone */
} TraceLeftOut;

static inline void trace_left_out_add(TraceLeftOut *sum, const TraceLeftOut *more)
{
	sum->samples += more->samples;
	sum->kinds |= more->kinds;
	sum->dropped_kinds |= more->dropped_kinds;
}
