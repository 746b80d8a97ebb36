/* The agent's command line. */
#pragma once

#include "agent/sink/sinks.h"
#include "agent/snapshot/options.h"
#include "agent/target/target.h"
#include "common/trace/records.h"

typedef struct {
	GivenOptions given; /* the rest is made from it, and sources read their own options there */
	TargetOptions target;
	SinkOptions sinks;
	SnapshotOptions snapshots;
	unsigned frequency;
	double budget_percent; /* 0 for the default */
	int64_t duration_ns;   /* 0 for no limit */
	GArray *labels;        /* of TraceLabel */
	char *answer;          /* to --help or --version: print it and do nothing else */

	GStringChunk *strings;
} AgentOptions;

/* The result points into `argv`. Clear it even after a failure. */
bool agent_options_parse(AgentOptions *options, int argc, char **argv, GError **error);
void agent_options_clear(AgentOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AgentOptions, agent_options_clear)
