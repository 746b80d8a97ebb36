/*
 * Go's pprof labels. Its frames are native ones, which its table unwinds and names (common/elf/).
 */
#include "agent/runtime/go/build.h"
#include "agent/runtime/go/labels.h"
#include "agent/runtime/runtime.h"
#include "bpf/go.skel.h"
#include "bpf/runtime/go/shared.h"

G_STATIC_ASSERT(sizeof(struct go_layout) <= sizeof(struct runtime_layout));

extern const Runtime go_runtime;

typedef struct {
	const RuntimeHost *host;
	GPtrArray *labels; /* of the last stack */
	bool has_told_limits;
} Go;

/* Most programs can set no labels, and then need no step. */
static bool recognize(HostModule *module)
{
	g_autofree GoBuild *build = module->image ? go_build_read(module->image) : NULL;

	if (!build || build->support == GO_SETS_NO_LABELS)
		return false;
	module->build = g_steal_pointer(&build);
	return true;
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

static void explain_absence(const Go *go, const HostModule *module)
{
	bool has_table = ((const GoBuild *)module->build)->support == GO_UNKNOWN_LABELS;

	runtime_advise(
		go->host,
		"the runtime in %s is not that of Go 1.%d to 1.%d, so its samples lack pprof "
		"labels%s",
		module->path, GO_OLDEST_MINOR, GO_NEWEST_MINOR,
		has_table ? "" : ", and without DWARF also lines and inlined functions");
}

static bool attach(void *state, const Process *process, struct runtime_layout *layout)
{
	const Mapping *mapping = runtime_find_mapping(&go_runtime, process);
	uint64_t bias;

	if (!mapping || !mapping_load_bias(mapping, &bias))
		return false;
	const GoBuild *build = mapping->module->build;
	const GoOffsets *offsets = &build->offsets;

	if (build->support != GO_SETS_LABELS) {
		explain_absence(state, mapping->module);
		return false;
	}
	struct go_layout own = {
		.goroutine = offsets->goroutine,
		.goroutine_slot = offsets->goroutine_slot ? offsets->goroutine_slot + bias : 0,
		.goroutine_thread = offsets->goroutine_thread,
		.goroutine_labels = offsets->goroutine_labels,
		.thread_goroutine = offsets->thread_goroutine,
		.has_label_map = build->has_label_map,
	};

	memcpy(layout, &own, sizeof own);
	return true;
}

/* A thread of C's own keeps its goroutine, labels and all, after its call of Go has returned. */
static bool has_left_go(const MixedStack *stack, const GoBuild *build, uint64_t bias)
{
	for (size_t i = 0; i < stack->native->count; i++) {
		uint64_t address = user_frame_lookup_address(stack->native->frames[i]) - bias;

		if (address >= build->code_start && address < build->code_end)
			return false;
	}
	return stack->end == STACK_WHOLE;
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

static void add_labels(void *state, MixedStack *stack)
{
	const struct raw_sample *header = stack->raw->header;
	Go *go = state;

	if (header->runtime != KERNEL_RUNTIME_GO || !header->runtime_count)
		return;
	const Mapping *mapping = runtime_find_mapping(&go_runtime, stack->process);
	GoConstants constants = { .image = mapping ? mapping->module->image : NULL };

	if (!mapping || !mapping_load_bias(mapping, &constants.bias) ||
	    has_left_go(stack, mapping->module->build, constants.bias))
		return;
	go_labels_read(stack->raw, &constants, go->labels);
	if (go->labels->pdata[0])
		stack->labels = (const char *const *)go->labels->pdata;
	if (header->runtime_facts & GO_HAS_MORE_LABELS)
		tell_limits(go);
}

const Runtime go_runtime = {
	.name = "Go",
	.recognize = recognize,
	.kernel_id = KERNEL_RUNTIME_GO,
	.program = go_bpf__elf_bytes,
	.start = start,
	.free = free_go,
	.attach = attach,
	.merge_frames = add_labels,
};
