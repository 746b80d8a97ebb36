/* Carries samples from the kernel into a trace. */
#pragma once

#include "agent/account/summary.h"
#include "agent/options.h"
#include "agent/source/source_set.h"

typedef struct Recorder Recorder;

/* Sampling begins at once. The arguments must outlive it. */
Recorder *recorder_new(const AgentOptions *options, SourceSet *sources, Target *target, Sink *sink,
                       GError **error);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* Readable when samples should not wait. */
int recorder_samples_fd(const Recorder *recorder);

/* Readable when any process on the host has forked, mapped code or ended. */
int recorder_process_events_fd(const Recorder *recorder);

/* Readable when a runtime has new names for its code. */
int recorder_names_fd(const Recorder *recorder);

/* When it has to catch up even if nothing wakes it. */
int64_t recorder_due_ns(const Recorder *recorder);

/* Whether a source has all that was wanted. */
bool recorder_has_finished(const Recorder *recorder);

/* While its budget is spent, process events and names should wake it seldom. */
bool recorder_is_frugal(const Recorder *recorder);

/* Takes all that has happened, and tells whether a target has new code. */
bool recorder_catch_up(Recorder *recorder);

void recorder_request_snapshot(Recorder *recorder);

/* Writes a block, and tidies up. An error is the sink's. */
bool recorder_flush(Recorder *recorder, GError **error);

/* Stops sampling and completes the trace, and any snapshot that is pending. */
bool recorder_finish(Recorder *recorder, Summary *summary, GError **error);
