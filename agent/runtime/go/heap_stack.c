/*
 * A bucket has an address for each call in the source. One in an inlined function is followed by
 * made-up ones for the functions that it is inlined into. A frame of ours stands for all of those.
 */
#include "agent/runtime/go/heap_stack.h"

#include "common/unwind/table.h"

enum { MAX_PLACES = 1 << 16, LEAST_DEPTH_LIMIT = 32 };

typedef struct {
	FrameKey key;
	uint64_t function; /* where the one with its code begins */
	uint8_t nesting;   /* how many inlined calls it is in */
	bool is_runtimes;
	bool is_root;
} Place;

struct GoHeapStacks {
	ModuleTable *modules;
	GHashTable *places; /* by address */
	GArray *frames;
};

GoHeapStacks *go_heap_stacks_new(ModuleTable *modules)
{
	GoHeapStacks stacks = { modules, g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                g_array_new(FALSE, FALSE, sizeof(FrameKey)) };

	return g_memdup2(&stacks, sizeof stacks);
}

void go_heap_stacks_free(GoHeapStacks *stacks)
{
	g_hash_table_unref(stacks->places);
	g_array_unref(stacks->frames);
	g_free(stacks);
}

/* With cgo, it may be in C. */
static bool read_place(const Mapping *mapping, uint64_t address, Place *place)
{
	HostModule *module = mapping->module;
	uint64_t offset = mapping_offset_of(mapping, address), call, end;

	*place = (Place){ .key = { module->id, TRACE_FRAME_RETURN, offset } };
	if (!module_address_of(module, offset - 1, &call))
		return false;
	UnwindTable *table = module_unwind_table(module);
	g_autofree SourceChain *chain = unwind_table_source(table, call);

	if (!chain || !unwind_table_function(table, call, &place->function, &end))
		return true;
	const char *name = chain->places[chain->count - 1].function;

	place->nesting = chain->count - 1;
	place->is_runtimes =
		g_str_has_prefix(name, "runtime.") || g_str_has_prefix(name, "internal/runtime/");
	place->is_root = g_str_equal(name, "runtime.goexit");
	return true;
}

/* It lasts until the next call. */
static const Place *find_place(GoHeapStacks *stacks, const Process *process, uint64_t address,
                               const Mapping **awake)
{
	const Mapping *mapping = address_space_find(&process->space, address - 1);
	Place *place = g_hash_table_lookup(stacks->places, GSIZE_TO_POINTER(address)), read;

	if (!mapping)
		return NULL;
	if (mapping != *awake)
		go_wake_module(stacks->modules, process, *awake = mapping);
	if (place && place->key.module == mapping->module->id)
		return place;
	if (!read_place(mapping, address, &read))
		return NULL;
	if (g_hash_table_size(stacks->places) == MAX_PLACES)
		g_hash_table_remove_all(stacks->places);
	place = g_memdup2(&read, sizeof read);
	g_hash_table_insert(stacks->places, GSIZE_TO_POINTER(address), place);
	return place;
}

static StackEnd add_frames(GoHeapStacks *stacks, const Process *process, const GoBucket *bucket)
{
	const Mapping *awake = NULL;
	bool has_left_runtime = false;
	Place callee = { 0 };

	for (size_t i = 0; i < bucket->depth; i++) {
		const Place *place = find_place(stacks, process, bucket->stack[i], &awake);

		if (!place)
			return STACK_UNMAPPED_ADDRESS;
		/* The runtime's frames at the leaf are left out, unless there are no others. */
		if (!has_left_runtime && !place->is_runtimes) {
			g_array_set_size(stacks->frames, 0);
			callee = (Place){ 0 };
			has_left_runtime = true;
		}
		if (place->function != callee.function || place->nesting >= callee.nesting)
			g_array_append_val(stacks->frames, place->key);
		callee = *place;
	}
	/* On a thread's own stack, the runtime's walk ends where it has left the goroutine's. */
	return callee.is_root || (!has_left_runtime && bucket->depth < LEAST_DEPTH_LIMIT)
	               ? STACK_WHOLE
	               : STACK_RUNTIME_LIMIT;
}

void go_heap_stacks_convert(GoHeapStacks *stacks, const Process *process, const GoBucket *bucket,
                            SampleToWrite *sample)
{
	GArray *frames = g_array_set_size(stacks->frames, 0);

	sample->end = add_frames(stacks, process, bucket);
	if (frames->len > MAX_USER_FRAMES) {
		g_array_set_size(frames, MAX_USER_FRAMES);
		sample->end = STACK_TOO_DEEP;
	}
	sample->frames = (const FrameKey *)(void *)frames->data;
	sample->frame_count = frames->len;
}
