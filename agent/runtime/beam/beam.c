/*
 * Erlang's emulator: the kernel scans its processes' stacks, and the agent reads atoms and lines.
 */
#include <fnmatch.h>

#include "agent/process/procfs.h"
#include "agent/runtime/beam/frames.h"
#include "agent/runtime/beam/tasks.h"
#include "agent/runtime/process_states.h"
#include "bpf/beam.skel.h"
#include "common/base/clock.h"

G_STATIC_ASSERT(sizeof(struct beam_layout) <= sizeof(struct runtime_layout));
G_STATIC_ASSERT(sizeof(struct beam_frame) == sizeof(struct runtime_frame));

/* An emulator that is starting is soon tried again, and then ever more seldom. */
#define FIRST_REST_NS (4 * NS_PER_MS)
#define LONGEST_START_NS (5 * NS_PER_SECOND)

extern const Runtime beam_runtime;

typedef struct {
	BeamEmulator emulator;
	bool is_found;
	int64_t first_try_ns;
	int64_t next_try_ns;
	BeamTasks *tasks; /* NULL until they are listed */
} BeamProcess;

typedef struct {
	const RuntimeHost *host;
	ProcessStates *processes;
	char *task;
	const char *labels[3];
} Beam;

static bool recognize(HostModule *module)
{
	return module->image && fnmatch("*/beam.*smp", module->path, 0) == 0;
}

static void clear_process(void *state)
{
	g_clear_pointer(&((BeamProcess *)state)->tasks, beam_tasks_free);
}

static void *start(const RuntimeHost *host)
{
	Beam beam = { .host = host,
		      .processes = process_states_new(sizeof(BeamProcess), clear_process) };

	return g_memdup2(&beam, sizeof beam);
}

static void free_beam(void *state)
{
	Beam *beam = state;

	process_states_free(beam->processes);
	g_free(beam->task);
	g_free(beam);
}

static void try_to_find(const Beam *beam, BeamProcess *state, const Process *process,
                        const Mapping *code)
{
	ProcessMemory memory = process_memory_of(process->pid);
	int64_t now_ns = monotonic_ns();

	if (state->is_found || now_ns < state->next_try_ns)
		return;
	state->is_found = beam_emulator_find(&state->emulator, &memory, process, code);
	state->first_try_ns = state->first_try_ns ?: now_ns;
	state->next_try_ns = now_ns + FIRST_REST_NS + (now_ns - state->first_try_ns) / 8;
	if (memory.is_denied)
		runtime_advise_denied(beam->host, &beam_runtime);
	else if (!state->is_found && memory.thread &&
	         procfs_started_before(process->pid, now_ns - LONGEST_START_NS))
		runtime_advise(
			beam->host,
			"%s is not laid out like Erlang/OTP 25 to 29 with the JIT, so its stacks "
			"have native frames only",
			code->module->path);
}

static bool attach(void *context, const Process *process, struct runtime_layout *layout)
{
	const Beam *beam = context;
	const Mapping *code = runtime_find_mapping(&beam_runtime, process);

	if (!code)
		return false;
	BeamProcess *state = process_states_get(beam->processes, process);

	try_to_find(beam, state, process, code);
	if (state->is_found)
		memcpy(layout, &state->emulator.layout, sizeof state->emulator.layout);
	return state->is_found;
}

static BeamReader reader_of(const Beam *beam, const BeamProcess *state, const Process *process,
                            const Mapping *code, int64_t time_ns)
{
	return (BeamReader){ process,
		             time_ns,
		             &state->emulator,
		             code->module,
		             beam->host->functions,
		             .memory = process_memory_of(process->pid) };
}

static void label_with_task(Beam *beam, BeamReader *reader, MixedStack *stack)
{
	const struct beam_head *head = (const void *)stack->raw->runtime_frames;

	g_free(beam->task);
	beam->task = beam_code_task_label(reader, head->pid, head->name);
	if (!beam->task)
		return;
	beam->labels[0] = TASK_LABEL;
	beam->labels[1] = beam->task;
	stack->labels = beam->labels;
}

static void merge_frames(void *context, MixedStack *stack)
{
	Beam *beam = context;
	const struct raw_sample *header = stack->raw->header;
	BeamProcess *state = process_states_find(beam->processes, stack->process);

	if (!state)
		return;
	const Mapping *code = runtime_find_mapping(&beam_runtime, stack->process);

	if (code && !state->is_found) {
		try_to_find(beam, state, stack->process, code);
		stack->wants_attach |= state->is_found;
	}
	if (!code || !state->is_found || header->runtime != KERNEL_RUNTIME_BEAM)
		return;
	BeamReader reader = reader_of(beam, state, stack->process, code, (int64_t)header->time_ns);

	mixed_stack_bar_perf_map(stack);
	if (header->runtime_count >= BEAM_HEAD_FRAMES) {
		label_with_task(beam, &reader, stack);
		beam_frames_merge(&reader, stack);
	} else if (header->runtime_facts & BEAM_BETWEEN_PROCESSES) {
		beam_frames_mark_scheduler(&reader, stack);
	}
}

static size_t list_tasks(void *context, const TaskQuery *query)
{
	const Beam *beam = context;
	const Mapping *code = runtime_find_mapping(&beam_runtime, query->process);
	BeamProcess *state = process_states_get(beam->processes, query->process);

	try_to_find(beam, state, query->process, code);
	if (!state->is_found)
		return 0;
	BeamReader reader = reader_of(beam, state, query->process, code, monotonic_ns());

	state->tasks = state->tasks ?: beam_tasks_new(&state->emulator);
	size_t count = beam_tasks_list(state->tasks, &reader, query);

	if (!query->is_repeated)
		clear_process(state);
	return count;
}

static void sweep(void *state, const ProcessTable *processes, G_GNUC_UNUSED int64_t now_ns)
{
	process_states_sweep(((Beam *)state)->processes, processes);
}

const Runtime beam_runtime = {
	.name = "Erlang",
	.compiles = true,
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_BEAM,
	.program = beam_bpf__elf_bytes,
	.start = start,
	.free = free_beam,
	.attach = attach,
	.merge_frames = merge_frames,
	.list_tasks = list_tasks,
	.sweep = sweep,
};
