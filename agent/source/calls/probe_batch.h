/* The probes of some functions of one file in one process: one group where the kernel can. */
#pragma once

#include "agent/source/calls/probe_work.h"

typedef struct ProbeBatch ProbeBatch;

/* It opens the file anew, and may outlive the descriptor. */
ProbeBatch *probe_batch_new(const Sampler *sampler, ProbeWork *work, int file, pid_t pid);
void probe_batch_free(ProbeBatch *batch);

pid_t probe_batch_pid(const ProbeBatch *batch);

/* Of CountingPlace. Nothing changes in the process until probe_batch_apply(). */
void probe_batch_add(ProbeBatch *batch, uint32_t number, GArray *places);
void probe_batch_remove(ProbeBatch *batch, uint32_t number);

/* Told of a function that could not be probed, and that is no longer in the batch. */
typedef void (*RefusalVisitor)(void *context, uint32_t number, int reason);

/* The functions that stay lose no call by this, and count none twice. */
void probe_batch_apply(ProbeBatch *batch, RefusalVisitor refused, void *context);

/* Takes the breakpoints out of the process's forks. */
void probe_batch_clear_forks(const ProbeBatch *batch);
