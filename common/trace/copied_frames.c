#include "common/trace/copied_frames.h"

void copied_frames_init(CopiedFrames *frames)
{
	*frames = (CopiedFrames){
		.keys = g_array_new(FALSE, FALSE, sizeof(FrameKey)),
		.chain = g_malloc(sizeof(SourceChain) + MAX_SOURCE_PLACES * sizeof(SourcePlace)),
	};
}

void copied_frames_clear(CopiedFrames *frames)
{
	g_array_unref(frames->keys);
	g_free(frames->chain);
}

static const StoredFunction *function_at(const TraceSegment *segment, uint32_t id)
{
	return &g_array_index(segment->functions, StoredFunction, id);
}

const GArray *copied_frames_list(CopiedFrames *frames, uint32_t node)
{
	const TraceSegment *segment = frames->source;
	const StoredNode *nodes = &g_array_index(segment->nodes, StoredNode, 0);
	FrameKey *key = (FrameKey *)g_array_set_size(frames->keys, nodes[node].depth)->data;

	for (; node; node = nodes[node].parent) {
		const StoredFrame *frame =
			&g_array_index(segment->frames, StoredFrame, nodes[node].frame);

		*key++ = (FrameKey){ function_at(segment, frame->function)->module, frame->kind,
			             nodes[node].frame };
	}
	return frames->keys;
}

static const SourceChain *list_sources(const CopiedFrames *frames, const StoredFrame *frame)
{
	const TraceSegment *segment = frames->source;

	frames->chain->count = frame->source_count;
	for (uint32_t i = 0; i < frame->source_count; i++)
		frames->chain->places[i] = trace_segment_source_place(segment, frame, i);
	return frames->chain;
}

void copied_frames_describe(void *context, const FrameKey *key, FrameDescription *out)
{
	const CopiedFrames *frames = context;

	if (!key->module) {
		out->function = frames->name_own_frame(frames->context, key);
		return;
	}
	const StoredFrame *frame =
		&g_array_index(frames->source->frames, StoredFrame, key->address);

	out->function = function_at(frames->source, frame->function)->function;
	out->position = frame->position;
	out->source = list_sources(frames, frame);
}

void copied_frames_describe_module(void *frames, uint32_t module, TraceModule *out)
{
	if (module)
		*out = g_array_index(((CopiedFrames *)frames)->source->modules, TraceModule,
		                     module);
	else
		out->kind = MODULE_UNKNOWN;
}
