#include "converter/slice/shadows.h"

#include "common/stalls/mask.h"

/* All that the search for stalls tells functions apart by. */
typedef struct {
	StringId name;
	StringId file;
	uint32_t is_kernel;
} Identity;

struct SliceShadows {
	const SliceDraft *draft;
	Interner identities;
	uint32_t named_count; /* the first so many are on the stacks of the slice's samples */
	uint32_t *by_frame;   /* the ids of the identities; 0 until needed */
	GArray *keys;         /* of FrameKey */
	char *name, *words;   /* of the last mask */
};

static uint32_t identify(SliceShadows *shadows, FrameId id)
{
	const Profile *profile = shadows->draft->profile;

	if (shadows->by_frame[id])
		return shadows->by_frame[id];
	Frame frame = profile_frame(profile, id);
	Function function = profile_function(profile, frame.function);
	Identity identity = { function.name, function.file, frame.kind == FRAME_KERNEL };

	return shadows->by_frame[id] = interner_add(&shadows->identities, &identity, NULL);
}

static void identify_named(SliceShadows *shadows)
{
	const SliceDraft *draft = shadows->draft;
	const GArray *lineage = draft->profile->lineage;
	g_autofree bool *is_used = g_new0(bool, draft->stack_count + 1);

	for (SampleId id = 1; id < lineage->len; id++)
		is_used[draft->samples[id].stack] |= g_array_index(lineage, SampleId, id) != 0;
	for (StackId id = draft->stack_count; id > 0; id--) {
		if (!is_used[id])
			continue;
		is_used[draft->stacks[id].parent] = true;
		identify(shadows, draft->stacks[id].frame);
	}
	shadows->named_count = shadows->identities.count;
}

SliceShadows *slice_shadows_new(const SliceDraft *draft)
{
	SliceShadows *shadows = g_new(SliceShadows, 1);

	*shadows = (SliceShadows){ .draft = draft,
		                   .by_frame = g_new0(uint32_t, draft->profile->frames.count + 1),
		                   .keys = g_array_new(FALSE, FALSE, sizeof(FrameKey)) };
	interner_init(&shadows->identities, sizeof(Identity));
	identify_named(shadows);
	return shadows;
}

void slice_shadows_free(SliceShadows *shadows)
{
	if (!shadows)
		return;
	interner_clear(&shadows->identities);
	g_array_unref(shadows->keys);
	g_free(shadows->by_frame);
	g_free(shadows->name);
	g_free(shadows->words);
	g_free(shadows);
}

static const Identity *identity_at(const SliceShadows *shadows, uint32_t id)
{
	return interner_key(&shadows->identities, id);
}

static void list_frames(SliceShadows *shadows, StackId stack)
{
	for (; stack; stack = shadows->draft->stacks[stack].parent) {
		uint32_t id = identify(shadows, shadows->draft->stacks[stack].frame);
		FrameKey key = { 0,
			         identity_at(shadows, id)->is_kernel ? TRACE_FRAME_KERNEL
			                                             : TRACE_FRAME_INTERPRETED,
			         id };

		g_array_append_val(shadows->keys, key);
	}
}

void slice_shadows_cast(SliceShadows *shadows, CopiedSample *sample, const Tag *tag, ThreadId id)
{
	const Profile *profile = shadows->draft->profile;
	Thread thread = profile_thread(profile, id);
	StoredSample *stored = &sample->stored;

	sample->own_frames = g_array_set_size(shadows->keys, 0);
	stored->kind += SAMPLE_FIRST_SHADOW;
	stored->end = STACK_WHOLE;
	stored->has_selected_owner = tag->flags & TAG_ACCEPTED;
	if (tag->flags & TAG_WAKER) {
		sample->thread = (TraceThread){ .process_name = "", .name = "" };
		return;
	}
	sample->thread = (TraceThread){ thread.pid,
		                        thread.tid,
		                        profile_string(profile, thread.process_name),
		                        profile_string(profile, thread.name),
		                        sample->thread.unit,
		                        .container = sample->thread.container };
	list_frames(shadows, tag->sample.stack);
}

TraceFunction slice_shadows_name_frame(void *context, const FrameKey *key)
{
	SliceShadows *shadows = context;
	const Identity *identity = identity_at(shadows, key->address);
	const char *name = profile_string(shadows->draft->profile, identity->name);
	const char *file = profile_string(shadows->draft->profile, identity->file);

	if (key->address <= shadows->named_count)
		return (TraceFunction){ .name = name, .file = file };
	g_free(shadows->name);
	g_free(shadows->words);
	shadows->name = mask_name(key->address - shadows->named_count);
	shadows->words = mask_words(name, file, identity->is_kernel);
	return (TraceFunction){ .name = shadows->name, .file = shadows->words };
}
