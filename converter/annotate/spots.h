/* What the lines and the addresses of some functions cost. */
#pragma once

#include "common/arch/code.h"
#include "converter/profile/profile.h"
#include "converter/profile/tree_costs.h"

/*
 * A function, one of its lines, a line of a function that is inlined there, or one of its
 * addresses. SELF leaves inlined functions out, except at an address.
 */
typedef struct {
	FunctionId function;
	StringId file;
	uint32_t line; /* 0 if unknown */
	uint64_t address;
	Cost cost;
	/*
	 * A return address lies inside its call, so a recursion can pass through one instruction at
	 * two addresses. By the distance to the second: what both have in their totals. May be
	 * NULL.
	 */
	int64_t *overlaps;
	GPtrArray *lines;     /* of Spot, by file and line; may be NULL */
	GPtrArray *addresses; /* likewise, ascending; only a function has them */
} Spot;

typedef struct {
	GPtrArray *functions; /* of Spot: those that cost anything, in no order */
	GPtrArray *all;
} Spots;

/* `wanted` is by FunctionId. The metric's sums must fit in 63 bits. */
Spots spots_find(const Profile *profile, MetricId metric, const bool *wanted);
void spots_clear(Spots *spots);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spots, spots_clear)
