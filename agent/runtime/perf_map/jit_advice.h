/* Tells the user, once for each cause, why JIT code lacks its names and what to do. */
#pragma once

#include "agent/runtime/perf_map/jit_search.h"
#include "agent/runtime/runtime.h"

typedef struct {
	const RuntimeHost *host;
	GHashTable *said; /* the causes */
} JitAdvisor;

/* What has been seen of one process. */
typedef struct {
	pid_t pid;
	pid_t own_pid;
	JitFinding finding;
	JitFileState state;
	bool has_nameless_code; /* in the last sample */
} JitFacts;

/*
 * On a perf map or a jitdump that is there but cannot be used. If there is none, it gives
 * `without_map`, which is a literal or NULL.
 */
void jit_advise(JitAdvisor *advisor, const JitFacts *facts, const char *without_map);
void jit_advise_of_host_limit(JitAdvisor *advisor);
