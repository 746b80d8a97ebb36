/* The sources of one recording, as one. Each function calls its namesake in all that are on. */
#pragma once

#include "agent/source/source.h"

typedef struct SourceSet SourceSet;

/* Those in the table that the options turn on. An error is one of usage. */
SourceSet *source_set_new(const Source *const *table, const GivenOptions *options, GError **error);
void source_set_free(SourceSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceSet, source_set_free)

/*
 * Leaves out each source that an option has turned on and that the kernel refuses, and says so when
 * the set starts. `load` loads the programs that the set chooses, in place of any it has loaded.
 */
typedef bool (*ProgramLoader)(void *context, GError **error);
bool source_set_load(SourceSet *set, ProgramLoader load, void *context, GError **error);

/* Of TraceMetric, once it is loaded. */
const GArray *source_set_metrics(const SourceSet *set);

void source_set_choose_programs(const SourceSet *set, struct sampler_bpf *bpf);
bool source_set_start(SourceSet *set, const SourceHost *host, GError **error);

/* Frees their states, which must go before the host does. */
void source_set_release(SourceSet *set);

void source_set_prepare(SourceSet *set);
bool source_set_attach(SourceSet *set, GArray *pids, GError **error);
void source_set_follow_new_code(SourceSet *set);

int64_t source_set_due_ns(const SourceSet *set);
bool source_set_has_finished(const SourceSet *set);
void source_set_wake(SourceSet *set, bool ends_block);

/* NULL if no source takes that kind. */
const StackUse *source_set_use_of(const SourceSet *set, enum raw_kind kind);

/* `sample` is NULL if the process's mappings are not known. */
void source_set_take(SourceSet *set, const RawSample *raw, const SampleToWrite *sample);

void source_set_read_process_events(SourceSet *set, GArray *events);
void source_set_observe(SourceSet *set, const ProcessEvent *event);

void source_set_stop(SourceSet *set);
void source_set_end_block(SourceSet *set, int64_t now_ns, bool is_last);
