/* Jobs that are symbolized together, and then pushed one series at a time. */
#pragma once

#include "converter/collect/push_history.h"
#include "converter/collect/push_job.h"
#include "converter/collect/push_quota.h"
#include "converter/collect/push_sender.h"
#include "converter/symbols/symbolize.h"

typedef struct PushBatch PushBatch;

PushBatch *push_batch_new(PushHistory *history, PushQuota *quota);
void push_batch_free(PushBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PushBatch, push_batch_free)

bool push_batch_add(PushBatch *batch, const PushJob *job, GError **error);
bool push_batch_has_all_labels(const PushBatch *batch);
bool push_batch_is_full(const PushBatch *batch);

/* Gives the number of series that came too late, since the sender had closed. */
unsigned push_batch_send(PushBatch *batch, const SymbolOptions *symbols, PushSender *sender);
