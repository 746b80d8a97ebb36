/* Keeps the probes that --calls asks for in the processes that have their module. */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/process/process_table.h"

typedef struct {
	char *const *requests; /* MODULE or MODULE:GLOB */
	const Sampler *sampler;
	/* Told why some counts are not complete. */
	void (*note)(void *context, const char *text);
	void *context;
} ProbeSetConfig;

typedef struct ProbeSet ProbeSet;

ProbeSet *probe_set_new(const ProbeSetConfig *config);
void probe_set_free(ProbeSet *set);

/* What one call that this probe counts costs on this host. */
int64_t probe_set_call_cost_ns(const ProbeSet *set, uint32_t number);

/* For the processes that are there at the start. Each request must find its module among them. */
bool probe_set_attach(ProbeSet *set, const GPtrArray *processes, GError **error);

/* For a command before its exec: the requests that name its program, or give a path. */
bool probe_set_attach_ahead(ProbeSet *set, pid_t pid, const char *program, GError **error);

/* For code that has appeared since. What fails becomes a note. */
void probe_set_follow(ProbeSet *set, const Process *process);

/* Gives a probe up because it costs too much. The next sweep takes it out. */
void probe_set_drop(ProbeSet *set, uint32_t number);
bool probe_set_has(const ProbeSet *set, uint32_t number);

/* Lets go of the probes that were dropped, and of those of processes that have ended. */
void probe_set_sweep(ProbeSet *set);

/* A fork inherits breakpoints, which would slow it and count nothing. They go when that is due. */
void probe_set_note_fork(ProbeSet *set, pid_t parent);
int64_t probe_set_clearing_due_ns(const ProbeSet *set);
void probe_set_clear_forks(ProbeSet *set);

/* Notes the requests whose module never appeared. */
void probe_set_finish(const ProbeSet *set);
