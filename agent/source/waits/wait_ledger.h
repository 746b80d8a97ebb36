/*
 * Accounts for the time in which threads did not run. The scheduler's sums say exactly how much of
 * it there was; it is owed until a visit finds the thread waiting, and then goes to that stack.
 */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/source/kept_sample.h"

typedef struct {
	Sampler *sampler;
	TraceWriter *writer;
	ModuleTable *modules;
	FrameKey unsampled; /* stands for the stack of waits that no visit saw */
	int64_t period_ns;
} WaitLedgerConfig;

typedef struct WaitLedger WaitLedger;

WaitLedger *wait_ledger_new(const WaitLedgerConfig *config);
void wait_ledger_free(WaitLedger *ledger);

int64_t wait_ledger_next_visit_ns(const WaitLedger *ledger);

/* Its results come through the sampler. With `reports_all`, they bring every wait up to now. Gives
 * the CPU time that it took. */
int64_t wait_ledger_visit(WaitLedger *ledger, bool reports_all);

/* `sample` says which thread and when. */
void wait_ledger_add_times(WaitLedger *ledger, const SampleToWrite *sample,
                           const struct thread_times *times);
void wait_ledger_add_stack(WaitLedger *ledger, const SampleToWrite *sample);

/* Closes the accounts of the threads that have not reported since that time. */
void wait_ledger_settle(WaitLedger *ledger, int64_t silent_since_ns);
