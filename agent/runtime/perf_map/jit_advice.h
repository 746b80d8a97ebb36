/* Tells the user, once for each cause, why JIT code lacks its names or callers and what to do. */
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
	bool has_perf_map;
	bool lacks_stack_flag;
	bool ran_in_shared_interpreter;
	unsigned samples; /* with generated code on the stack; these three start again at times */
	unsigned nameless_samples;
	unsigned truncated_samples;
} JitFacts;

/* `cause` is a literal that tells this advice from any other. */
G_GNUC_PRINTF(3, 4)
void jit_advise(JitAdvisor *advisor, const char *cause, const char *format, ...);

/* On a perf map or a jitdump that is there but cannot be used. */
void jit_advise_on_file(JitAdvisor *advisor, const JitFacts *facts);
void jit_advise_of_host_limit(JitAdvisor *advisor);

static inline bool jit_facts_lack_map(const JitFacts *facts)
{
	return facts->finding == JIT_ABSENT || facts->finding == JIT_LEFT_OVER;
}

/* Whether so many samples are more than a tenth of enough to judge by, or more than half. */
bool jit_facts_is_common(const JitFacts *facts, unsigned samples);
bool jit_facts_is_usual(const JitFacts *facts, unsigned samples);
