/* All the instructions that a call can run in its own frame, also after it has jumped on. */
#pragma once

#include "agent/probe/code_map.h"

/* The first nodes have no instruction, apart from the entry. */
enum { NODE_NOWHERE, NODE_ELSEWHERE, NODE_FILLING, NODE_ENTRY };

enum { WAY_ON, WAY_TAKEN, WAY_COUNT };

typedef struct {
	Inspected code;
	uint32_t ways[WAY_COUNT]; /* the nodes that can come next */
	bool is_landing;          /* an exception, or a jump through a table, may lead to it */
} FlowNode;

/* A new array of FlowNode, or NULL if there are too many. */
GArray *flow_graph_new(CodeMap *map, uint64_t entry);
