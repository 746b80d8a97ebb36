/*
 * Go's frames are native ones, which its table unwinds and names (common/elf/). This adds what only
 * the goroutine knows: its pprof labels, and the callers that a switch of stacks hides. It also
 * lists the goroutines that are parked, and reads the heap's profile.
 */
#include "agent/runtime/go/heap.h"
#include "agent/runtime/go/labels.h"
#include "agent/runtime/go/switches.h"
#include "agent/runtime/go/tasks.h"
#include "agent/runtime/process_states.h"
#include "bpf/go.skel.h"
#include "common/base/clock.h"

/* With less, a long time between two reads of a goroutine means that the agent was held up. */
enum { COARSE_SCALE = 20 };

extern const Runtime go_runtime;

typedef struct {
	const RuntimeHost *host;
	GPtrArray *labels; /* of the last stack */
	ProcessStates *tasks;
	bool has_told_limits;
} Go;

static bool recognize(HostModule *module)
{
	module->build = module->image ? go_build_read(module->image) : NULL;
	return module->build;
}

static void *start(const RuntimeHost *host)
{
	Go go = { .host = host,
		  .labels = g_ptr_array_new_with_free_func(g_free),
		  .tasks = process_states_new(sizeof(GoTasks), (GDestroyNotify)go_tasks_clear) };

	return g_memdup2(&go, sizeof go);
}

static void free_go(void *state)
{
	g_ptr_array_unref(((Go *)state)->labels);
	process_states_free(((Go *)state)->tasks);
	g_free(state);
}

static bool find_program(const Process *process, GoProgram *program)
{
	program->mapping = runtime_find_mapping(&go_runtime, process);
	program->build = program->mapping ? program->mapping->module->build : NULL;
	return program->mapping && mapping_load_bias(program->mapping, &program->bias);
}

static void explain_absence(const Go *go, const GoProgram *program)
{
	bool has_table = program->build->support == GO_UNKNOWN_RUNTIME;

	runtime_advise(go->host,
	               "the runtime in %s is not that of Go 1.%d to 1.%d, so its samples lack "
	               "pprof labels and the callers of runtime.morestack%s",
	               program->mapping->module->path, GO_OLDEST_MINOR, GO_NEWEST_MINOR,
	               has_table ? "" : ", and without DWARF also lines and inlined functions");
}

static bool attach(void *state, const Process *process, struct runtime_layout *layout)
{
	GoProgram program;

	if (!find_program(process, &program))
		return false;
	if (program.build->support != GO_KNOWN) {
		explain_absence(state, &program);
		return false;
	}
	struct go_layout own = go_program_layout(&program);

	memcpy(layout, &own, sizeof own);
	return true;
}

static void tell_limits(Go *go)
{
	if (!go->has_told_limits)
		runtime_advise(
			go->host,
			"a goroutine has more than %d pprof labels, or %d bytes of them, so its "
			"samples lack the rest",
			GO_MAX_LABELS, GO_MAX_LABELS_SIZE);
	go->has_told_limits = true;
}

static void add_labels(Go *go, MixedStack *stack, const GoProgram *program, Cursor texts)
{
	go_labels_read(texts, &(GoConstants){ program->mapping->module->image, program->bias },
	               go->labels);
	if (go->labels->pdata[0])
		stack->labels = (const char *const *)go->labels->pdata;
	if (stack->raw->header->runtime_facts & GO_HAS_MORE_LABELS)
		tell_limits(go);
}

/* The runtime frames that the goroutine's state takes. */
static size_t goroutine_frames(const struct raw_sample *header)
{
	return header->runtime == KERNEL_RUNTIME_GO && header->runtime_facts & GO_HAS_GOROUTINE
	               ? MIN(header->runtime_count, GO_GOROUTINE_FRAMES)
	               : 0;
}

static void cross_stacks(G_GNUC_UNUSED void *state, const SlowStack *slow)
{
	GoProgram program;

	if (goroutine_frames(slow->raw->header) == GO_GOROUTINE_FRAMES &&
	    find_program(slow->process, &program) && program.build->support == GO_KNOWN)
		go_switches_cross(&program, slow);
}

static void merge_frames(void *state, MixedStack *stack)
{
	const RawSample *raw = stack->raw;
	bool has_step = raw->header->runtime == KERNEL_RUNTIME_GO;
	size_t first = goroutine_frames(raw->header), count = raw->header->runtime_count;
	GoProgram program;

	if ((!has_step && stack->end != STACK_OTHER_STACK) ||
	    !find_program(stack->process, &program))
		return;
	if (go_switches_settle(&program, stack) && has_step && first < count)
		add_labels(state, stack, &program,
		           cursor_over(raw->runtime_frames + first,
		                       (count - first) * sizeof *raw->runtime_frames));
}

/* The first that applies, once for each process. */
static void advise_of_tasks(const Go *go, GoTasks *tasks, const char *text)
{
	if (!tasks->has_advised)
		runtime_advise(go->host, "%s", text);
	tasks->has_advised = true;
}

static size_t list_tasks(void *state, const TaskQuery *query)
{
	Go *go = state;
	GoProgram program;

	if (!find_program(query->process, &program))
		return 0;
	GoTasks *tasks = process_states_get(go->tasks, query->process);

	if (program.build->support != GO_KNOWN || !program.build->list) {
		advise_of_tasks(go, tasks,
		                "a process runs a version of Go whose goroutines cannot be listed, "
		                "so those that are parked are missing");
		return 0;
	}
	GoReader reader = go_reader_of(&program, query->process->pid);
	size_t count = go_tasks_list(tasks, &reader, go->host->modules, query);

	if (reader.memory.is_denied)
		advise_of_tasks(
			go, tasks,
			"the memory of a process that runs Go may not be read, so its parked "
			"goroutines are missing; run as root, or grant CAP_SYS_PTRACE");
	if (tasks->crowd_scale > COARSE_SCALE &&
	    tasks->crowd_scale * (double)query->elapsed_ns > NS_PER_SECOND)
		advise_of_tasks(
			go, tasks,
			"a process has so many goroutines that an idle one is read only every "
			"second or less often, so task_wait is only a rough estimate for one "
			"that has just ceased to be idle; record for longer, or raise --budget");
	if (reader.has_cut_labels)
		tell_limits(go);
	return count;
}

static HeapReader *open_heap(void *state, const Process *process)
{
	const Go *go = state;
	GoProgram program;

	if (!find_program(process, &program))
		return NULL;
	if (program.build->support == GO_KNOWN && program.build->heap.buckets)
		return go_heap_open(go->host, &program, process);
	runtime_advise(go->host,
	               "the runtime in %s is not that of Go 1.%d to 1.%d, so its heap is missing",
	               program.mapping->module->path, GO_OLDEST_MINOR, GO_NEWEST_MINOR);
	return NULL;
}

static void sweep(void *state, const ProcessTable *processes, G_GNUC_UNUSED int64_t now_ns)
{
	process_states_sweep(((Go *)state)->tasks, processes);
}

const Runtime go_runtime = {
	.name = "Go",
	.has_own_heap = true,
	.panic_status = 2,
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_GO,
	.program = go_bpf__elf_bytes,
	.start = start,
	.free = free_go,
	.attach = attach,
	.cross_stacks = cross_stacks,
	.merge_frames = merge_frames,
	.list_tasks = list_tasks,
	.open_heap = open_heap,
	.sweep = sweep,
};
