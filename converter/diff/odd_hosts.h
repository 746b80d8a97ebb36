/* Finds the hosts that are unlike the others, and the function in which each is most so. */
#pragma once

#include "converter/diff/host_costs.h"

/* A new array of OddHost, the oddest first. `weights` has each side's weight of one sample. */
GArray *odd_hosts_find(const Study *study, const HostCosts *costs, Pair weights);
