/* The threads of one moment, each with the best stack that has been had of it so far. */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/process/module.h"
#include "bpf/source/waits/shared.h"
#include "common/trace/writer.h"

typedef struct Roll Roll;

/* `wanted` is the kernel's set of the TIDs whose stacks are still to be taken. */
Roll *roll_new(ModuleTable *modules, PidSet wanted);
void roll_free(Roll *roll);

void roll_forget_all(Roll *roll);

/* From now on its stack is wanted, unless it has ended. */
void roll_add(Roll *roll, const SampleToWrite *thread, enum thread_state state);

/* False if it is of no thread that is wanted. */
bool roll_offer(Roll *roll, const struct raw_sample *header, const SampleToWrite *sample);

guint roll_count(const Roll *roll);
guint roll_count_wanted(const Roll *roll);

/* Calls `visit` for one thread of each process. */
void roll_visit_processes(const Roll *roll, void (*visit)(void *context, const TraceThread *thread),
                          void *context);

/* `cause` says why any stack is lacking, if that is not for its thread to tell. Or NULL. */
void roll_write(const Roll *roll, TraceWriter *writer, const char *cause);
