/* Node: the kernel finds the function of each frame, and the agent reads names from V8's heap. */
#include "common/arch/v8.h"
#include "agent/runtime/process_states.h"
#include "agent/runtime/v8/frames.h"
#include "bpf/v8.skel.h"

G_STATIC_ASSERT(sizeof(struct v8_layout) <= sizeof(struct runtime_layout));

/* So many frames with no name, and not one with a name, are no chance. */
enum { MOST_UNREAD_FRAMES = 100 };

/* Node has a little of its own, as for parsing modules. */
enum { MOST_IGNORED_WASM_SAMPLES = 50 };

extern const Runtime v8_runtime;

typedef struct {
	const RuntimeHost *host;
	ProcessStates *processes;
} Node;

typedef struct {
	V8MapTypes map_types;
	bool has_names;
	unsigned unread_frames;
	uint64_t wasm_samples;
} NodeProcess;

static bool recognize(HostModule *module)
{
	module->build = module->image ? v8_build_read(module->image, module->path) : NULL;
	return module->build != NULL;
}

static void *start(const RuntimeHost *host)
{
	Node node = { host, process_states_new(sizeof(NodeProcess), NULL) };

	return g_memdup2(&node, sizeof node);
}

static void free_node(void *node)
{
	process_states_free(((Node *)node)->processes);
	g_free(node);
}

static void sweep(void *node, const ProcessTable *processes, G_GNUC_UNUSED int64_t now_ns)
{
	process_states_sweep(((Node *)node)->processes, processes);
}

static bool attach(void *state, const Process *process, struct runtime_layout *layout)
{
	const Mapping *mapping = runtime_find_mapping(&v8_runtime, process);
	const V8Build *build = mapping ? mapping->module->build : NULL;

	if (!build)
		return false;
	if (*build->unsupported)
		runtime_advise(
			((Node *)state)->host,
			"%s has %s, so its stacks have native frames only; for JavaScript's, use "
			"a regular build of Node 18 to %d",
			mapping->module->path, build->unsupported, build->arch->v8->newest_node);
	else
		memcpy(layout, &build->layout, sizeof build->layout);
	return !*build->unsupported;
}

static void judge_layout(const Node *node, NodeProcess *process, const HostModule *module,
                         V8FrameCounts counts)
{
	process->has_names |= counts.named;
	if (process->has_names || process->unread_frames > MOST_UNREAD_FRAMES)
		return;
	process->unread_frames += counts.unread;
	if (process->unread_frames > MOST_UNREAD_FRAMES)
		runtime_advise(
			node->host,
			"the heap of a process that runs %s is not as that file describes it, "
			"so its stacks have native frames only; use a regular build of Node 18 to "
			"%d",
			module->path, ((const V8Build *)module->build)->arch->v8->newest_node);
}

static void merge_frames(void *state, MixedStack *stack)
{
	const Node *node = state;
	const struct raw_sample *header = stack->raw->header;
	/* Every process begins with a miss, when the kernel knows nothing of it. */
	bool may_be_node =
		header->runtime ? header->runtime == KERNEL_RUNTIME_V8 : header->end == WALK_MISSED;
	const Mapping *mapping = may_be_node && stack->key_count == stack->native->count
	                                 ? runtime_find_mapping(&v8_runtime, stack->process)
	                                 : NULL;

	if (!mapping || *((const V8Build *)mapping->module->build)->unsupported)
		return;
	NodeProcess *process = process_states_get(node->processes, stack->process);
	V8Heap heap = { .stack = stack,
		        .module = mapping->module,
		        .build = mapping->module->build,
		        .functions = node->host->functions,
		        .map_types = &process->map_types,
		        .memory = { .thread = stack->process->pid,
		                    .remains = stack->process->remains } };
	V8FrameCounts counts = v8_frames_merge(stack, &heap, mapping->module, process->has_names);

	process->wasm_samples += counts.has_wasm;
	if (counts.has_wasm && process->wasm_samples > MOST_IGNORED_WASM_SAMPLES)
		stack->perf_map_advice = "WebAssembly functions have names only in a perf map; "
					 "start Node with --perf-basic-prof";
	if (heap.memory.is_denied)
		runtime_advise_denied(node->host, &v8_runtime);
	/*
	 * A frame that the step did not see, or whose process is gone, says nothing of the layout.
	 */
	if (!header->runtime_count || !heap.memory.thread || heap.memory.is_denied)
		counts.unread = 0;
	judge_layout(node, process, mapping->module, counts);
}

const Runtime v8_runtime = {
	.name = "Node",
	.compiles = true,
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_V8,
	.program = v8_bpf__elf_bytes,
	.start = start,
	.free = free_node,
	.attach = attach,
	.merge_frames = merge_frames,
	.sweep = sweep,
};
