/* All that the agent knows of its targets' code, from their mappings to the names of frames. */
#pragma once

#include "agent/account/tally.h"
#include "agent/options.h"
#include "agent/stack/stack_builder.h"

typedef struct {
	const AgentOptions *options;
	Sampler *sampler;
	EventReader read_events;
	/* Called for each event of any process, before it is applied. */
	void (*observe)(void *context, const ProcessEvent *event);
	void *context;
	Tally *tally; /* for advice */
	Budget *budget;
	int names_poll; /* for the runtimes */
} TargetCodeConfig;

typedef struct {
	TargetCodeConfig config;
	MappingTables *mapping_tables;
	RuleCache *rules;
	EventQueue events;
	KernelCode *kernel_code;
	ModuleTable *modules;
	ProcessTable *processes;
	RuntimeSet *runtimes;
	FrameNames *names;
	StackBuilder *stacks;
} TargetCode;

void target_code_init(TargetCode *code, const TargetCodeConfig *config);

/* Also takes one that is all zeros. */
void target_code_clear(TargetCode *code);
