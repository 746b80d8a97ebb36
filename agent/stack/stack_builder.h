/* Turns the kernel's samples into the trace's: finishes their walks, and places their frames. */
#pragma once

#include "agent/capture/mapping_tables.h"
#include "agent/capture/rule_cache.h"
#include "agent/stack/frame_names.h"

typedef struct {
	ModuleTable *modules;
	MappingTables *mapping_tables;
	RuleCache *rules;
	FrameNames *names;
	RuntimeSet *runtimes;
	ProcessTable *processes; /* or NULL */
} StackBuilderConfig;

/* What a source says of the stack in one kind of its records. */
typedef struct {
	bool is_absent;
	/* The kernel's part begins at an interrupted instruction, not in the code that took it. */
	bool is_interrupt;
	bool is_kept;      /* its frames are written again long after */
	bool is_told_once; /* so it is worked out even when the budget is spent */
	bool tells_sleeps; /* each such record is written, and says where its thread is */
	bool restores_tail_calls;
} StackUse;

typedef struct StackBuilder StackBuilder;

StackBuilder *stack_builder_new(const StackBuilderConfig *config);
void stack_builder_free(StackBuilder *builder);

/*
 * Sets the frames of `sample`, which last until the next call, how they end, and what
 * a runtime says of its thread. With no `process`,
 * user frames are left out for want of budget. With `is_frugal`, those that need new work are.
 */
void stack_builder_build(StackBuilder *builder, const RawSample *raw, const Process *process,
                         const StackUse *use, bool is_frugal, SampleToWrite *sample);
