/*
 * A runtime: an interpreter or virtual machine, whose functions a native stack does not name.
 *
 * A new one is a folder here and a row in runtimes.c. If the kernel must read its frames, it also
 * has a folder in bpf/runtime/ (see runtimes.h there). It must provide `name`, and at least one way
 * to name or merge frames. Any function may be NULL, but `program` and `attach`
 * need `recognize`. The target's memory is not trusted: bound every walk and
 * string, and rather give no name than a wrong one. Memory for names has a cap.
 */
#pragma once

#include "agent/capture/sampler.h"
#include "agent/process/process_table.h"
#include "agent/runtime/functions.h"
#include "agent/runtime/heap.h"
#include "agent/runtime/tasks.h"
#include "bpf/runtime/ids.h"

/* The keys that the runtimes can add to a stack: frames, those inlined, and marks such as [gc]. */
enum {
	MAX_RUNTIME_MARKS = 8,
	MAX_RUNTIME_KEYS = 4 * MAX_RUNTIME_FRAMES + MAX_RUNTIME_MARKS,
	/* The kernel's, a mark for frames that are left out, and the root's end. */
	MAX_NATIVE_KEYS = MAX_USER_FRAMES + 1 + ROOT_END_FRAMES,
	MAX_MIXED_KEYS = MAX_NATIVE_KEYS + MAX_RUNTIME_KEYS,
};

/* The user part of a sample's stack, while the runtimes work on it. */
typedef struct {
	const RawSample *raw;
	const Process *process;
	const UserStack *native;
	const Registers *registers; /* of the last native frame if the agent found it, or NULL */
	bool is_kept;               /* its keys are described again long after */

	/*
	 * Leaf first, with room for MAX_MIXED_KEYS. Generated code has a key with its address. If
	 * no runtime replaces that or clears the address, the perf map, which comes last, is asked.
	 */
	FrameKey *keys;
	size_t key_count;
	StackEnd end;
	FrameKey gap_key; /* marks left-out frames. Whatever is between two marks is left out too */

	/* A runtime may set these. What they point to must last until it gets the next stack. */
	const char *thread_name;
	const char *const *labels;   /* as in a TraceThread */
	const char *perf_map_advice; /* for generated code that lacks a name for want of one */
	bool wants_attach;           /* attach() would now say something else */
} MixedStack;

/* Does nothing to a stack that is full. */
static inline void mixed_stack_insert(MixedStack *stack, size_t at, FrameKey key)
{
	if (stack->key_count == MAX_MIXED_KEYS)
		return;
	memmove(&stack->keys[at + 1], &stack->keys[at], (stack->key_count++ - at) * sizeof key);
	stack->keys[at] = key;
}

/* For a runtime whose perf map may be out of date. It comes before any key is replaced. */
static inline void mixed_stack_bar_perf_map(MixedStack *stack)
{
	for (size_t i = 0; i < stack->key_count; i++)
		if (stack->keys[i].kind == TRACE_FRAME_JIT)
			stack->keys[i].address = 0;
}

static inline CodeKey mixed_stack_code_key(const MixedStack *stack, uint64_t address, uint64_t tag)
{
	return (CodeKey){ stack->raw->header->image, stack->raw->header->pid, address, tag };
}

/* A native stack that the agent has walked on from the kernel's last frame, in the sample's copy.
 */
typedef struct {
	const RawSample *raw;
	const Process *process;
	UserStack *stack;
	/* Adds the callers of the stack's last frame, which has these registers. */
	void (*walk_on)(void *context, const Registers *registers);
	void *context;
} SlowStack;

/* What the agent lends to its runtimes. It outlives them. */
typedef struct {
	ModuleTable *modules;
	int names_poll; /* an epoll, for descriptors that catch_up() empties */
	/* Tells the user and the trace, once for each text. */
	void (*advise)(void *context, const char *text);
	void *context;
	RuntimeFunctions *functions; /* the set of runtimes fills this in */
} RuntimeHost;

typedef struct Runtime {
	const char *name; /* as users know it */
	/* And names that code itself, so its perf map is opened only if some is left. */
	bool compiles;
	/* Its objects are in memory that it maps itself, and none comes from malloc. */
	bool has_own_heap;
	/* If its handler of a fault returns, and it then exits for that fault: the status. Or 0. */
	int panic_status;

	/*
	 * Whether a file that has just been mapped is the runtime's. What is true of that build may
	 * go in `module->build`. Every file is offered, so another's should cost no read.
	 */
	bool (*recognize)(HostModule *module);

	/* Its step in the kernel, whose program is loaded when a module is first recognized. */
	enum kernel_runtime kernel_id;
	const void *(*program)(size_t *size); /* a skeleton's NAME__elf_bytes */

	/* The functions below get the state that this gives. */
	void *(*start)(const RuntimeHost *host);
	void (*free)(void *state);

	/*
	 * Whether that step is to run in this process. It fills in what the step needs to know. It
	 * is asked when a walk misses after the process's mappings have changed, and at
	 * `wants_attach`.
	 */
	bool (*attach)(void *state, const Process *process, struct runtime_layout *layout);

	/* May cut it where the runtime has switched stacks, and have it go on in the other. */
	void (*cross_stacks)(void *state, const SlowStack *slow);

	/*
	 * Both are called for every sample of every process. In the first, there is still one key
	 * for each native frame: it may replace keys, and cut the stack. The second may insert
	 * keys.
	 */
	void (*name_frames)(void *state, MixedStack *stack);
	void (*merge_frames)(void *state, MixedStack *stack);

	/*
	 * Hands over the tasks of a process that maps the runtime's file, also one that has never
	 * been sampled. Gives how many it has, running ones too; if it has read only some, about.
	 * One that moves while it is read must get no wrong stack, and rather none.
	 */
	size_t (*list_tasks)(void *state, const TaskQuery *query);

	/* For a process that maps its file, if it has its own heap. NULL after advice. */
	HeapReader *(*open_heap)(void *state, const Process *process);

	/* For keys that are not from the host's functions. They give false for another's. */
	bool (*describe_frame)(void *state, const FrameKey *key, FrameDescription *out);
	bool (*describe_module)(void *state, uint32_t id, TraceModule *out);

	/* Before samples are taken, unless the budget is spent. */
	void (*catch_up)(void *state);
	/* After each block: forgets the processes that the table has forgotten. */
	void (*sweep)(void *state, const ProcessTable *processes, int64_t now_ns);
} Runtime;

/* The first mapping of a file that this runtime has recognized, or NULL. */
static inline const Mapping *runtime_find_mapping(const Runtime *runtime, const Process *process)
{
	const GArray *mappings = process->space.mappings;

	for (guint i = 0; i < mappings->len; i++)
		if (g_array_index(mappings, Mapping, i).module->runtime == runtime)
			return &g_array_index(mappings, Mapping, i);
	return NULL;
}

G_GNUC_PRINTF(2, 3)
static inline void runtime_advise(const RuntimeHost *host, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	host->advise(host->context, text);
}

static inline void runtime_advise_denied(const RuntimeHost *host, const Runtime *runtime)
{
	runtime_advise(host,
	               "the memory of a process that runs %s may not be read, so its stacks have "
	               "native frames only; run as root, or grant CAP_SYS_PTRACE",
	               runtime->name);
}

/* The table, which ends in NULL. */
extern const Runtime *const RUNTIMES[];
