/*
 * Waits and calls, which add up between blocks where CPU samples go straight into the trace. Each
 * function does nothing for what was not asked for.
 */
#pragma once

#include "agent/process/process_table.h"
#include "agent/source/kept_sample.h"
#include "agent/stack/frame_names.h"
#include "agent/target/target.h"

enum { MAX_CALL_SITES = 65536 };

typedef struct {
	const TargetOptions *target;
	int64_t wait_period_ns; /* 0 for no waits */
	char **calls;           /* the patterns, or NULL */
	Sampler *sampler;
	ProcessTable *processes;
	const FrameNames *names;
	TraceWriter *writer;
	ModuleTable *modules;
	void (*advise)(void *context, const char *text);
	void *context;
} LedgersConfig;

typedef struct Ledgers Ledgers;

Ledgers *ledgers_new(const LedgersConfig *config);
void ledgers_free(Ledgers *ledgers);

/* Sets the probes in the processes that are the target at the start. */
bool ledgers_attach(Ledgers *ledgers, GArray *pids, GError **error);

/* Sets the probes in code that those processes have just mapped. */
void ledgers_follow_new_code(Ledgers *ledgers);

int64_t ledgers_next_visit_ns(const Ledgers *ledgers);

/* Visits the threads if that is due, or for the end of a block. Then drain the sampler. Gives the
 * CPU time that it took. */
int64_t ledgers_visit(Ledgers *ledgers, bool ends_block);

/* Takes every record but a CPU sample. */
void ledgers_add(Ledgers *ledgers, const RawSample *raw, SampleToWrite *sample);

/* Every block carries the waits and calls up to its end, so none is lost with a later block. */
void ledgers_end_block(Ledgers *ledgers, int64_t now_ns, bool is_last);
