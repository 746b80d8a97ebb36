/*
 * Tends the watches on threads of its own, one at a time. Whatever else the agent is busy with,
 * probes that have cost enough must go at once.
 */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/source/heap/windows/watch.h"

typedef struct Keeper Keeper;

/* NULL and errno if it fails. */
Keeper *keeper_new(Sampler *sampler, struct heap_object *objects);
/* Takes all probes out. */
void keeper_free(Keeper *keeper);

/* It takes over the plan. NULL if there are too many. A Watch is used only through these. */
Watch *keeper_add(Keeper *keeper, enum watch_kind kind, pid_t pid, uint32_t heap, ProbePlan *plan,
                  bool is_launched);
void keeper_replace_plan(Keeper *keeper, Watch *watch, ProbePlan *plan);
void keeper_follow_fork(Keeper *keeper, Watch *watch);
void keeper_follow_exit(Keeper *keeper, Watch *watch, pid_t tid);
void keeper_drop(Keeper *keeper, Watch *watch);

/* Waits for a last window in each watch that has long had none. No more are opened after that. */
void keeper_wind_down(Keeper *keeper);

typedef struct {
	uint32_t endless_window;
	double duty;
	double uncovered; /* see watch_uncovered() */
	bool has_gaps;
	bool is_dense;
	int error;
} WatchReport;

WatchReport keeper_report(Keeper *keeper, const Watch *watch);

/* See watch_scale(). */
double keeper_scale(Keeper *keeper, const Watch *watch, uint32_t window);
