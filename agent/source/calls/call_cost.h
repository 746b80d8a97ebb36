/* Times a counted call in the agent itself: hosts differ tenfold. */
#pragma once

#include "agent/source/calls/probe_work.h"

typedef struct {
	int64_t stepped_ns;
	int64_t emulated_ns;
} CallCosts;

CallCosts call_costs_measure(const Sampler *sampler, ProbeWork *work);
