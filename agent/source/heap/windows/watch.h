/*
 * The life of one process's probes of one kind: set, timed, taken out, and planned again. While it
 * is cheap, one window stays open without end, and then no free goes unseen.
 */
#pragma once

#include "agent/source/heap/windows/pacing.h"
#include "agent/source/heap/windows/probe_holder.h"

enum { REMEMBERED_WINDOWS = 256, MOST_BUSY_THREADS = 32 };

/* What all watches share. */
typedef struct {
	ProbeCommons probes;
	struct heap_object *objects;
	unsigned busy;          /* threads that timed windows have taken, or are about to */
	int64_t renewal_due_ns; /* when an endless window may next get new probes */
	unsigned rivals;        /* how many watches go by windows */
	unsigned samplers;      /* how many have lately given samples */
} WatchCommons;

typedef enum { WATCH_SHUT, WATCH_OPEN, WATCH_CLOSING } WatchPhase;

typedef struct {
	uint32_t window;
	float scale;
} WindowScale;

typedef struct {
	struct heap_watch *shared;
	ProbeHolder probes;
	bool is_dropped;
	bool is_stopped; /* it opens no more windows */
	bool wants_last_window;
	int failures; /* in a row */
	int error;    /* why its probes could not be set, which has ended it */

	WatchPhase phase;
	int64_t due_ns;
	WindowPlan window;
	WindowOutcome outcome;
	struct bpf_link *visitor;
	int64_t since_ns;
	int64_t opened_ns;
	int64_t covered_ns;   /* earlier windows stand for all before this */
	uint64_t cost_before; /* these three: the shared counts, as the window opened */
	uint64_t late_before;
	uint64_t sampled_before;

	Pacing pacing;
	uint64_t interval;
	clockid_t cpu_clock;
	int64_t cpu_ns;
	int64_t cpu_read_ns;
	int64_t settled_ns;
	uint64_t settled_cost_ns;
	uint64_t settled_samples;
	bool is_sampling;

	double duty;   /* the share of its life that windows have lately seen */
	bool has_gaps; /* ever */
	WindowScale scales[REMEMBERED_WINDOWS];
} Watch;

/* `index` tells its kind. It takes over the plan. */
Watch *watch_new(struct heap_watch *shared, uint32_t index, pid_t pid, uint32_t heap,
                 ProbePlan *plan, bool is_launched);
void watch_free(Watch *watch);

/* Does what is due, and gives when to come again; or 0, if it is dropped and may be freed. */
int64_t watch_tend(Watch *watch, WatchCommons *commons);

/* A forked child has its parent's breakpoints, to no purpose, until they are set anew. */
void watch_follow_fork(Watch *watch);
void watch_follow_exit(Watch *watch, pid_t tid);

void watch_wind_down(Watch *watch);
bool watch_is_winding_down(const Watch *watch);

/* The share of its life that is after its latest window, so that no window stands for it yet. */
double watch_uncovered(const Watch *watch);

/* The window that has been open without a break up to now, or 0. */
uint32_t watch_endless_window(const Watch *watch);

/* How many allocations each of that window's stands for. 0 while it is open; -1 if it is forgotten.
 */
double watch_scale(const Watch *watch, uint32_t window);
