#include "converter/import/stk/stacks.h"

#include "common/trace/special_frames.h"
#include "converter/import/shared/jit_frames.h"
#include "converter/profile/native.h"

struct StkStacks {
	Profile *profile;
	const TraceSegment *segment;
	StkUnknowns *unknowns;
	/* The profile's ids by the segment's; 0 until first needed. */
	GArray *modules;
	GArray *frames;
	GArray *sources;      /* FrameIds too */
	GArray *stacks[2];    /* of StkStack: whole, and truncated */
	GArray *path;         /* scratch */
	size_t inlined_count; /* of the nodes that frames were split into */
};

StkStacks *stk_stacks_new(Profile *profile, const TraceSegment *segment, StkUnknowns *unknowns)
{
	StkStacks *stacks = g_new(StkStacks, 1);

	*stacks = (StkStacks){
		.profile = profile,
		.segment = segment,
		.unknowns = unknowns,
		.modules = g_array_new(FALSE, TRUE, sizeof(ModuleId)),
		.frames = g_array_new(FALSE, TRUE, sizeof(FrameId)),
		.sources = g_array_new(FALSE, TRUE, sizeof(FrameId)),
		.stacks = { g_array_new(FALSE, TRUE, sizeof(StkStack)),
		            g_array_new(FALSE, TRUE, sizeof(StkStack)) },
		.path = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	return stacks;
}

void stk_stacks_free(StkStacks *stacks)
{
	if (!stacks)
		return;
	g_array_unref(stacks->modules);
	g_array_unref(stacks->frames);
	g_array_unref(stacks->sources);
	g_array_unref(stacks->stacks[0]);
	g_array_unref(stacks->stacks[1]);
	g_array_unref(stacks->path);
	g_free(stacks);
}

static uint32_t *id_slot(GArray *ids, uint32_t index)
{
	if (index >= ids->len)
		g_array_set_size(ids, index + 1);
	return &g_array_index(ids, uint32_t, index);
}

/*
 * A new text that is equal for equal builds. With no build ID, a kernel goes by its release, and a
 * file is the same only on its own host.
 */
static char *identify_build(const TraceOrigin *origin, const TraceModule *module)
{
	if (!module->build_id.size && module->kind == MODULE_KERNEL)
		return g_strdup_printf("%s on %s", origin->kernel, origin->architecture);
	if (!module->build_id.size && module->kind == MODULE_FILE)
		return g_strdup_printf("on %s", trace_origin_host(origin));
	return build_id_to_hex(&module->build_id);
}

static ModuleId import_module(StkStacks *stacks, uint32_t index)
{
	const TraceModule *stored = &g_array_index(stacks->segment->modules, TraceModule, index);
	ModuleId *id = id_slot(stacks->modules, index);

	if (*id)
		return *id;
	const TraceOrigin *origin = &stacks->segment->origin;
	g_autofree char *build = identify_build(origin, stored);
	*id = profile_add_module(stacks->profile, MIN(stored->kind, MODULE_UNKNOWN), stored->path,
	                         build);
	stacks->unknowns->modules += stored->kind > MODULE_UNKNOWN;
	Module *module = profile_module(stacks->profile, *id);
	if (!stored->build_id.size)
		module->build_id = 0;
	if (stored->kind == MODULE_KERNEL)
		module->kernel = profile_add_string(stacks->profile, origin->kernel);
	module->build_id_is_hash = stored->build_id.is_hash;
	module->is_executable |= stored->is_executable;
	module->problem = stored->problem ?: module->problem;
	if (!module->load_segments->len)
		g_array_append_vals(module->load_segments, stored->load_segments,
		                    stored->load_segment_count);
	return *id;
}

static FrameId add_native_frame(StkStacks *stacks, const StoredFrame *frame,
                                const StoredFunction *stored)
{
	const TraceModule *module =
		&g_array_index(stacks->segment->modules, TraceModule, stored->module);
	const TraceFunction *function = &stored->function;
	uint64_t offset = function->start + frame->position;
	NativePlace place = { .module = import_module(stacks, stored->module),
		              .symbol = function->name };

	if (frame->kind == TRACE_FRAME_RETURN && offset)
		offset--;
	if (!load_segments_address_of(module->load_segments, module->load_segment_count, offset,
	                              &place.address))
		place.address = offset;
	/* Without an extent, a name alone tells which frames belong together. */
	if (function->size)
		place.function_start = place.address - offset + function->start;
	else if (!*function->name)
		place.function_start = place.address;
	place.is_entry = frame->kind == TRACE_FRAME_ENTRY;
	return profile_add_native_frame(stacks->profile, &place);
}

/* A frame that only the host could name: the symbolizer has nothing to add. */
static FrameId add_named_frame(StkStacks *stacks, const StoredFrame *stored_frame,
                               const StoredFunction *stored)
{
	Profile *profile = stacks->profile;
	Function function = { .module = import_module(stacks, stored->module),
		              .start_line = stored->function.line };
	Module *module = profile_module(profile, function.module);
	const char *name = *stored->function.name ? stored->function.name : UNKNOWN_FRAME_NAME;
	Frame frame = { .kind = FRAME_JIT };

	function.name = profile_add_string(profile, name);
	function.file = frame.file = profile_add_string(profile, stored->function.file);
	if (g_str_equal(name, UNKNOWN_FRAME_NAME) || g_str_equal(name, JIT_FRAME_NAME))
		frame.flags = FRAME_NAMELESS;
	else
		module->names = MAX(module->names, NAMES_FROM_INPUT);
	if (stored_frame->kind == TRACE_FRAME_KERNEL) {
		frame.kind = FRAME_KERNEL;
		frame.address = stored->function.start + stored_frame->position;
	} else if (stored_frame->kind == TRACE_FRAME_JIT) {
		frame.line = stored_frame->position;
	} else if (stored_frame->kind == TRACE_FRAME_INLINED) {
		frame.flags |= FRAME_INLINED;
		frame.line = stored_frame->position;
	} else if (stored_frame->kind == TRACE_FRAME_INTERPRETED) {
		frame.kind = FRAME_INTERPRETED;
		frame.line = stored_frame->position;
	}
	frame.function = profile_add_function(profile, function);
	return profile_add_frame(profile, frame);
}

/* Gives the outermost. They stay FRAME_UNSYMBOLIZED, since debug information can add to them. */
static FrameId import_sources(StkStacks *stacks, const StoredFrame *stored, FrameId native)
{
	const TraceSegment *segment = stacks->segment;
	Frame frame = profile_frame(stacks->profile, native);

	for (uint32_t i = 0; i < stored->source_count; i++) {
		SourcePlace place = trace_segment_source_place(segment, stored, i);

		if (!*place.function)
			place.function = UNKNOWN_FRAME_NAME;
		*id_slot(stacks->sources, stored->first_source + i) =
			profile_add_source_frame(stacks->profile, frame, &place);
		frame.flags |= FRAME_INLINED;
	}
	return stored->source_count ? *id_slot(stacks->sources, stored->first_source) : native;
}

static bool is_native(const StoredFrame *frame)
{
	return frame->kind <= TRACE_FRAME_RETURN || frame->kind == TRACE_FRAME_ENTRY;
}

static FrameId import_frame(StkStacks *stacks, uint32_t index)
{
	const TraceSegment *segment = stacks->segment;
	const StoredFrame *frame = &g_array_index(segment->frames, StoredFrame, index);
	const StoredFunction *function =
		&g_array_index(segment->functions, StoredFunction, frame->function);
	FrameId *id = id_slot(stacks->frames, index);

	if (*id)
		return *id;
	if (is_native(frame) && !frame->source_count &&
	    g_str_equal(function->function.name, GAP_FRAME_NAME))
		return *id = profile_add_synthetic_frame(stacks->profile, GAP_FRAME_NAME);
	stacks->unknowns->frames += frame->kind > TRACE_FRAME_INLINED;
	*id = is_native(frame)
	              ? import_sources(stacks, frame, add_native_frame(stacks, frame, function))
	              : add_named_frame(stacks, frame, function);
	return *id;
}

static StackId synthetic_root(Profile *profile, const char *name)
{
	return profile_add_stack(profile, 0, profile_add_synthetic_frame(profile, name));
}

/* Such frames come from the interpreter's own list, and say nothing of where the walk ended. */
static bool is_interpreted(const Profile *profile, ModuleId module)
{
	return module && profile_module(profile, module)->kind == MODULE_INTERPRETED;
}

static ModuleId user_module(const Profile *profile, FrameId id)
{
	Frame frame = profile_frame(profile, id);

	return frame.kind == FRAME_KERNEL ? 0 : profile_function(profile, frame.function).module;
}

static StackId descend_inlined(StkStacks *stacks, StackId stack, const FrameId *frames,
                               size_t count)
{
	for (size_t i = 0; i < count; i++)
		stack = profile_add_stack(stacks->profile, stack, frames[i]);
	stacks->inlined_count += count - 1;
	return stack;
}

/* Frames stay whole once they have added as many nodes as a segment may have. */
static StackId descend(StkStacks *stacks, StackId stack, uint32_t index, FrameId frame)
{
	const StoredFrame *stored = &g_array_index(stacks->segment->frames, StoredFrame, index);
	bool may_split = stacks->inlined_count < TRACE_MAX_ROWS;

	if (may_split && stored->source_count && stored->kind <= TRACE_FRAME_RETURN)
		return descend_inlined(stacks, stack,
		                       id_slot(stacks->sources, stored->first_source),
		                       stored->source_count);
	g_autoptr(GArray) frames = may_split ? jit_frame_split(stacks->profile, frame) : NULL;

	return frames ? descend_inlined(stacks, stack, (const FrameId *)frames->data, frames->len)
	              : profile_add_stack(stacks->profile, stack, frame);
}

StkStack stk_stacks_stack(StkStacks *stacks, uint32_t node, bool truncated)
{
	const GArray *nodes = stacks->segment->nodes;
	GArray *array = stacks->stacks[truncated];
	Profile *profile = stacks->profile;

	if (array->len < nodes->len)
		g_array_set_size(array, nodes->len);
	StkStack *known = &g_array_index(array, StkStack, 0);
	if (known[node].stack)
		return known[node];
	if (truncated && !known[0].stack)
		known[0].stack = synthetic_root(profile, TRUNCATED_FRAME_NAME);
	if (!node && !truncated)
		return (StkStack){ .stack = synthetic_root(profile, "[no stack]") };

	g_array_set_size(stacks->path, 0);
	for (uint32_t at = node; at && !known[at].stack;
	     at = g_array_index(nodes, StoredNode, at).parent)
		g_array_append_val(stacks->path, at);
	for (guint i = stacks->path->len; i-- > 0;) {
		uint32_t at = g_array_index(stacks->path, uint32_t, i);
		StoredNode stored = g_array_index(nodes, StoredNode, at);
		FrameId frame = import_frame(stacks, stored.frame);

		known[at].stack = descend(stacks, known[stored.parent].stack, stored.frame, frame);
		ModuleId above = known[stored.parent].outermost;
		known[at].outermost = stored.parent && !is_interpreted(profile, above)
		                              ? above
		                              : user_module(profile, frame);
	}
	return known[node];
}
