/*
 * A call tree's costs by function, line and callee, arranged so that adding up a function's
 * incoming calls, or its own cost and outgoing calls, counts each sample once. For that no function
 * may be on a stack twice: a direct recursion is one frame, and a function that comes back through
 * others is another function each time, as in Valgrind's f, f'2, f'3.
 */
#pragma once

#include "converter/export/shared/call_tree.h"

#define CALL_GRAPH_ROOT_NAME "[all]"

typedef struct {
	const char *name;
	const char *file;
	const char *object; /* its group if it has one, else its module */
	uint32_t start_line;
	uint32_t visit; /* counts from 1 */
} GraphFunction;

/* What a function spends at a line, by itself or in one callee. */
typedef struct {
	const char *file;
	uint32_t line;
	uint32_t function;
	uint32_t callee; /* 0 for its own cost */
	uint32_t zero;   /* an interned key has no padding */
} GraphEntry;

typedef struct {
	const CallTree *tree;
	Interner functions;
	Interner entries;
	uint32_t *own_entries;  /* by CallNodeId */
	uint32_t *call_entries; /* by CallNodeId; 0 where no call leads to the node */
} CallGraph;

/* Every stack starts at its group, or else at a function called CALL_GRAPH_ROOT_NAME. */
CallGraph *call_graph_new(const CallTree *tree);
void call_graph_free(CallGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallGraph, call_graph_free)

/* A new array, by entry, from the result of call_tree_own_values(), which is changed. */
int64_t *call_graph_costs(const CallGraph *graph, int64_t *own_values);

static inline const GraphFunction *call_graph_function(const CallGraph *graph, uint32_t id)
{
	return interner_key(&graph->functions, id);
}

static inline const GraphEntry *call_graph_entry(const CallGraph *graph, uint32_t id)
{
	return interner_key(&graph->entries, id);
}
