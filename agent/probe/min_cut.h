/* The cheapest set of arcs such that each path from a source to a sink has exactly one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CANNOT_CUT (INT64_C(1) << 56)

typedef struct MinCut MinCut;

MinCut *min_cut_new(uint32_t vertex_count);
void min_cut_free(MinCut *cut);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MinCut, min_cut_free)

void min_cut_add_arc(MinCut *cut, uint32_t from, uint32_t to, int64_t cost);

/* False if there is no such set, or if it takes too long to find. */
bool min_cut_solve(MinCut *cut, uint32_t source, uint32_t sink);

/* Whether it has the arcs between these two. */
bool min_cut_parts(const MinCut *cut, uint32_t from, uint32_t to);
