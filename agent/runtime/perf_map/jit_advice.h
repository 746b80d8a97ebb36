/* Tells the user, once for each cause, why JIT code lacks its names or callers and what to do. */
#pragma once

#include "agent/runtime/perf_map/jit_runtime.h"
#include "agent/runtime/perf_map/jit_search.h"

typedef struct {
	void (*say)(void *context, const char *text);
	void *context;
	uint32_t said; /* a bit for each cause */
} JitAdvisor;

/* What has been seen of one process. */
typedef struct {
	pid_t pid;
	pid_t own_pid;
	JitRuntime runtime;
	JitFinding finding;
	JitFileState state;
	bool has_perf_map;
	bool lacks_stack_flag;
	bool ran_in_shared_interpreter;
	unsigned samples; /* with generated code on the stack; these three start again at times */
	unsigned nameless_samples;
	unsigned truncated_samples;
} JitFacts;

void jit_advise(JitAdvisor *advisor, const JitFacts *facts);
void jit_advise_of_host_limit(JitAdvisor *advisor);
