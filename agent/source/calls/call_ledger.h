/* Moves the kernel's call counts into the trace, and keeps their cost to the target in bounds. */
#pragma once

#include "agent/source/calls/probe_set.h"
#include "agent/source/kept_sample.h"
#include "bpf/source/calls/shared.h"

typedef struct {
	const Sampler *sampler;
	ProbeSet *probes;
	TraceWriter *writer;
	ModuleTable *modules;
	FrameKey unknown;
} CallLedgerConfig;

typedef struct CallLedger CallLedger;

CallLedger *call_ledger_new(const CallLedgerConfig *config);
void call_ledger_free(CallLedger *ledger);

/* The sample's frames are the callee and the caller. */
void call_ledger_add_site(CallLedger *ledger, const struct call_site *key,
                          const SampleToWrite *sample);

/* Writes the calls since the last time. */
void call_ledger_collect(CallLedger *ledger, int64_t now_ns, bool is_last);
