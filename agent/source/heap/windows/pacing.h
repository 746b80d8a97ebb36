/*
 * Plans a watch's windows so that its probes take no more than their share of the target's CPU
 * time. A plan rests only on earlier windows, so the chance of being seen is known.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
	double share;       /* of the target's CPU time */
	double least_share; /* of one CPU, for a target that mostly sleeps */
	double advance_ns;  /* its first credit, and the least that it may save up */
	double credit_ns;
	double income;   /* credit for each nanosecond */
	double cpus;     /* that the target keeps busy */
	double cost_ns;  /* these three fade: inside recent windows' spans, */
	double seen_ns;  /* those spans, */
	double late_ns;  /* and what one window costs outside its span */
	double agent_ns; /* the CPU time to set and take out the probes */
	bool was_cut;    /* the last window */
} Pacing;

typedef struct {
	int64_t pause_ns; /* before it opens */
	int64_t span_ns;  /* or ENDLESS_SPAN_NS */
	int64_t allowance_ns;
} WindowPlan;

/* A command that the agent has launched gets a larger advance, for the burst of its start. */
Pacing pacing_new(double share, double least_share, bool is_launched);

/* For that much time, in which the target has used `cpu_ns`, the probes' `cost_ns` included. */
void pacing_settle(Pacing *pacing, int64_t time_ns, int64_t cpu_ns, int64_t cost_ns,
                   unsigned rivals);

typedef struct {
	int64_t seen_ns;
	int64_t cost_ns; /* inside the span */
	int64_t late_ns;
	int64_t agent_ns;
	bool was_cut;
} WindowOutcome;

void pacing_learn(Pacing *pacing, const WindowOutcome *outcome);

/* What probes have lately cost, for each nanosecond of a span. */
double pacing_cost_rate(const Pacing *pacing);

/* Whether the probes take so much longer than the work between them that they blur its time. */
bool pacing_is_dense(const Pacing *pacing);

/* `rivals` is how many watches go by windows. They share the agent's time, and the least share. */
WindowPlan pacing_plan(const Pacing *pacing, unsigned rivals);

/* The next interval between samples, in bytes, after one that has given `sampled` of `wanted`. */
uint64_t pacing_interval(uint64_t interval, uint64_t sampled, double wanted);
