/* Adds up the time of tasks with equal stacks and labels, so that a block has each only once. */
#pragma once

#include "agent/process/module.h"
#include "common/trace/writer.h"

typedef struct TaskLedger TaskLedger;

TaskLedger *task_ledger_new(TraceWriter *writer, ModuleTable *modules);
void task_ledger_free(TaskLedger *ledger);

/* Its weight is nanoseconds. If the ledger is full, it is written first. */
void task_ledger_add(TaskLedger *ledger, const SampleToWrite *sample);

/* Writes all that has gathered, each sum at the time of its last part, and forgets it. */
void task_ledger_write(TaskLedger *ledger);
