/*
 * Go's frames are native ones, which its table unwinds and names (common/elf/). This adds what only
 * the goroutine knows: its pprof labels, and the callers that a switch of stacks hides.
 */
#include "agent/runtime/go/callers.h"
#include "agent/runtime/go/labels.h"
#include "agent/runtime/runtime.h"
#include "bpf/go.skel.h"
#include "bpf/runtime/go/shared.h"

G_STATIC_ASSERT(sizeof(struct go_layout) <= sizeof(struct runtime_layout));

extern const Runtime go_runtime;

/* The first releases with each change. */
enum { FRAMED_SWITCH_MINOR = 21, LABEL_SLICE_MINOR = 24, SHORTER_SAVED_STATE_MINOR = 25 };
enum { OLD_SAVED_FP = 104, SAVED_FP = 96 };

typedef struct {
	const RuntimeHost *host;
	GPtrArray *labels; /* of the last stack */
	bool has_told_limits;
} Go;

static bool recognize(HostModule *module)
{
	module->build = module->image ? go_build_read(module->image) : NULL;
	return module->build;
}

static void *start(const RuntimeHost *host)
{
	Go go = { .host = host, .labels = g_ptr_array_new_with_free_func(g_free) };

	return g_memdup2(&go, sizeof go);
}

static void free_go(void *state)
{
	g_ptr_array_unref(((Go *)state)->labels);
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

	if (!has_table || program->build->code[GO_SET_LABELS].size)
		runtime_advise(
			go->host,
			"the runtime in %s is not that of Go 1.%d to 1.%d, so its samples lack "
			"pprof labels%s",
			program->mapping->module->path, GO_OLDEST_MINOR, GO_NEWEST_MINOR,
			has_table ? "" : ", and without DWARF also lines and inlined functions");
}

static struct go_code code_in_memory(const GoProgram *program, GoCodeKind kind)
{
	GoCode code = program->build->code[kind];

	return (struct go_code){ code.start + program->bias, code.size };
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
	const GoOffsets *offsets = &program.build->offsets;
	unsigned minor = program.build->minor_version;
	struct go_layout own = {
		.goroutine = offsets->goroutine,
		.goroutine_slot =
			offsets->goroutine_slot ? offsets->goroutine_slot + program.bias : 0,
		.goroutine_thread = offsets->goroutine_thread,
		.goroutine_labels = offsets->goroutine_labels,
		.goroutine_saved_fp = minor < SHORTER_SAVED_STATE_MINOR ? OLD_SAVED_FP : SAVED_FP,
		.thread_goroutine = offsets->thread_goroutine,
		.goexit = code_in_memory(&program, GO_EXIT),
		.morestack = code_in_memory(&program, GO_MORE_STACK),
		.switch_mark = code_in_memory(&program, GO_SWITCH_MARK),
		.switches_without_frame = minor < FRAMED_SWITCH_MINOR,
		.has_label_map = minor < LABEL_SLICE_MINOR,
	};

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

static void merge_frames(void *state, MixedStack *stack)
{
	const RawSample *raw = stack->raw;
	size_t count = raw->header->runtime_count;
	GoProgram program;

	if (raw->header->runtime != KERNEL_RUNTIME_GO || !count ||
	    !find_program(stack->process, &program))
		return;
	size_t callers = go_callers_add(stack, &program);

	if (callers < count)
		add_labels(state, stack, &program,
		           cursor_over(raw->runtime_frames + callers,
		                       (count - callers) * sizeof *raw->runtime_frames));
}

const Runtime go_runtime = {
	.name = "Go",
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_GO,
	.program = go_bpf__elf_bytes,
	.start = start,
	.free = free_go,
	.attach = attach,
	.merge_frames = merge_frames,
};
