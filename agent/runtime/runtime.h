/*
 * A runtime: an interpreter or virtual machine, whose functions a native stack does not name.
 *
 * A new one is a folder here and a row in runtimes.c. If the kernel must read its frames, it also
 * has a folder in bpf/runtime/ (see runtimes.h there). It must provide `name`, and at least one way
 * to name or merge frames. Any function may be NULL, but `start` needs `free`, and `program`,
 * `attach` and `dialect` need `recognize`. The target's memory is not trusted: bound every walk and
 * string, and rather give no name than a wrong one. Memory for names has a cap.
 */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/process/process_table.h"
#include "bpf/runtime/ids.h"
#include "common/trace/writer.h"

/* The keys that the runtimes can add to one stack: their frames, and a few marks such as [gc]. */
enum { MAX_RUNTIME_MARKS = 8, MAX_RUNTIME_KEYS = MAX_RUNTIME_FRAMES + MAX_RUNTIME_MARKS };

/* The user part of a sample's stack, while the runtimes work on it. */
typedef struct {
	const RawSample *raw;
	const Process *process;
	const UserStack *native;
	bool is_kept; /* its keys are described again long after */

	FrameKey
		*keys; /* leaf first, with room for MAX_RUNTIME_KEYS more than there are at first */
	size_t key_count;
	StackEnd end;
} MixedStack;

/* What the agent lends to its runtimes. It outlives them. */
typedef struct {
	ModuleTable *modules;
	int names_poll; /* an epoll, for descriptors that catch_up() empties */
	/* Tells the user and the trace, once for each text. */
	void (*advise)(void *context, const char *text);
	void *context;
} RuntimeHost;

typedef struct Runtime {
	const char *name; /* as users know it */

	/*
	 * Whether a file that has just been mapped is the runtime's. What is true of that build may
	 * go in `module->build`. Every file is offered, so another's should cost no read.
	 */
	bool (*recognize)(HostModule *module);

	/* Its step in the kernel, whose program is loaded when a module is first recognized. */
	enum kernel_runtime kernel_id;
	const void *(*program)(size_t *size); /* a skeleton's NAME__elf_bytes */
	/* Whether that step is to run in this process. It fills in what the step needs to know. */
	bool (*attach)(const Process *process, struct runtime_layout *layout);

	/* The functions below get the state that this gives. */
	void *(*start)(const RuntimeHost *host);
	void (*free)(void *state);

	/*
	 * Both are called for every sample of every process. In the first, there is still one key
	 * for each native frame: it may replace keys, and cut the stack. The second may insert
	 * keys.
	 */
	void (*name_frames)(void *state, MixedStack *stack);
	void (*merge_frames)(void *state, MixedStack *stack);

	/* As in a TraceWriterConfig. They give false for a frame or a module that is not theirs. */
	bool (*describe_frame)(void *state, const FrameKey *key, FrameDescription *out);
	bool (*describe_module)(void *state, uint32_t id, TraceModule *out);

	/* Before samples are taken, unless the budget is spent. */
	void (*catch_up)(void *state);
	/* After each block: forgets the processes that the table has forgotten. */
	void (*sweep)(void *state, const ProcessTable *processes, int64_t now_ns);

	/* If it can write a perf map or a jitdump: what is particular to that. */
	const struct JitDialect *dialect;
} Runtime;

/* The table, which ends in NULL. */
extern const Runtime *const RUNTIMES[];
