/* What each function costs on each host. */
#pragma once

#include "converter/diff/study.h"

/* As measured: with no weight and no scale. */
typedef struct {
	float of[PART_COUNT][SIDE_COUNT];
} HostCost;

typedef struct {
	uint32_t row_count;
	HostCost **rows; /* each by host; NULL if it matters neither to the fleet nor to a host */
} HostCosts;

/* The study needs a roster. The total of row 0 is the host's whole. */
HostCosts *host_costs_new(const Study *study);
void host_costs_free(HostCosts *costs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostCosts, host_costs_free)

/*
 * A new array, by host: whether it is of a kind that has the row, which must be kept. A database
 * is no repeat of a web server. If a side has no such host, all are peers.
 */
bool *host_costs_find_peers(const HostCosts *costs, const Roster *roster, uint32_t row);
