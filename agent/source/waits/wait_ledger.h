/* Gives the time in which threads did not run to the stacks that they were found waiting in. */
#pragma once

#include "agent/source/kept_sample.h"
#include "bpf/source/waits/shared.h"

typedef struct {
	TraceWriter *writer;
	ModuleTable *modules;
	FrameKey unsampled; /* stands for the stack of waits that no visit saw */
	int64_t start_ns;   /* of the recording */
} WaitLedgerConfig;

typedef struct WaitLedger WaitLedger;

WaitLedger *wait_ledger_new(const WaitLedgerConfig *config);
void wait_ledger_free(WaitLedger *ledger);

/* `sample` says which thread and when. `interval_ns` is the usual time between visits. */
void wait_ledger_add_times(WaitLedger *ledger, const SampleToWrite *sample,
                           const struct thread_times *times, int64_t interval_ns);

/* For a wait that was found with, or soon after, the thread's last times. */
void wait_ledger_add_stack(WaitLedger *ledger, const SampleToWrite *sample);

/*
 * Writes the rest of the thread's wait, up to when it was last seen, so that its waker can follow.
 * Gives the time at which it was first seen, or 0 if no such wait is open.
 */
int64_t wait_ledger_end_wait(WaitLedger *ledger, uint32_t tid, int64_t seen_ns);

/* Writes the large debts, and closes the accounts of threads that are silent since that time. */
void wait_ledger_settle(WaitLedger *ledger, int64_t silent_since_ns, int64_t interval_ns);
