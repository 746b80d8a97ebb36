/* HotSpot: the kernel walks its frames, and the agent reads what their code stands for. */
#include "agent/runtime/jvm/chores.h"
#include "agent/runtime/jvm/code_cache.h"
#include "agent/runtime/jvm/frames.h"
#include "agent/runtime/jvm/vm_structs.h"
#include "agent/runtime/process_states.h"
#include "bpf/jvm.skel.h"
#include "common/base/clock.h"

G_STATIC_ASSERT(sizeof(struct jvm_layout) <= sizeof(struct runtime_layout));

/* Between looks at a JVM that is starting, unless it is seen to run its own code. */
#define RETRY_NS (20 * NS_PER_MS)

typedef enum { JVM_UNSEEN, JVM_LOADING, JVM_STARTING, JVM_READY, JVM_REFUSED } JvmStage;

typedef struct {
	JvmStage stage;
	int64_t next_try_ns;
	JvmLayout layout; /* from JVM_STARTING on */
} JvmProcess;

typedef struct {
	const RuntimeHost *host;
	ProcessStates *processes;
} Jvm;

extern const Runtime jvm_runtime;

static bool recognize(HostModule *module)
{
	/* A JVM that has been upgraded meanwhile runs on. */
	if (!module->image || !strstr(module->path, "/libjvm.so"))
		return false;
	module->build = vm_structs_symbols_find(module->image);
	return true;
}

static void *start(const RuntimeHost *host)
{
	return g_memdup2(&(Jvm){ host, process_states_new(sizeof(JvmProcess), NULL) }, sizeof(Jvm));
}

static void free_jvm(void *state)
{
	process_states_free(((Jvm *)state)->processes);
	g_free(state);
}

static JvmStage refuse(const Jvm *jvm, const HostModule *library, const char *what)
{
	runtime_advise(
		jvm->host,
		"%s does not describe %s as expected, so its stacks have native frames only; "
		"for Java's own, use HotSpot of JDK 8 to 25",
		library->path, what);
	return JVM_REFUSED;
}

/* What is missing from its tables is yet to come, unless it has got as far as to run its code. */
static JvmStage read_layout(const Jvm *jvm, JvmProcess *state, const Mapping *mapping,
                            ProcessMemory *memory, bool runs_own_code)
{
	uint64_t bias;

	if (!mapping->module->build || !mapping_load_bias(mapping, &bias))
		return refuse(jvm, mapping->module, "its data");
	g_autoptr(GHashTable) structs = vm_structs_read(memory, mapping->module->build, bias);
	const char *lacking = jvm_layout_init(&state->layout, structs, memory);

	if (!lacking)
		return JVM_STARTING;
	/* If nothing can be read, it has ended. */
	return runs_own_code && g_hash_table_size(structs) ? refuse(jvm, mapping->module, lacking)
	                                                   : JVM_LOADING;
}

static void look_again(const Jvm *jvm, JvmProcess *state, const Process *process,
                       const Mapping *mapping, bool runs_own_code)
{
	ProcessMemory memory = process_memory_of(process->pid);

	if (state->stage < JVM_STARTING)
		state->stage = read_layout(jvm, state, mapping, &memory, runs_own_code);
	memory.failed = false;
	if (state->stage == JVM_STARTING && jvm_code_cache_is_ready(&state->layout, &memory)) {
		if (jvm_code_cache_find(&state->layout, &memory))
			state->stage = JVM_READY;
		else if (jvm_code_cache_is_ready(&state->layout, &memory))
			state->stage = refuse(jvm, mapping->module, "its code cache");
	}
	if (memory.is_denied) {
		runtime_advise_denied(jvm->host, &jvm_runtime);
		state->stage = JVM_REFUSED;
	}
}

/* The step runs also in a JVM that is starting, so that no frame pointer is trusted there. */
static bool attach(void *context, const Process *process, struct runtime_layout *layout)
{
	const Jvm *jvm = context;
	const Mapping *mapping = runtime_find_mapping(&jvm_runtime, process);
	JvmProcess *state = mapping ? process_states_get(jvm->processes, process) : NULL;

	if (state && (state->stage == JVM_UNSEEN || state->stage == JVM_STARTING))
		look_again(jvm, state, process, mapping, false);
	if (state && state->stage == JVM_READY)
		memcpy(layout, &state->layout.kernel, sizeof state->layout.kernel);
	return state && state->stage != JVM_REFUSED;
}

/* The key count if there is none. */
static size_t first_generated_frame(const MixedStack *stack)
{
	size_t i = 0;

	while (i < stack->key_count && stack->keys[i].kind != TRACE_FRAME_JIT)
		i++;
	return i;
}

static void follow_start(const Jvm *jvm, JvmProcess *state, const Mapping *mapping,
                         MixedStack *stack)
{
	int64_t now_ns = (int64_t)stack->raw->header->time_ns;
	bool runs_own_code = first_generated_frame(stack) < stack->key_count;

	if (now_ns < state->next_try_ns && !(runs_own_code && state->stage == JVM_STARTING))
		return;
	state->next_try_ns = now_ns + RETRY_NS;
	look_again(jvm, state, stack->process, mapping, runs_own_code);
	stack->wants_attach |= state->stage >= JVM_READY;
}

/* NULL unless the sample is of a JVM that we read, or soon will. */
static JvmProcess *state_of(const Jvm *jvm, const MixedStack *stack, const Mapping **mapping)
{
	/* Every process begins with a miss, when the kernel knows nothing of it. */
	uint8_t runtime = stack->raw->header->runtime ?: KERNEL_RUNTIME_JVM;
	JvmProcess *state = runtime == KERNEL_RUNTIME_JVM
	                            ? process_states_find(jvm->processes, stack->process)
	                            : NULL;

	if (!state || state->stage == JVM_REFUSED)
		return NULL;
	*mapping = runtime_find_mapping(&jvm_runtime, stack->process);
	return *mapping ? state : NULL;
}

static void name_frames(void *context, MixedStack *stack)
{
	const Mapping *mapping;
	JvmProcess *state = state_of(context, stack, &mapping);

	if (!state)
		return;
	if (state->stage != JVM_READY)
		follow_start(context, state, mapping, stack);
	mixed_stack_bar_perf_map(stack);
	size_t first = first_generated_frame(stack);

	/* Before the kernel knew better, it followed frame pointers, which compiled Java lacks. */
	if (!stack->raw->header->runtime_count && first < stack->key_count) {
		stack->key_count = first + 1;
		stack->end = STACK_NO_UNWIND_INFO;
	}
}

static void merge_frames(void *context, MixedStack *stack)
{
	const Jvm *jvm = context;
	const Mapping *mapping;
	const JvmProcess *state = state_of(jvm, stack, &mapping);

	if (!state)
		return;
	JvmReader reader = { &state->layout, mapping->module, jvm->host->functions, stack,
		             process_memory_of(stack->process->pid) };

	if (stack->raw->header->runtime_count && state->stage == JVM_READY)
		jvm_frames_merge(&reader, stack);
	else
		jvm_chores_mark(&reader, stack);
}

static void sweep(void *jvm, const ProcessTable *processes, G_GNUC_UNUSED int64_t now_ns)
{
	process_states_sweep(((Jvm *)jvm)->processes, processes);
}

const Runtime jvm_runtime = {
	.name = "Java",
	.compiles = true,
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_JVM,
	.program = jvm_bpf__elf_bytes,
	.start = start,
	.free = free_jvm,
	.attach = attach,
	.name_frames = name_frames,
	.merge_frames = merge_frames,
	.sweep = sweep,
};
